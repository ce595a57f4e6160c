//! The client for the DOI resolver, which redirects a request for CSL JSON to the record at
//! Crossref or DataCite.

use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{PaperServices, page};
use crate::bootstrap::replicate::Paper;
use crate::bootstrap::replicate::assets::{PaperAsset, PaperAssets};
use crate::util::text;

const PATH_ESCAPE_SET: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub(super) fn look_up_paper(services: &PaperServices, doi: &str) -> Result<(Paper, PaperAssets)> {
    let path = utf8_percent_encode(doi, PATH_ESCAPE_SET);
    let url = format!("{}/{path}", services.settings.doi_url);
    let record = services.fetch_metadata(&url, "application/vnd.citationstyles.csl+json")?;
    let record: Value = serde_json::from_str(&record)
        .context("the DOI's registry gives no record; use the paper's URL")?;
    let get_text = |value: &Value| value.as_str().or(value[0].as_str()).map(page::strip_markup);
    let get_array = |value: &Value| value.as_array().cloned().unwrap_or_default();

    let mut paper = Paper::new("doi", &get_text(&record["title"]).unwrap_or(doi.to_owned()));
    paper.reference = Some(format!("doi:{}", doi.to_lowercase()));
    let format_name = |author: &Value| {
        let parts = ["given", "family", "literal", "name"]
            .map(|key| get_text(&author[key]).unwrap_or_default());
        text::to_single_line(&parts.join(" "))
    };
    paper.authors = get_array(&record["author"])
        .iter()
        .map(format_name)
        .collect();
    let date = get_array(&record["issued"]["date-parts"][0]);
    let date = Vec::from_iter(
        date.iter()
            .filter_map(|part| Some(format!("{:02}", part.as_u64()?))),
    );
    paper.published = Some(date.join("-")).filter(|date| !date.is_empty());
    paper.url = Some(format!("https://doi.org/{path}"));
    paper.summary = get_text(&record["abstract"]);
    paper.other.insert("doi".into(), doi.into());

    let links = get_array(&record["link"]);
    let pdf = links
        .iter()
        .find(|link| link["content-type"] == "application/pdf");
    let pdf = pdf.and_then(|link| Some(PaperAsset::Pdf(link["URL"].as_str()?.to_owned())));
    Ok((
        paper,
        PaperAssets(
            pdf.into_iter()
                .chain([PaperAsset::PublisherPage(url)])
                .collect(),
        ),
    ))
}
