//! A single pass over the text that tries a rule only where its first three bytes occur.
//!
//! The index is built at compile time. An automaton over the same words scans about as fast, but
//! building it would cost a hook more than the rest of its work.

use std::ops::Range;

use super::options::{self, PROGRAM_OPTIONS};
use super::unescaped::UnescapedView;
use super::vendors::VENDORS;
use super::{SecretMatch, assignment, bytes, cookies, credentials, private_key};

/// Looks for a secret around the keyword at this range.
type KeywordRule = fn(&UnescapedView, Range<usize>) -> Option<SecretMatch>;

/// Case-insensitive keywords, and the rules that they trigger.
const KEYWORDS: &[(&str, KeywordRule)] = &[
    ("private key", private_key::find_armored_key),
    ("private-lines:", private_key::find_putty_key),
    ("://", credentials::find_url_credential),
    ("authorization", credentials::find_authorization_header),
    ("bearer ", credentials::find_bearer_token),
    ("cookie", cookies::find_cookie_value),
    ("curl ", credentials::find_curl_password),
    ("mysql", credentials::find_mysql_password),
    ("mariadb", credentials::find_mysql_password),
    ("@tcp(", options::find_in_go_dsn),
    ("@unix(", options::find_in_go_dsn),
    ("@cloudsql(", options::find_in_go_dsn),
    ("oracle:thin:", options::find_in_oracle_login),
    ("sqlplus ", options::find_in_oracle_login),
    ("getconnection(", options::find_in_jdbc_call),
    ("smbclient ", options::find_in_smb_user),
    ("&sig=", credentials::find_url_signature),
    ("-signature=", credentials::find_url_signature),
    ("sshpass ", credentials::find_password_option),
    (" login -", credentials::find_login_password),
    ("docker login ", credentials::find_login_password),
    ("-storepass ", credentials::find_next_word_password),
    ("-keypass ", credentials::find_next_word_password),
    ("htpasswd -", credentials::find_htpasswd_password),
    ("echo ", credentials::find_piped_password),
    ("printf ", credentials::find_piped_password),
    ("<<<", credentials::find_here_string_password),
    ("redis-cli ", credentials::find_redis_password),
    ("gh secret set ", credentials::find_secret_body),
    ("identified by ", credentials::find_sql_password),
    ("auth=(", credentials::find_auth_tuple_password),
    ("auth = (", credentials::find_auth_tuple_password),
    ("basicauth(", credentials::find_second_argument_password),
    ("password", assignment::find_assigned_secret),
    ("passwd", assignment::find_assigned_secret),
    ("passphrase", assignment::find_assigned_secret),
    ("pass", assignment::find_assigned_secret),
    ("pwd", assignment::find_assigned_secret),
    ("_pw", assignment::find_after_underscore),
    ("_pat", assignment::find_after_underscore),
    ("requirepass", assignment::find_assigned_secret),
    ("secret", assignment::find_assigned_secret),
    ("token", assignment::find_assigned_secret),
    ("key", assignment::find_assigned_secret),
    ("auth", assignment::find_assigned_secret),
    ("credentials", assignment::find_assigned_secret),
    ("credential", assignment::find_assigned_secret),
];

const RULE_COUNT: usize = VENDORS.len() + KEYWORDS.len() + PROGRAM_OPTIONS.len();
const SLOT_BITS: u32 = 13;
const NO_RULE: u8 = u8::MAX;

/// A hash table from three bytes to a chain of rules: the vendors, the keywords, the programs.
struct RuleIndex {
    first_rule: [u8; 1 << SLOT_BITS],
    next_rule: [u8; RULE_COUNT],
}

static RULE_INDEX: RuleIndex = {
    assert!(RULE_COUNT < NO_RULE as usize);
    let mut first = [NO_RULE; 1 << SLOT_BITS];
    let mut next = [NO_RULE; RULE_COUNT];
    let mut rule = RULE_COUNT;
    while rule > 0 {
        rule -= 1;
        let word = match rule.checked_sub(VENDORS.len()) {
            Some(keyword) if keyword < KEYWORDS.len() => KEYWORDS[keyword].0.as_bytes(),
            Some(program) => PROGRAM_OPTIONS[program - KEYWORDS.len()].0.as_bytes(),
            None => VENDORS[rule].prefix.as_bytes(),
        };
        let slot = compute_slot([word[0], word[1], word[2], 0]);
        next[rule] = first[slot];
        first[slot] = rule as u8;
    }
    RuleIndex {
        first_rule: first,
        next_rule: next,
    }
};

/// Hashes the first three bytes, ignoring letter case.
const fn compute_slot(bytes: [u8; 4]) -> usize {
    let folded = (u32::from_le_bytes(bytes) | 0x0020_2020) << 8;
    (folded.wrapping_mul(0x9e37_79b1) >> (32 - SLOT_BITS)) as usize
}

/// Returns the matches of the built-in rules, as ranges of `view`.
pub(super) fn scan_for_secrets(view: &UnescapedView) -> Vec<SecretMatch> {
    let text = view.text();
    let mut secrets = Vec::new();
    let mut offset = 0;
    while let Some((distance, mut rule)) = find_next_candidate(&text[offset..]) {
        let start = offset + distance;
        offset = start + 1;
        while rule != NO_RULE {
            if let Some(secret) = apply_rule(rule.into(), view, start) {
                // The text between a keyword and its value may contain another secret.
                if secret.range.start <= start {
                    offset = offset.max(secret.range.end);
                }
                secrets.push(secret);
                break;
            }
            rule = RULE_INDEX.next_rule[usize::from(rule)];
        }
    }
    secrets
}

fn find_next_candidate(text: &[u8]) -> Option<(usize, u8)> {
    let mut offset = 0;
    while let [a, b, c, d, ..] = text[offset..] {
        match RULE_INDEX.first_rule[compute_slot([a, b, c, d])] {
            NO_RULE => offset += 1,
            rule => return Some((offset, rule)),
        }
    }
    None
}

fn apply_rule(rule: usize, view: &UnescapedView, start: usize) -> Option<SecretMatch> {
    if let Some(vendor) = VENDORS.get(rule) {
        return vendor.match_token(view, start);
    }
    let index = rule - VENDORS.len();
    if let Some((keyword, rule)) = KEYWORDS.get(index) {
        return rule(
            view,
            start..bytes::skip_literal(view.text(), start, keyword)?,
        );
    }
    let (program, names) = PROGRAM_OPTIONS[index - KEYWORDS.len()];
    let keyword = start..bytes::skip_literal(view.text(), start, program)?;
    options::find_option_value(view, keyword, names)
}
