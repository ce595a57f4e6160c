//! Phrases of languages other than English, which are matched as substrings.

/// "Do not touch" in other languages.
#[rustfmt::skip]
const PROHIBITIONS: &[&str] = &[
    "no tocar", "no toques", "no modificar", "no modifiques", "no editar", "no cambiar",
    "não tocar", "nao tocar", "não toque", "não mexer", "nao mexer", "não mexa", "não alterar",
    "nao alterar", "não modificar", "não editar", "ne pas toucher", "ne pas modifier",
    "ne touchez pas", "ne touche pas", "nicht anfassen", "nicht ändern", "nicht verändern",
    "nicht berühren", "nicht anrühren", "nicht bearbeiten", "finger weg", "non toccare",
    "non modificare", "niet aanraken", "niet wijzigen", "niet aanpassen", "rör inte", "nie ruszać",
    "nie ruszaj", "nie dotykać", "nie zmieniać", "nie modyfikować", "dokunma", "değiştirme",
    "jangan sentuh", "jangan ubah", "jangan diubah", "không sửa", "không được sửa", "не трогать",
    "не трогай", "не изменять", "не менять", "не редактировать", "не чіпати", "не змінювати",
    "건드리지", "손대지", "수정 금지", "수정금지", "변경 금지", "변경금지", "수정하지", "변경하지",
    "触らない", "触れない", "触るな", "変更禁止", "編集禁止", "変更しない", "編集しない",
    "変更不可", "触ってはいけない", "不要修改", "禁止修改", "请勿修改", "請勿修改", "不可修改",
    "不得修改", "不要改", "不要动", "不要動", "不要碰", "禁止改动", "请勿改动", "请勿触碰",
];

/// A prefilter: ASCII text that contains none of these is not searched for [`PROHIBITIONS`].
const ASCII_PREFIXES: &[&str] = &[
    "no ", "nao ", "ne ", "nicht ", "non ", "nie", "finger", "dokun", "jangan",
];

/// Whether the lower-case `text` contains "do not touch" in another language.
pub(crate) fn has_foreign_prohibition(text: &str) -> bool {
    let is_candidate = !text.is_ascii() || contains_any(text, ASCII_PREFIXES);
    is_candidate && contains_any(text, PROHIBITIONS)
}

const TRAILING_EXCEPTIONS: &[&str] = &["제외", "除く", "除き", "以外", "除外", "除了"];

/// Whether `text` has an exception word of a language in which that word follows its object.
pub(crate) fn has_trailing_exception(text: &str) -> bool {
    !text.is_ascii() && contains_any(text, TRAILING_EXCEPTIONS)
}

fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}
