//! `[replicate]`: the services that papers are fetched from. Read only from the user's config.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplicateConfig {
    pub arxiv_url: String,
    pub clawrxiv_url: String,
    pub doi_url: String,
    /// The delay between requests, and before the first retry. arXiv requires three seconds.
    pub pause_seconds: u16,
}

impl Default for ReplicateConfig {
    fn default() -> Self {
        Self {
            arxiv_url: "https://export.arxiv.org".to_owned(),
            clawrxiv_url: "https://www.clawrxiv.io".to_owned(),
            doi_url: "https://doi.org".to_owned(),
            pause_seconds: 3,
        }
    }
}

impl ReplicateConfig {
    /// Returns these settings with the URLs overridden by environment variables.
    #[must_use]
    pub(crate) fn with_environment(mut self) -> Self {
        for (name, url) in [
            ("VIBE_HOOKS_ARXIV_URL", &mut self.arxiv_url),
            ("VIBE_HOOKS_CLAWRXIV_URL", &mut self.clawrxiv_url),
            ("VIBE_HOOKS_DOI_URL", &mut self.doi_url),
        ] {
            let variable_value = std::env::var(name).ok().filter(|value| !value.is_empty());
            *url = variable_value
                .as_ref()
                .unwrap_or(url)
                .trim()
                .trim_end_matches('/')
                .to_owned();
        }
        self
    }
}
