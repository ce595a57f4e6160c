//! Saves the paper's files in a directory that is never committed. No existing file is overwritten.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::assets::{PaperAsset, PaperAssets};
use super::services::page::HtmlHead;
use super::unpack::{self, FileFormat};
use super::{FetchReport, PaperServices};
use crate::util::{files, text};

/// The directory for the paper and its authors' code.
pub(crate) const TARGET_DIRECTORY: &str = "replication_target";
const PDF_FILE: &str = "paper.pdf";
const PAPER_EXTENSIONS: [&str; 7] = [".pdf", ".ps", ".epub", ".tar", ".tar.gz", ".tgz", ".zip"];

impl PaperAssets {
    pub(crate) fn save_all(self, root: &Path, services: &PaperServices) -> Result<FetchReport> {
        let target = root.join(TARGET_DIRECTORY);
        let ignore = target.join(".gitignore");
        ensure!(
            !target.is_symlink() && !ignore.is_symlink(),
            "{} is or holds a link, which could lead out of the project; remove the link",
            target.display()
        );
        // This applies even if the project has its own .gitignore.
        if !ignore.exists() {
            files::write_atomic(&ignore, b"*\n")?;
        }
        let mut fetched = FetchReport::default();
        let mut has_paper = self.0.is_empty();
        for asset in self.0 {
            match asset.save_into(&target, services, &mut fetched) {
                Ok(()) => has_paper = true,
                Err(error) => fetched
                    .warnings
                    .push(text::to_single_line(&format!("{error:#}"))),
            }
        }
        if !has_paper {
            fetched.failure = Some(std::mem::take(&mut fetched.warnings).join("; "));
        }
        Ok(fetched)
    }
}

impl PaperAsset {
    fn save_into(
        self,
        target: &Path,
        services: &PaperServices,
        fetched: &mut FetchReport,
    ) -> Result<()> {
        let exists = |name| target.join(name).symlink_metadata().is_ok();
        match self {
            Self::Source(_) if exists(unpack::SOURCE_DIRECTORY) => Ok(()),
            Self::Pdf(_) | Self::PublisherPage(_) if exists(PDF_FILE) => Ok(()),
            Self::Text(name, _) if exists(name) => Ok(()),
            Self::Source(url) => {
                let file = services.download_file("the source", &url);
                file.and_then(|file| unpack::save_download(file, target, fetched))
                    .context("the source is missing")
            }
            Self::Pdf(url) => {
                let mut save = || {
                    let mut file = services.download_file("the PDF", &url)?;
                    ensure!(
                        FileFormat::from_file(&mut file)? == FileFormat::Pdf,
                        "the response is no PDF, as happens behind a paywall"
                    );
                    unpack::save_download(file, target, fetched)
                };
                save().context("the PDF is missing")
            }
            Self::PublisherPage(url) => {
                let mut page = services
                    .download_file("the publisher's page", &url)
                    .context("the publisher's page is missing")?;
                let pdf = HtmlHead::from_file(&mut page)?.find_pdf_url();
                unpack::save_download(page, target, fetched)?;
                let failure =
                    pdf.and_then(|url| Self::Pdf(url).save_into(target, services, fetched).err());
                if !exists(PDF_FILE) {
                    let cause = failure
                        .map_or("no PDF is offered".to_owned(), |error| format!("{error:#}"));
                    fetched.warnings.push(format!(
                        "only the publisher's page was saved ({cause}); put the paper into \
                         {TARGET_DIRECTORY}/"
                    ));
                }
                Ok(())
            }
            Self::File(file) => unpack::save_download(file, target, fetched),
            Self::Text(name, text) => {
                fetched.saved.push(name.to_owned());
                files::write_atomic(&target.join(name), text.as_bytes())
            }
        }
    }
}

/// Returns the names of the papers and archives that the user has put directly in `root`.
pub(super) fn list_supplied_papers(root: &Path) -> Vec<String> {
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names = Vec::from_iter(names.filter(|name| {
        PAPER_EXTENSIONS
            .iter()
            .any(|extension| name.to_lowercase().ends_with(extension))
    }));
    names.sort();
    names
}
