//! Infers the format of a file from its name.

use super::SecretFormat;
use crate::redact::bytes::is_one_of;
use crate::redact::names::{self, SecretIndicator};

const EXAMPLE_WORDS: &[&str] = &[
    "example", "examples", "sample", "template", "tpl", "dist", "defaults", "schema",
];
const SOURCE_EXTENSIONS: &[&str] = &[
    "js", "mjs", "cjs", "ts", "tsx", "jsx", "py", "rb", "go", "rs", "php", "java", "md",
];
#[rustfmt::skip]
const ENTRY_FILES: &[&str] = &[
    ".npmrc", ".yarnrc", ".pypirc", ".s3cfg", ".boto", ".my.cnf", ".mylogin.cnf",
    ".pg_service.conf", "credentials", "kubeconfig", "auth.json", "hosts.yml", "environ",
];
const ENTRY_EXTENSIONS: &[&str] = &["tfvars", "tfstate", "publishsettings"];
const DATA_EXTENSIONS: &[&str] = &["json", "yml", "yaml", "toml", "ini"];
const SETTINGS_EXTENSIONS: &[&str] = &["ini", "cnf", "cfg", "conf", "properties"];
#[rustfmt::skip]
const KEY_FILES: &[&str] = &[
    "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".vault-token", ".vault_pass", ".vault-pass",
    ".erlang.cookie",
];

/// Returns the format of the file `path`, or `None` if its name indicates no secret.
pub(super) fn classify_path(path: &str) -> Option<SecretFormat> {
    let mut components = path.rsplit(['/', '\\']);
    let name = components.next()?;
    let directory = components.next().unwrap_or_default().trim_prefix('.');
    let visible_name = name.trim_prefix('.');
    let (stem, extension) = visible_name.rsplit_once('.').unwrap_or((visible_name, ""));
    let has_extension = |list: &[&str]| is_one_of(extension.as_bytes(), list);
    if is_example_file(name) || has_extension(SOURCE_EXTENSIONS) {
        return None;
    }
    let is_in_secrets_directory = is_one_of(directory.as_bytes(), &["secrets", "credentials"]);
    let first_word = stem.split('.').next().unwrap_or(stem);
    let is_secrets_file = is_one_of(
        first_word.as_bytes(),
        &["secret", "secrets", "credentials", "vault"],
    );
    let is_plain_text = extension.is_empty() || has_extension(&["txt"]);
    let has_secret_name = is_one_of(stem.as_bytes(), &["token", "pass"])
        || names::classify_name(stem.as_bytes()) > Some(SecretIndicator::Weak);
    let is_key_file = is_one_of(name.as_bytes(), KEY_FILES)
        || has_extension(&["key", "secret", "token", "password"])
        || (has_extension(&["pem"]) && stem.contains("key"));
    if is_one_of(visible_name.as_bytes(), &["pgpass", "pgpass.conf"]) {
        Some(SecretFormat::Pgpass)
    } else if is_one_of(visible_name.as_bytes(), &["netrc", "_netrc"]) {
        Some(SecretFormat::Netrc)
    } else if is_env_file(name)
        || is_one_of(name.as_bytes(), ENTRY_FILES)
        || has_extension(ENTRY_EXTENSIONS)
        || (has_extension(DATA_EXTENSIONS) && (is_secrets_file || is_in_secrets_directory))
    {
        Some(SecretFormat::Entries)
    } else if is_key_file && !is_one_of(first_word.as_bytes(), &["public", "pub"]) {
        Some(SecretFormat::Secret)
    } else if is_plain_text && is_in_secrets_directory && names::is_public_name(stem.as_bytes()) {
        None
    } else if is_plain_text && (is_in_secrets_directory || has_secret_name) && name != "passwd" {
        Some(SecretFormat::Secret)
    } else if has_extension(SETTINGS_EXTENSIONS) && !stem.contains("messages") {
        Some(SecretFormat::Settings)
    } else {
        None
    }
}

/// Whether `word` is a path or has the extension of a source or data file.
pub(super) fn is_file_name(word: &str) -> bool {
    let extension = word.rsplit_once('.').unwrap_or_default().1.as_bytes();
    word.contains('/')
        || is_one_of(extension, SOURCE_EXTENSIONS)
        || is_one_of(extension, DATA_EXTENSIONS)
}

/// Matches `.env`, `.env.local`, `production.env`, `.envrc` and `.dev.vars`.
pub(crate) fn is_env_file(name: &str) -> bool {
    let extension = name.rsplit('.').next().unwrap_or_default();
    let has_env_prefix = name.starts_with(".env.") || name.starts_with(".env-");
    (has_env_prefix && !is_one_of(extension.as_bytes(), SOURCE_EXTENSIONS))
        || name.ends_with(".env")
        || matches!(name, ".envrc" | ".dev.vars" | ".flaskenv" | ".secrets")
}

/// Matches `.env.example` and other templates, which are committed.
pub(crate) fn is_example_file(name: &str) -> bool {
    let mut words = name.split(['.', '-', '_']);
    words.any(|word| is_one_of(word.as_bytes(), EXAMPLE_WORDS))
}
