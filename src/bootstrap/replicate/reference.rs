//! Parses the many forms of a reference to a paper.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use regex::bytes::Regex;

use crate::util::{http, text};

const MAX_LENGTH: usize = 2000;
/// `2301.01234`, or `math.GT/0309136` from before April 2007, with an optional version.
const ARXIV_ID: &str = r"(?:(\d{4}\.\d{4,5})|([a-z]+(?:-[a-z]+)?)(?:\.[a-z-]+)?/(\d{7}))(v\d+)?";
const DOI: &str = r"10\.\d{4,9}(?:\.\d+)*/\S+";
const ESCAPED_CHARACTERS: &AsciiSet = &CONTROLS.add(b' ');
const FILE_EXTENSIONS: [&str; 4] = [".pdf", ".html", ".tex", ".gz"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PaperReference {
    /// An id as arXiv's API takes it, with a version if one was given.
    Arxiv(String),
    Clawrxiv(String),
    Doi(String),
    Url(String),
    File(PathBuf),
    /// A directory that contains the paper, or will. It need not exist.
    Directory(PathBuf),
}

impl PaperReference {
    /// Parses `input`. A malformed id is an error, so that a typo does not become a directory.
    pub(crate) fn parse(input: &str, cwd: &Path) -> Result<Self> {
        ensure!(
            input.len() <= MAX_LENGTH,
            "the reference is longer than {MAX_LENGTH} bytes"
        );
        let input = extract_citation_target(input.trim(), cwd);
        let trimmed = input
            .trim_start_matches(['<', '[', '"'])
            .trim_end_matches(['>', ']', '"', '.', ',']);
        let displayed = text::to_single_line(&text::truncate_with_ellipsis(input, 200));
        let format_missing_id =
            |service| format!("`{displayed}` holds no {service} id such as 2301.01234");
        ensure!(!input.is_empty(), "the reference is empty");

        let site = r"^(?:https?://)?(?:[a-z0-9-]+\.)*(arxiv\.org|alphaxiv\.org|clawrxiv\.io|doi\.org)(?::\d+)?(?:[/?#](.*))?$";
        let (site, rest) = match capture_groups(site, trimmed).or_else(|| {
            capture_groups(
                r"^(?:oai:)?(arxiv|alphaxiv|clawrxiv|doi)(?:\.org)?[: ]\s*(.*)$",
                trimmed,
            )
        }) {
            Some([site, rest]) => (site.to_lowercase(), rest),
            None => (String::new(), trimmed.to_owned()),
        };
        let address = rest.split(['?', '#']).next().unwrap_or_default();
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        match site.split('.').next().unwrap_or_default() {
            "clawrxiv" => {
                let [id] = capture_groups(r"\b(\d{4}\.\d{4,5})(?:v\d+)?\b", &rest).with_context(|| format_missing_id("clawRxiv"))?;
                Ok(Self::Clawrxiv(id))
            }
            "arxiv" | "alphaxiv" => {
                let id = find_arxiv_id(r"\b", &decode(&rest), r"\b");
                id.map(Self::Arxiv).with_context(|| format_missing_id("arXiv"))
            }
            "doi" => {
                let name = if site == "doi" { rest.clone() } else { decode(address) };
                Self::from_doi(&name).with_context(|| format!("`{displayed}` holds no DOI such as 10.1000/182"))
            }
            _ => match find_arxiv_id("^", trimmed, r"(?:\s*\[[a-z.-]+)?$").map(Self::Arxiv).or_else(|| Self::from_doi(trimmed)) {
                Some(reference) => Ok(reference),
                None if trimmed.contains("://") => Self::from_url(trimmed).with_context(|| format!("`{displayed}` is not an http or https URL")),
                None => Self::from_path(input, cwd).with_context(|| {
                    format!("`{displayed}` is no arXiv id, DOI, URL or file; to make a directory of that name, end it with /")
                }),
            },
        }
    }

    /// Parses `name` as a DOI. A DOI issued by arXiv becomes its arXiv id.
    fn from_doi(name: &str) -> Option<Self> {
        let [name] = capture_groups(&format!("^({DOI})$"), name)?;
        let arxiv_id = find_arxiv_id(r"^10\.48550/arxiv\.", &name, "$");
        Some(arxiv_id.map_or(Self::Doi(name), Self::Arxiv))
    }

    fn from_url(input: &str) -> Option<Self> {
        let (scheme, rest) = input.split('#').next()?.split_once("://")?;
        let url = format!("{}://{rest}", scheme.to_lowercase());
        let url = utf8_percent_encode(&url, ESCAPED_CHARACTERS).to_string();
        http::parse_http_uri(&url).map(|_| Self::Url(url))
    }

    fn from_path(input: &str, cwd: &Path) -> Option<Self> {
        let path = cwd.join(input);
        let is_mistyped = capture_groups::<0>(r"^(?:\d+\.\d|www\.).*[^/]$", input).is_some()
            || FILE_EXTENSIONS
                .iter()
                .any(|extension| input.to_lowercase().ends_with(extension));
        if path.is_file() {
            return Some(Self::File(path));
        }
        (path.is_dir() || !is_mistyped).then_some(Self::Directory(path))
    }
}

/// Returns the URL or id in a citation, a Markdown link or a list item; otherwise all of `input`.
fn extract_citation_target<'a>(input: &'a str, cwd: &Path) -> &'a str {
    const CITATION_PATTERNS: [&str; 4] = [
        r"\]\((https?://\S+)\)",
        r"^[^:]*\s[<(]?(https?://[^\s>]+)",
        r"(?:\s|^[a-z.]+/)\(?((?:arxiv: ?)?\d{4}\.\d{4,5}(?:v\d+)?|(?:doi: ?)?10\.\d{4,9}/\S+)(?:[\s).,]|$)",
        // After a colon, as in `Code: URL`, an id takes precedence over a URL.
        r"\s[<(]?(https?://[^\s>]+)",
    ];
    let is_path = input.ends_with('/') && !input.contains("://") || cwd.join(input).exists();
    let is_direct_reference =
        capture_groups::<0>(r"^(?:clawrxiv|<?[a-z]+://|[a-z.]+\.(?:org|io)/)", input).is_some();
    if is_path || is_direct_reference {
        return input;
    }
    let captures = CITATION_PATTERNS
        .iter()
        .find_map(|pattern| capture_groups::<1>(pattern, input));
    let span = captures.and_then(|[target]| Some((input.find(&target)?, target.len())));
    let Some(cited) = span.map(|(start, length)| &input[start..start + length]) else {
        return input;
    };
    // Strip a parenthesis that encloses the citation, but not one that closes a pair inside it.
    let bracketed = cited.trim_end_matches(['.', ',']).strip_suffix(')');
    bracketed
        .filter(|inner| inner.matches('(').count() == inner.matches(')').count())
        .unwrap_or(cited)
}

