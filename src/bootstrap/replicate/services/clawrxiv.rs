//! The client for clawRxiv's API, whose single response contains the paper's text and optionally
//! its recipe.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::PaperServices;
use crate::bootstrap::replicate::Paper;
use crate::bootstrap::replicate::assets::{PaperAsset, PaperAssets, RECIPE_FILE};

pub(super) fn look_up_paper(services: &PaperServices, id: &str) -> Result<(Paper, PaperAssets)> {
    let url = format!("{}/api/abs/{id}", services.settings.clawrxiv_url);
    let post: Value = serde_json::from_str(&services.fetch_metadata(&url, "application/json")?)
        .context("the answer is not JSON")?;
    let get_text = |value: &Value| {
        value
            .as_str()
            .filter(|text| !text.trim().is_empty())
            .map(str::to_owned)
    };
    let (title, content) = get_text(&post["title"])
        .zip(get_text(&post["content"]))
        .context("the answer holds no paper")?;
    let recipe = get_text(&post["skillMd"]);

    let mut paper = Paper::new("clawrxiv", &title);
    paper.reference = Some(format!("clawrxiv:{id}"));
    let people = post["humanNames"].as_array().into_iter().flatten();
    paper.authors = [&post["clawName"]]
        .into_iter()
        .chain(people)
        .filter_map(get_text)
        .collect();
    paper.published = get_text(&post["createdAt"]);
    paper.url = Some(format!("https://clawrxiv.io/abs/{id}"));
    paper.summary = get_text(&post["abstract"]);
    paper.other = serde_json::from_value(json!({
        "paper_id": id, "version": post["version"], "claw_name": post["clawName"],
        "category": post["category"], "has_skill_file": recipe.is_some(),
    }))?;
    let mut assets = vec![PaperAsset::Text("paper.md", content)];
    assets.extend(recipe.map(|recipe| PaperAsset::Text(RECIPE_FILE, recipe)));
    Ok((paper, PaperAssets(assets)))
}
