//! `vibe-hooks search`

use anstream::println;
use anstyle::Style;
use anyhow::Result;

use crate::cli::input::build_keyword_parser;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::memory::search::{self, HitKind, SearchQuery};
use crate::util::text;

#[derive(clap::Args)]
pub(crate) struct SearchArgs {
    /// Words to look for; double quotes inside the query keep a phrase together
    #[arg(required = true)]
    query: Vec<String>,
    /// Only this kind (repeatable)
    #[arg(long, short, value_delimiter = ',', value_parser = build_keyword_parser::<HitKind>())]
    kind: Vec<HitKind>,
    /// How many hits to show
    #[arg(long, short = 'n', default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=i64::from(search::MAX_LIMIT)))]
    limit: u32,
    /// How many of the best hits to skip
    #[arg(long, default_value_t = 0)]
    offset: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_search(args: SearchArgs, context: &CommandContext) -> Result<CliOutcome> {
    let query = SearchQuery {
        query: args.query.join(" "),
        kinds: args.kind,
        offset: args.offset,
        limit: Some(args.limit),
    };
    let hits = output::print_warnings(search::search_project(&context.require_project()?, &query)?);
    output::print_result(args.json, &hits, |hits| {
        let bold = Style::new().bold();
        let dim = Style::new().dimmed();
        for hit in hits {
            println!(
                "{bold}{}{bold:#}  {}",
                text::to_single_line(&hit.locator),
                hit.title
            );
            if hit.snippet != hit.title {
                println!("    {}", hit.snippet);
            }
            println!("    {dim}{}{dim:#}", hit.reason);
        }
        if hits.is_empty() {
            println!("Nothing found.");
        }
    })?;
    Ok(CliOutcome::Success)
}
