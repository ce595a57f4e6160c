//! The page as one file that embeds a snapshot instead of using a server.
//!
//! A browser loads no module from `file://`, so each asset becomes a `data:` URL. Such a module has
//! no base directory, so the modules import each other by name, through an import map.

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::assets::{Assets, INDEX_PAGE, get_media_type};
use crate::board::api::snapshot::BoardSnapshot;

/// Distinguishes an exported page from any other file.
pub(crate) const SNAPSHOT_TAG: &str = r#"<script type="application/json" id="snapshot">"#;

#[derive(Serialize)]
struct ImportMap {
    /// The `data:` URL of each module, by name.
    imports: Map<String, Value>,
}

pub(crate) fn build_standalone_page(snapshot: &BoardSnapshot) -> Result<String> {
    let mut page = read_asset_text(INDEX_PAGE)?;
    let mut imports = Map::new();
    for name in Assets::iter().filter(|name| name != INDEX_PAGE) {
        let mut content = Assets::get(&name)
            .with_context(|| format!("this build lacks {name}"))?
            .data;
        let is_module = name.ends_with(".js");
        if is_module {
            content = read_asset_text(&name)?
                .replace(r#" "./"#, r#" "board/"#)
                .into_bytes()
                .into();
        }
        let url = format!(
            "data:{};base64,{}",
            get_media_type(&name),
            STANDARD.encode(content)
        );
        page = page.replace(&format!(r#""assets/{name}""#), &format!(r#""{url}""#));
        if is_module {
            imports.insert(format!("board/{name}"), url.into());
        }
    }
    let map = to_script_json(&ImportMap { imports })?;
    let policy = format!(
        "default-src 'none'; script-src data: 'sha256-{}'; style-src data:; img-src data:; \
         base-uri 'none'; form-action 'none'",
        STANDARD.encode(Sha256::digest(&map))
    );
    let (top, rest) = page.split_at(page.find("<title>").context("the page has no title")?);
    let data = to_script_json(snapshot)?;
    Ok(format!(
        r#"{top}<meta http-equiv="Content-Security-Policy" content="{policy}" />
    <meta name="referrer" content="no-referrer" />
    {SNAPSHOT_TAG}{data}</script>
    <script type="importmap">{map}</script>
    {rest}"#
    ))
}

fn read_asset_text(name: &str) -> Result<String> {
    let file = Assets::get(name).with_context(|| format!("this build lacks {name}"))?;
    Ok(String::from_utf8(file.data.into_owned())?)
}

/// Serializes `value` as JSON that cannot close the enclosing `<script>` element.
fn to_script_json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?.replace('<', r"\u003c"))
}
