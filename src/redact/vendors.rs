//! Detects tokens by their vendor prefix. Randomness is not required, because a weak key is still a
//! key.

use super::unescaped::UnescapedView;
use super::{SecretMatch, bytes};
use Alphabet::{Alnum, AnyBase64, Base64, Dotted, Hex, Jwt, Upper, Url};

/// Longer than any real token.
const UNBOUNDED_LENGTH: usize = 16 << 10;

/// The kind, the prefix, and the alphabet, minimum and maximum length of the text after the prefix.
/// Where one prefix begins another, the longer comes first.
#[rustfmt::skip]
pub(super) const VENDORS: &[Vendor] = &[
    define_vendor("anthropic-key", "sk-ant-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("openrouter-key", "sk-or-v1-", Alnum, 32, UNBOUNDED_LENGTH),
    define_vendor("openai-key", "sk-proj-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("openai-key", "sk-svcacct-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("openai-key", "sk-admin-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("langfuse-key", "sk-lf-", Url, 32, UNBOUNDED_LENGTH),
    define_vendor("api-key", "sk-", Alnum, 20, UNBOUNDED_LENGTH),
    define_vendor("stripe-key", "sk_live_", Alnum, 16, UNBOUNDED_LENGTH),
    define_vendor("stripe-key", "sk_test_", Alnum, 16, UNBOUNDED_LENGTH),
    define_vendor("stripe-key", "rk_live_", Alnum, 16, UNBOUNDED_LENGTH),
    define_vendor("stripe-key", "rk_test_", Alnum, 16, UNBOUNDED_LENGTH),
    define_vendor("api-key", "sk_", Alnum, 32, UNBOUNDED_LENGTH),
    define_vendor("webhook-secret", "whsec_", Base64, 24, UNBOUNDED_LENGTH),
    define_vendor("github-token", "ghp_", Alnum, 20, UNBOUNDED_LENGTH),
    define_vendor("github-token", "gho_", Alnum, 20, UNBOUNDED_LENGTH),
    define_vendor("github-token", "ghu_", Alnum, 20, UNBOUNDED_LENGTH),
    define_vendor("github-token", "ghs_", Alnum, 20, UNBOUNDED_LENGTH),
    define_vendor("github-token", "ghr_", Alnum, 20, UNBOUNDED_LENGTH),
    define_vendor("github-token", "github_pat_", Url, 30, UNBOUNDED_LENGTH),
    define_vendor("gitlab-token", "glpat-", Dotted, 20, UNBOUNDED_LENGTH),
    define_vendor("gitlab-token", "gldt-", Dotted, 20, UNBOUNDED_LENGTH),
    define_vendor("gitlab-token", "glrt-", Dotted, 20, UNBOUNDED_LENGTH),
    define_vendor("gitlab-token", "glptt-", Dotted, 20, UNBOUNDED_LENGTH),
    define_vendor("gitlab-token", "glcbt-", Dotted, 20, UNBOUNDED_LENGTH),
    define_vendor("aws-access-key", "AKIA", Upper, 16, 16),
    define_vendor("aws-access-key", "ASIA", Upper, 16, 16),
    define_vendor("aws-bedrock-key", "ABSK", Base64, 100, UNBOUNDED_LENGTH),
    define_vendor("google-api-key", "AIza", Url, 35, 35),
    define_vendor("google-oauth-secret", "GOCSPX-", Url, 24, UNBOUNDED_LENGTH),
    define_vendor("google-oauth-token", "ya29.", Dotted, 30, UNBOUNDED_LENGTH),
    define_vendor("google-refresh-token", "1//0", Url, 40, UNBOUNDED_LENGTH),
    define_vendor("slack-token", "xoxb-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("slack-token", "xoxp-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("slack-token", "xoxa-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("slack-token", "xoxr-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("slack-token", "xoxs-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("slack-token", "xoxc-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("slack-token", "xoxe-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("slack-token", "xapp-", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("slack-webhook", "hooks.slack.com/services/", Base64, 30, UNBOUNDED_LENGTH),
    define_vendor("discord-webhook", "discord.com/api/webhooks/", AnyBase64, 50, UNBOUNDED_LENGTH),
    define_vendor("discord-webhook", "discordapp.com/api/webhooks/", AnyBase64, 50, UNBOUNDED_LENGTH),
    define_vendor("telegram-token", ":AA", Url, 32, 33),
    define_vendor("npm-token", "npm_", Alnum, 30, UNBOUNDED_LENGTH),
    define_vendor("pypi-token", "pypi-AgE", Url, 40, UNBOUNDED_LENGTH),
    define_vendor("rubygems-key", "rubygems_", Alnum, 40, UNBOUNDED_LENGTH),
    define_vendor("crates-io-token", "cio", Alnum, 32, 32),
    define_vendor("nuget-key", "oy2", Alnum, 43, 43),
    define_vendor("docker-token", "dckr_pat_", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("docker-token", "dckr_oat_", Url, 20, UNBOUNDED_LENGTH),
    define_vendor("huggingface-token", "hf_", Alnum, 30, UNBOUNDED_LENGTH),
    define_vendor("groq-key", "gsk_", Alnum, 40, UNBOUNDED_LENGTH),
    define_vendor("xai-key", "xai-", Alnum, 40, UNBOUNDED_LENGTH),
    define_vendor("perplexity-key", "pplx-", Alnum, 40, UNBOUNDED_LENGTH),
    define_vendor("replicate-token", "r8_", Alnum, 30, UNBOUNDED_LENGTH),
    define_vendor("nvidia-key", "nvapi-", Url, 40, UNBOUNDED_LENGTH),
    define_vendor("pinecone-key", "pcsk_", Url, 40, UNBOUNDED_LENGTH),
    define_vendor("langsmith-key", "lsv2_pt_", Url, 32, UNBOUNDED_LENGTH),
    define_vendor("langsmith-key", "lsv2_sk_", Url, 32, UNBOUNDED_LENGTH),
    define_vendor("tavily-key", "tvly-", Url, 28, UNBOUNDED_LENGTH),
    define_vendor("sendgrid-key", "SG.", Dotted, 60, UNBOUNDED_LENGTH),
    define_vendor("mailgun-key", "key-", Hex, 32, 32),
    define_vendor("brevo-key", "xkeysib-", Url, 60, UNBOUNDED_LENGTH),
    define_vendor("resend-key", "re_", Url, 33, 33),
    define_vendor("shopify-token", "shpat_", Alnum, 32, UNBOUNDED_LENGTH),
    define_vendor("shopify-token", "shpss_", Alnum, 32, UNBOUNDED_LENGTH),
    define_vendor("shopify-token", "shpca_", Alnum, 32, UNBOUNDED_LENGTH),
    define_vendor("shopify-token", "shppa_", Alnum, 32, UNBOUNDED_LENGTH),
    define_vendor("square-token", "sq0atp-", Url, 22, UNBOUNDED_LENGTH),
    define_vendor("square-token", "sq0csp-", Url, 22, UNBOUNDED_LENGTH),
    define_vendor("digitalocean-token", "dop_v1_", Alnum, 60, UNBOUNDED_LENGTH),
    define_vendor("digitalocean-token", "doo_v1_", Alnum, 60, UNBOUNDED_LENGTH),
    define_vendor("digitalocean-token", "dor_v1_", Alnum, 60, UNBOUNDED_LENGTH),
    define_vendor("heroku-key", "HRKU-", Url, 30, UNBOUNDED_LENGTH),
    define_vendor("netlify-token", "nfp_", Alnum, 36, UNBOUNDED_LENGTH),
    define_vendor("fly-token", "fo1_", Url, 40, UNBOUNDED_LENGTH),
    define_vendor("fly-token", "fm2_", Base64, 80, UNBOUNDED_LENGTH),
    define_vendor("supabase-key", "sbp_", Alnum, 40, UNBOUNDED_LENGTH),
    define_vendor("supabase-key", "sb_secret_", Url, 24, UNBOUNDED_LENGTH),
    define_vendor("planetscale-token", "pscale_tkn_", Dotted, 30, UNBOUNDED_LENGTH),
    define_vendor("planetscale-token", "pscale_pw_", Dotted, 30, UNBOUNDED_LENGTH),
    define_vendor("planetscale-token", "pscale_oauth_", Dotted, 30, UNBOUNDED_LENGTH),
    define_vendor("databricks-token", "dapi", Hex, 32, 32),
    define_vendor("vault-token", "hvs.", Url, 24, UNBOUNDED_LENGTH),
    define_vendor("vault-token", "hvb.", Url, 24, UNBOUNDED_LENGTH),
    define_vendor("doppler-token", "dp.pt.", Dotted, 40, UNBOUNDED_LENGTH),
    define_vendor("doppler-token", "dp.st.", Dotted, 40, UNBOUNDED_LENGTH),
    define_vendor("doppler-token", "dp.sa.", Dotted, 40, UNBOUNDED_LENGTH),
    define_vendor("pulumi-token", "pul-", Hex, 40, 40),
    define_vendor("1password-token", "ops_eyJ", Base64, 60, UNBOUNDED_LENGTH),
    define_vendor("age-key", "AGE-SECRET-KEY-1", Upper, 50, UNBOUNDED_LENGTH),
    define_vendor("tailscale-key", "tskey-", Url, 24, UNBOUNDED_LENGTH),
    define_vendor("grafana-token", "glsa_", Url, 32, UNBOUNDED_LENGTH),
    define_vendor("grafana-token", "glc_", Base64, 32, UNBOUNDED_LENGTH),
    define_vendor("sentry-token", "sntrys_", AnyBase64, 40, UNBOUNDED_LENGTH),
    define_vendor("sentry-token", "sntryu_", AnyBase64, 40, UNBOUNDED_LENGTH),
    define_vendor("new-relic-key", "NRAK-", Upper, 27, UNBOUNDED_LENGTH),
    define_vendor("sonar-token", "squ_", Hex, 40, 40),
    define_vendor("sonar-token", "sqp_", Hex, 40, 40),
    define_vendor("sonar-token", "sqa_", Hex, 40, 40),
    define_vendor("circleci-token", "CCIPAT_", Url, 40, UNBOUNDED_LENGTH),
    define_vendor("buildkite-token", "bkua_", Alnum, 40, UNBOUNDED_LENGTH),
    define_vendor("artifactory-key", "AKCp", Alnum, 69, 69),
    define_vendor("atlassian-token", "ATATT3", AnyBase64, 60, UNBOUNDED_LENGTH),
    define_vendor("atlassian-token", "ATCTT3", AnyBase64, 60, UNBOUNDED_LENGTH),
    define_vendor("linear-key", "lin_api_", Alnum, 32, UNBOUNDED_LENGTH),
    define_vendor("notion-token", "ntn_", Alnum, 40, UNBOUNDED_LENGTH),
    define_vendor("notion-token", "secret_", Alnum, 43, 43),
    define_vendor("figma-token", "figd_", Url, 30, UNBOUNDED_LENGTH),
    define_vendor("postman-key", "PMAK-", Url, 50, UNBOUNDED_LENGTH),
    define_vendor("mapbox-token", "sk.eyJ", Dotted, 50, UNBOUNDED_LENGTH),
    // A whole key file in base64, as Kubernetes stores it.
    define_vendor("private-key", concat!("LS0tLS1CRUdJTi", "BSU0EgUFJJVkFURS"), Base64, 40, UNBOUNDED_LENGTH),
    define_vendor("private-key", concat!("LS0tLS1CRUdJTi", "BQUklWQVRFIEtFWS"), Base64, 40, UNBOUNDED_LENGTH),
    define_vendor("private-key", concat!("LS0tLS1CRUdJTi", "BFQyBQUklWQVRFIE"), Base64, 40, UNBOUNDED_LENGTH),
    define_vendor("private-key", concat!("LS0tLS1CRUdJTi", "BPUEVOU1NIIFBSSV"), Base64, 40, UNBOUNDED_LENGTH),
    define_vendor("jwt", "eyJ", Jwt, 30, UNBOUNDED_LENGTH),
];

pub(super) struct Vendor {
    kind: &'static str,
    pub prefix: &'static str,
    alphabet: Alphabet,
    min_length: usize,
    max_length: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Alphabet {
    Hex,
    /// Uppercase letters and digits.
    Upper,
    Alnum,
    /// Also `-` and `_`.
    Url,
    /// Also `-`, `_` and `.`.
    Dotted,
    /// Like `Dotted`, in at least three parts.
    Jwt,
    Base64,
    /// Both kinds of base64.
    AnyBase64,
}

const fn define_vendor(
    kind: &'static str,
    prefix: &'static str,
    alphabet: Alphabet,
    min_length: usize,
    max_length: usize,
) -> Vendor {
    Vendor {
        kind,
        prefix,
        alphabet,
        min_length,
        max_length,
    }
}

impl Vendor {
    pub(super) fn match_token(&self, view: &UnescapedView, start: usize) -> Option<SecretMatch> {
        let text = view.text();
        if !text[start..].starts_with(self.prefix.as_bytes()) {
            return None;
        }
        if !self.is_valid_start(text, start) && !view.follows_color_code(start) {
            return None;
        }
        let body_start = start + self.prefix.len();
        let end = bytes::skip_while(text, body_start, self.max_length, |byte| {
            self.alphabet.contains_byte(byte)
        });
        let end = bytes::skip_back_while(text, end, end - body_start, |byte| byte == b'.');
        let body = &text[body_start..end];
        let count_dots = || body.iter().filter(|&&byte| byte == b'.').count();
        let is_match = body.len() >= self.min_length
            && (self.max_length == UNBOUNDED_LENGTH
                || !bytes::get_byte(text, end).is_ascii_alphanumeric())
            && (self.alphabet != Jwt || count_dots() >= 2)
            && !self.is_name(body);
        is_match.then_some(SecretMatch {
            range: start..end,
            kind: self.kind,
        })
    }

    /// A token does not start inside a word, but may follow `%3D` or a terminal's color code.
    fn is_valid_start(&self, text: &[u8], start: usize) -> bool {
        let is_parameter = |byte: u8| byte.is_ascii_digit() || byte == b';';
        match text[..start] {
            // The number of a Telegram bot.
            [.., last] if self.prefix.starts_with(':') => last.is_ascii_digit(),
            [.., b'%', _, _] => true,
            [.., b'm' | b'K'] => {
                bytes::get_previous_byte(
                    text,
                    bytes::skip_back_while(text, start - 1, 16, is_parameter),
                ) == b'['
            }
            // Three letters occur by chance in long encoded text and in names.
            [.., b'+' | b'/' | b'_' | b'-'] if self.prefix.len() <= 3 => {
                let before =
                    bytes::skip_back_while(text, start, 60, |byte| AnyBase64.contains_byte(byte));
                self.alphabet == Jwt || self.prefix == "sk-" || start - before < 2
            }
            [.., last] => !last.is_ascii_alphanumeric(),
            [] => true,
        }
    }

    /// Whether `body` is more likely a name in code, or a placeholder such as
    /// `sk-ant-your-key-goes-here`.
    fn is_name(&self, body: &[u8]) -> bool {
        let has_any = |predicate: fn(&u8) -> bool| body.iter().any(predicate);
        let mut words = body.split(|byte| matches!(byte, b'-' | b'_' | b'.'));
        let is_word = |word: &[u8]| {
            let is_mixed = word.iter().skip(1).any(u8::is_ascii_uppercase)
                && word.iter().any(u8::is_ascii_lowercase);
            let digit_count = word.iter().filter(|byte| byte.is_ascii_digit()).count();
            word.len() <= 12 && digit_count <= 3 && !is_mixed
        };
        let is_common_prefix = matches!(self.prefix, "re_" | "cio" | "secret_" | "SG.");
        words.all(is_word)
            || (is_common_prefix
                && !(has_any(u8::is_ascii_digit) && has_any(u8::is_ascii_uppercase)))
    }
}

impl Alphabet {
    fn contains_byte(self, byte: u8) -> bool {
        let is_url = || byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        match self {
            Hex => byte.is_ascii_hexdigit(),
            Upper => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Alnum => byte.is_ascii_alphanumeric(),
            Url => is_url(),
            Dotted | Jwt => is_url() || byte == b'.',
            Base64 => bytes::is_base64(byte),
            AnyBase64 => is_url() || bytes::is_base64(byte),
        }
    }
}
