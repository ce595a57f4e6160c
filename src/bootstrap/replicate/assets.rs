//! The files of a paper that a lookup has found, before they are saved.

use std::fs::File;

pub(super) const RECIPE_FILE: &str = "recipe.md";

pub(super) struct PaperAssets(pub Vec<PaperAsset>);

pub(super) enum PaperAsset {
    /// The URL of an archive of LaTeX, or of whatever else the authors submitted.
    Source(String),
    Pdf(String),
    /// The URL of a publisher's page, for when there is no PDF.
    PublisherPage(String),
    File(File),
    Text(&'static str, String),
}
