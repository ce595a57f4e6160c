//! Queries the paper services for a paper's metadata and file locations.

mod arxiv;
mod clawrxiv;
mod doi;
pub(super) mod page;

use std::cell::Cell;
use std::fs::File;
use std::io::Read;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::assets::{PaperAsset, PaperAssets};
use super::{Paper, PaperReference};
use crate::project::config::replicate::ReplicateConfig;
use crate::util::http::{Backoff, DownloadProgress, DownloadRequest, HttpClient};
use crate::util::{files, paths, text};

const MAX_METADATA_BYTES: u64 = 16 << 20;
const MAX_FILE_BYTES: u64 = 512 << 20;
const MIN_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(300);

pub(crate) struct PaperServices<'a> {
    settings: ReplicateConfig,
    client: HttpClient,
    last_request: Cell<Option<Instant>>,
    on_event: &'a dyn Fn(DownloadEvent),
}

pub(crate) enum DownloadEvent<'a> {
    /// A request starts. Contains the description of what is requested.
    Started(&'a str),
    Progressed(DownloadProgress<'a>),
    Ended,
}

impl<'a> PaperServices<'a> {
    pub(crate) fn new(settings: ReplicateConfig, on_event: &'a dyn Fn(DownloadEvent)) -> Self {
        Self {
            settings,
            client: HttpClient::new(),
            last_request: Cell::new(None),
            on_event,
        }
    }

    pub(super) fn look_up_paper(&self, reference: &PaperReference) -> Result<(Paper, PaperAssets)> {
        let to_string = |to_string: Option<&std::ffi::OsStr>| {
            to_string.unwrap_or_default().to_string_lossy().into_owned()
        };
        match reference {
            PaperReference::Arxiv(id) => {
                arxiv::look_up_paper(self, id).with_context(|| format!("cannot look up arXiv:{id}"))
            }
            PaperReference::Clawrxiv(id) => clawrxiv::look_up_paper(self, id)
                .with_context(|| format!("cannot look up clawrxiv:{id}")),
            PaperReference::Doi(doi) => {
                doi::look_up_paper(self, doi).with_context(|| format!("cannot look up doi:{doi}"))
            }
            PaperReference::Url(url) => page::look_up_paper(self, url),
            PaperReference::File(path) => {
                let file =
                    File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
                let mut paper = Paper::new("file", &to_string(path.file_stem()));
                paper.fingerprint = files::read_bytes(path, MAX_FILE_BYTES)?.map(text::hash_to_hex);
                Ok((paper, PaperAssets(vec![PaperAsset::File(file)])))
            }
            PaperReference::Directory(path) => {
                let path = paths::resolve_path(path);
                Ok((
                    Paper::new("folder", &to_string(path.file_name())),
                    PaperAssets(Vec::new()),
                ))
            }
        }
    }

    pub(super) fn download_file(&self, description: &str, url: &str) -> Result<File> {
        self.download_throttled(description, url, "*/*", MAX_FILE_BYTES)
    }

    fn fetch_metadata(&self, url: &str, accept: &str) -> Result<String> {
        let mut bytes = Vec::new();
        self.download_throttled("the metadata", url, accept, MAX_METADATA_BYTES)?
            .read_to_end(&mut bytes)?;
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    /// Downloads `url`, keeping the configured pause between any two requests, also within a batch.
    fn download_throttled(
        &self,
        description: &str,
        url: &str,
        accept: &str,
        max_bytes: u64,
    ) -> Result<File> {
        let pause = Duration::from_secs(self.settings.pause_seconds.into());
        (self.on_event)(DownloadEvent::Started(description));
        if let Some(last) = self.last_request.get() {
            thread::sleep(pause.saturating_sub(last.elapsed()));
        }
        let backoff = Backoff {
            initial_delay: pause.max(MIN_BACKOFF),
            max_delay: MAX_BACKOFF,
        };
        let download = DownloadRequest {
            url,
            accept,
            max_bytes,
            backoff,
        };
        let file = self.client.download_file(&download, &|progress| {
            (self.on_event)(DownloadEvent::Progressed(progress))
        });
        self.last_request.set(Some(Instant::now()));
        (self.on_event)(DownloadEvent::Ended);
        file
    }
}
