//! A heading of PHASES.md: the phase's title and its status marker.

use std::sync::LazyLock;

use regex::Regex;

/// The patterns of a status marker, most reliable first. Status words are also ordinary words, so
/// they count only next to a symbol, separated from the title, or in upper case.
static STATUS_PATTERNS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    let symbol = r"[✅🚧⏳]\x{fe0f}?";
    let word = "(?i-u:done|in[ -]progress|pending)";
    let uppercase_word = r"(?:DONE|IN[ -]PROGRESS|PENDING)(?-u:\b)";
    let date = r"(?: *\([0-9]{4}-[0-9-]+\))?";
    [
        format!(r"([(\[*]*{symbol} *{word}[)\]*]*{date}) *(?:$|[-–—:(|,])"),
        format!("({symbol}(?: *{uppercase_word})?{date})"),
        format!(r"([(\[]{word}[)\]]{date})"),
        format!(r"(?:[-–—:|,]|[0-9_][^ ]*) +(\**{word}\**{date})$"),
        format!(r" (\**{uppercase_word}\**{date})$"),
        format!("^({uppercase_word}):"),
    ]
    .map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
});

const SEPARATORS: [char; 7] = [' ', '-', '–', '—', ':', '|', ','];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PhaseHeading<'a> {
    pub title: &'a str,
    pub status_marker: Option<&'a str>,
    /// The text after the status marker.
    suffix: &'a str,
}

impl<'a> PhaseHeading<'a> {
    /// `text` is the heading as it is written, without its `#` signs.
    pub(crate) fn parse(text: &'a str) -> Self {
        let status_match = STATUS_PATTERNS
            .iter()
            .find_map(|pattern| pattern.captures(text)?.get(1));
        let (before, after) = status_match.map_or((text, ""), |marker| {
            (&text[..marker.start()], &text[marker.end()..])
        });
        let (title, suffix) = if before.contains(char::is_alphanumeric) {
            (before.trim_end_matches(SEPARATORS), after)
        } else {
            (after.trim_start_matches(SEPARATORS), "")
        };
        match status_match {
            Some(marker) if !title.is_empty() => Self {
                title,
                status_marker: Some(marker.as_str()),
                suffix,
            },
            _ => Self {
                title: text,
                status_marker: None,
                suffix: "",
            },
        }
    }

    /// Returns the start of the title if that is a name such as `PHASE_01` or `Phase 1`. Otherwise
    /// returns the title up to a colon, without a leading number such as `2.`.
    pub(crate) fn get_name(&self) -> &'a str {
        static NAME_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"^(?:[0-9]+[.)] +)?([^ :*`]*[0-9_][^ :*`]*|[^ :]+ [0-9]+(?:\.[0-9]+)?[a-z]?(?-u:\b)|[^:]*)";
            Regex::new(pattern).expect("the pattern is valid")
        });
        let title = self.get_plain_title();
        let name_match = NAME_PATTERN
            .captures(title)
            .and_then(|captures| captures.get(1));
        name_match.map_or(title, |capture| capture.as_str())
    }

    /// Returns the names by which a task or the phase file may refer to this phase.
    pub(crate) fn list_names(&self) -> [&'a str; 2] {
        [self.get_plain_title(), self.get_name()]
    }

    /// Returns the title without surrounding emphasis or emoji.
    fn get_plain_title(&self) -> &'a str {
        let title = self
            .title
            .trim_start_matches(|character: char| !character.is_alphanumeric());
        title.trim_end_matches(['*', '`'])
    }

    pub(crate) fn is_done(&self) -> bool {
        self.has_status('✅', "done")
    }

    pub(crate) fn is_pending(&self) -> bool {
        self.has_status('⏳', "pending")
    }

    fn has_status(&self, symbol: char, word: &str) -> bool {
        self.status_marker
            .is_some_and(|marker| marker.contains(symbol) || marker.to_lowercase().contains(word))
    }

    /// Formats the heading's text with `marker` as its status marker.
    pub(crate) fn format_with_marker(&self, marker: &str) -> String {
        format!("{} {marker}{}", self.title, self.suffix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extracts_phase_name_from_heading() {
        for (text, name) in [
            ("**PHASE_01** Login ✅", "PHASE_01"),
            ("Phase 1 - Auth", "Phase 1"),
            ("Milestone 2.5: Billing", "Milestone 2.5"),
            ("2. Billing ⏳ PENDING", "Billing"),
            ("Public beta: the first users", "Public beta"),
        ] {
            assert_eq!(PhaseHeading::parse(text).get_name(), name);
        }
    }

    #[test]
    fn replaces_only_status_marker() {
        for (text, expected, is_pending) in [
            (
                "P1 Mark tasks done from the board 🚧 IN PROGRESS",
                "P1 Mark tasks done from the board X",
                false,
            ),
            (
                "P0 Spending report ✅ DONE (2027-01-02)",
                "P0 Spending report X",
                false,
            ),
            ("P2 Show pending orders", "P2 Show pending orders X", false),
            ("P2 Mark tasks done", "P2 Mark tasks done X", false),
            (
                "P2 Show ✅ on tasks ⏳ Pending (after launch)",
                "P2 Show ✅ on tasks X (after launch)",
                true,
            ),
            ("✅ Pending orders", "Pending orders X", false),
            ("⏳ PENDING: Pricing", "Pricing X", true),
            ("Public beta (pending)", "Public beta X", true),
            ("Public beta - in progress", "Public beta X", false),
            ("Public beta **PENDING**", "Public beta X", true),
            ("Phase 3 pending", "Phase 3 X", true),
            ("Done when", "Done when X", false),
            ("⏳ Pending", "⏳ Pending X", false),
        ] {
            let heading = PhaseHeading::parse(text);
            assert_eq!(
                (&*heading.format_with_marker("X"), heading.is_pending()),
                (expected, is_pending)
            );
        }
    }
}