/// Returns the id in `text` between the patterns `before` and `after`, without the subject class of
/// old-style ids.
pub(super) fn find_arxiv_id(before: &str, text: &str, after: &str) -> Option<String> {
    let [new_style_id, archive, number, version] =
        capture_groups(&[before, ARXIV_ID, after].concat(), text)?;
    let id = if new_style_id.is_empty() {
        format!("{archive}/{number}")
    } else {
        new_style_id
    };
    Some((id + &version).to_lowercase())
}

/// Returns the capture groups of the first case-insensitive match. An unmatched group is empty.
pub(super) fn capture_groups<const N: usize>(pattern: &str, text: &str) -> Option<[String; N]> {
    let pattern = Regex::new(&format!("(?is-u){pattern}")).expect("the pattern is valid");
    let captures = pattern.captures(text.as_bytes())?;
    let group = |index| {
        String::from_utf8_lossy(
            captures
                .get(index + 1)
                .map_or(b"", |capture| capture.as_bytes()),
        )
        .into_owned()
    };
    Some(std::array::from_fn(group))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::PaperReference::*;
    use super::*;

    fn parse_reference(input: &str) -> Result<PaperReference> {
        PaperReference::parse(input, Path::new("/no/such"))
    }

    #[track_caller]
    fn assert_parses_as(expected: PaperReference, spellings: &[&str]) {
        for input in spellings {
            assert_eq!(parse_reference(input).unwrap(), expected, "{input}");
        }
    }

    #[test]
    fn parses_every_arxiv_id_spelling() {
        assert_parses_as(
            Arxiv("1706.03762".into()),
            &[
                " 1706.03762\r",
                "arXiv:1706.03762",
                "Attention. arXiv:1706.03762. Code: https://example.com/code",
                "[1] Vaswani. Attention: all you need. https://arxiv.org/abs/1706.03762",
                "Attention (https://arxiv.org/abs/1706.03762).",
                "ARXIV: 1706.03762 [cs.CL]",
                "1706.03762 [cs.CL]",
                "arxiv 1706.03762.",
                "abs/1706.03762",
                "cs.CL/1706.03762",
                "- 1706.03762",
                "12. https://arxiv.org/abs/1706.03762",
                "Vaswani et al. 2017, arXiv:1706.03762.",
                "[Attention](https://arxiv.org/abs/1706.03762)",
                "<https://arxiv.org/abs/1706.03762>",
                "arxiv.org/pdf/1706.03762.pdf",
                "http://export.arxiv.org/abs/1706.03762/",
                "https://www.arxiv.org/abs/1706.03762?context=cs#top",
                "https://ar5iv.labs.arxiv.org/html/1706.03762",
                "https://www.alphaxiv.org/overview/1706.03762",
                "alphaxiv.org/abs/1706.03762",
                "oai:arXiv.org:1706.03762",
                "10.48550/arXiv.1706.03762",
                "doi:10.48550/ARXIV.1706.03762",
                "https://dx.doi.org/10.48550%2FarXiv.1706.03762",
            ],
        );
        assert_parses_as(
            Arxiv("0704.0001v2".into()),
            &[
                "0704.0001V2",
                "https://arxiv.org/pdf/0704.0001v2.pdf",
                "arxiv.org/src/0704.0001v2",
            ],
        );
        assert_parses_as(
            Arxiv("math/0309136v1".into()),
            &[
                "math.GT/0309136v1",
                "arxiv.org/abs/math/0309136v1",
                "10.48550/arXiv.math/0309136v1",
            ],
        );
        assert_parses_as(
            Arxiv("hep-th/9901001".into()),
            &[
                "arXiv:hep-th/9901001",
                "https://arxiv.org/pdf/hep-th/9901001.pdf",
            ],
        );
    }

    #[test]
    fn distinguishes_other_reference_kinds() {
        assert_parses_as(
            Clawrxiv("2603.00283".into()),
            &[
                "clawRxiv:2603.00283",
                "clawrxiv.io/abs/2603.00283",
                "https://www.clawrxiv.io/api/abs/2603.00283v2",
            ],
        );
        assert_parses_as(
            Doi("10.1000/a(b)1".into()),
            &[
                "Smith 2020 (doi:10.1000/a(b)1)",
                "10.1000/a(b)1",
                "DOI: 10.1000/a(b)1",
                "https://doi.org/10.1000/a%28b%291?x=1",
            ],
        );
        for url in [
            "https://notarxiv.org/abs/1706.03762",
            "https://arxiv.org.example.com/1706.03762",
            "http://a.test/?u=arxiv.org/1706.03762",
        ] {
            assert_parses_as(Url(url.into()), &[url]);
        }
        assert_parses_as(
            Url("https://a.test/%C3%A9%20b.pdf".into()),
            &["HTTPS://a.test/é b.pdf#page=2"],
        );
        for name in ["my paper", "arxiv-notes", "1706.037/", "."] {
            assert_parses_as(Directory(Path::new("/no/such").join(name)), &[name]);
        }
    }

    #[test]
    fn rejects_typo_instead_of_parsing_directory() {
        for input in [
            "",
            "1706.037",
            "1706.037621",
            "arxiv:attention",
            "https://arxiv.org/list/cs",
            "clawrxiv:7",
            "doi:x",
            "ftp://a.test/b",
            "gone.pdf",
        ] {
            assert!(parse_reference(input).is_err(), "{input}");
        }
    }

    proptest! {
        #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

        #[test]
        fn restricts_id_to_url_safe_characters(text in r"\PC{0,8}[0-9]{4}\.[0-9]{5}\PC{0,8}") {
            if let Ok(Arxiv(id)) = parse_reference(&format!("arxiv:{text}")) {
                prop_assert!(id.chars().all(|character| character.is_ascii_alphanumeric() || "./-".contains(character)));
            }
        }
    }
}
