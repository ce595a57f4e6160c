//! Looks up a paper at a plain URL. A web page may describe it in `citation_` meta tags, as
//! journals' pages do.

use std::fs::File;
use std::io::{Read, Seek};

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use regex::bytes::Regex;

use super::PaperServices;
use crate::bootstrap::replicate::Paper;
use crate::bootstrap::replicate::assets::{PaperAsset, PaperAssets};
use crate::bootstrap::replicate::reference::capture_groups;
use crate::bootstrap::replicate::unpack::FileFormat;
use crate::redact::Redactor;
use crate::util::{http, text};

const MAX_HEAD_BYTES: u64 = 512 << 10;

/// The start of a web page; empty for any other file.
pub(in crate::bootstrap::replicate) struct HtmlHead(String);

pub(super) fn look_up_paper(services: &PaperServices, url: &str) -> Result<(Paper, PaperAssets)> {
    let mut file = services.download_file("the paper", url)?;
    let head = HtmlHead::from_file(&mut file)?;
    let uri = http::parse_http_uri(url).context("the paper's address is not a URL")?;
    let name = uri.path().rsplit('/').find(|segment| !segment.is_empty());
    let name = name.map(|segment| {
        segment
            .rsplit_once('.')
            .filter(|parts| parts.1.chars().all(char::is_alphabetic))
            .map_or(segment, |parts| parts.0)
    });
    let name = percent_decode_str(name.or(uri.host()).unwrap_or_default()).decode_utf8_lossy();
    let title = head
        .list_meta_values("citation_title")
        .pop()
        .or(head.find_title());

    let mut paper = Paper::new("url", title.as_deref().unwrap_or(&name));
    // The URL is committed, and may contain a signature, so it is redacted.
    paper.url = Some(Redactor::default().redact_string(url));
    paper.reference = paper.url.clone();
    paper.authors = head.list_meta_values("citation_author");
    paper.published = head.list_meta_values("citation_publication_date").pop();
    let assets = [PaperAsset::File(file)]
        .into_iter()
        .chain(head.find_pdf_url().map(PaperAsset::Pdf));
    Ok((paper, PaperAssets(assets.collect())))
}

impl HtmlHead {
    pub(crate) fn from_file(file: &mut File) -> Result<Self> {
        let mut bytes = Vec::new();
        file.take(MAX_HEAD_BYTES).read_to_end(&mut bytes)?;
        file.rewind()?;
        if FileFormat::from_bytes(&bytes) != FileFormat::Html {
            bytes.clear();
        }
        Ok(Self(String::from_utf8_lossy_owned(bytes)))
    }

    pub(crate) fn find_pdf_url(&self) -> Option<String> {
        self.list_meta_values("citation_pdf_url").pop()
    }

    fn find_title(&self) -> Option<String> {
        let [title] = capture_groups("<title[^>]*>([^<]*)", &self.0)?;
        Some(strip_markup(&title)).filter(|title| !title.is_empty())
    }

    fn list_meta_values(&self, name: &str) -> Vec<String> {
        let compile =
            |text: &str| Regex::new(&format!("(?i-u){text}")).expect("the pattern is valid");
        let tag_pattern = compile(r#"<meta\s(?:"[^"]*"|[^">])*>"#);
        let name_pattern = compile(&format!(r#"name\s*=\s*["']?{name}["'\s]"#));
        let content_pattern = compile(r#"content\s*=\s*(?:"([^"]+)"|'([^']+)')"#);
        let tags = tag_pattern
            .find_iter(self.0.as_bytes())
            .map(|tag| tag.as_bytes());
        let contents = tags
            .filter(|tag| name_pattern.is_match(tag))
            .filter_map(|tag| content_pattern.captures(tag));
        contents
            .map(|captures| strip_markup(&String::from_utf8_lossy(captures.extract::<1>().1[0])))
            .collect()
    }
}

/// Converts `markup` such as `a <i>b</i> &amp; c` to one line of plain text.
pub(super) fn strip_markup(markup: &str) -> String {
    let tags = Regex::new("(?-u)</?[a-zA-Z][^<>]*>").expect("the pattern is valid");
    let stripped = tags.replace_all(markup.as_bytes(), b"");
    text::to_single_line(&html_escape::decode_html_entities(
        &String::from_utf8_lossy(&stripped),
    ))
}
