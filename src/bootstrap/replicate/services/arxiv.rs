//! The client for arXiv's API, which responds with an Atom feed.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::PaperServices;
use crate::bootstrap::replicate::Paper;
use crate::bootstrap::replicate::assets::{PaperAsset, PaperAssets};
use crate::bootstrap::replicate::reference::find_arxiv_id;
use crate::util::text::{to_single_line, truncate_with_ellipsis};

#[derive(Deserialize)]
struct AtomFeed {
    #[serde(default)]
    entry: Vec<AtomEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AtomEntry {
    id: String,
    title: String,
    summary: String,
    published: Option<String>,
    author: Vec<AtomAuthor>,
    comment: Option<String>,
}

#[derive(Deserialize)]
struct AtomAuthor {
    name: String,
}

pub(super) fn look_up_paper(
    services: &PaperServices,
    requested_id: &str,
) -> Result<(Paper, PaperAssets)> {
    let base = &services.settings.arxiv_url;
    let feed = services.fetch_metadata(
        &format!("{base}/api/query?id_list={requested_id}"),
        "application/atom+xml",
    )?;
    ensure!(
        feed.contains("<feed"),
        "the answer is not an Atom feed; try again later"
    );
    let feed: AtomFeed =
        quick_xml::de::from_str(&feed).context("the answer is not an Atom feed")?;
    let entry = feed
        .entry
        .into_iter()
        .find(|entry| !entry.title.trim().is_empty());
    let entry = entry.context("arXiv has no such paper; check the id")?;
    // An API error is also returned as an entry.
    ensure!(
        !entry.id.contains("/api/errors"),
        "arXiv says: {}",
        to_single_line(&truncate_with_ellipsis(&entry.summary, 200))
    );

    // The id is pinned to a version, so that a later fetch returns the same text.
    let (base_id, version) = split_version(requested_id);
    let version =
        version.or_else(|| split_version(&find_arxiv_id("/abs/", entry.id.trim(), "$")?).1);
    let id = version.map_or(base_id.to_owned(), |version| format!("{base_id}v{version}"));

    let mut paper = Paper::new("arxiv", &entry.title);
    paper.reference = Some(format!("arXiv:{id}"));
    paper.authors = entry
        .author
        .iter()
        .map(|author| to_single_line(&author.name))
        .collect();
    paper.published = entry.published;
    paper.url = Some(format!("https://arxiv.org/abs/{id}"));
    paper.summary = Some(to_single_line(&entry.summary));
    paper.other = serde_json::from_value(json!({
        "arxiv_id": base_id, "version": version, "id_with_version": id,
        "pdf_url": format!("https://arxiv.org/pdf/{id}"), "comment": entry.comment,
    }))?;
    let assets = vec![
        PaperAsset::Source(format!("{base}/e-print/{id}")),
        PaperAsset::Pdf(format!("{base}/pdf/{id}")),
    ];
    Ok((paper, PaperAssets(assets)))
}

/// Splits an `id` such as `2301.00001v2` into the unversioned id and the version.
fn split_version(id: &str) -> (&str, Option<u32>) {
    if let Some((base_id, version)) = id.rsplit_once('v')
        && let Ok(version) = version.parse()
    {
        return (base_id, Some(version));
    }
    (id, None)
}
