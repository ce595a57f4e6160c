//! Truncates sections to a size limit. Each section first gets an equal share, so that no section
//! displaces the others, and the remainder goes to the sections in order. A truncated list states
//! how many items are omitted.

use std::fmt::Display;

use crate::util::text;

const MAX_LINE_LENGTH: usize = 600;
const MAX_ITEM_LENGTH: usize = 160;

/// A statement, optionally followed by a list.
pub(super) struct BriefingSection {
    heading: String,
    items: Vec<String>,
    /// The total number of items. `command` displays all of them.
    total_count: usize,
    command: &'static str,
}

impl BriefingSection {
    pub(crate) fn from_statement(statement: impl Display) -> Self {
        Self::from_list(statement, [], "")
    }

    pub(crate) fn from_list(
        heading: impl Display,
        items: impl IntoIterator<Item = String>,
        command: &'static str,
    ) -> Self {
        let format_line = |line: &str, limit| {
            text::truncate_with_ellipsis(&text::to_single_line(line), limit).into_owned()
        };
        let items: Vec<_> = items
            .into_iter()
            .map(|item| format!("- {}\n", format_line(&item, MAX_ITEM_LENGTH)))
            .collect();
        Self {
            heading: format_line(&heading.to_string(), MAX_LINE_LENGTH),
            total_count: items.len(),
            items,
            command,
        }
    }

    /// Declares that the items are only the first of `total_count`.
    pub(crate) fn with_total_count(self, total_count: usize) -> Self {
        Self {
            total_count,
            ..self
        }
    }

    pub(crate) fn into_nonempty(self) -> Option<Self> {
        (self.total_count > 0).then_some(self)
    }

    /// Renders as much of the section as fits in `max_length`.
    fn render_within(&self, max_length: usize) -> String {
        let format_omitted = |item_count: usize| match self.total_count - item_count {
            0 => String::new(),
            omitted_count => format!(
                "- ({omitted_count} more left out: `vibe-hooks {}`)\n",
                self.command
            ),
        };
        let mut text = format!("{}\n", self.heading);
        let full_length = get_utf16_length(&text)
            + self
                .items
                .iter()
                .map(|item| get_utf16_length(item))
                .sum::<usize>();
        let is_within_limit =
            full_length + get_utf16_length(&format_omitted(self.items.len())) <= max_length;
        let mut used_length = get_utf16_length(&text) + get_utf16_length(&format_omitted(0));
        let included_items = self.items.iter().take_while(|item| {
            used_length += get_utf16_length(item);
            is_within_limit || used_length <= max_length
        });
        let included_count = included_items.inspect(|item| text.push_str(item)).count();
        text += &format_omitted(included_count);
        if get_utf16_length(&text) > max_length {
            text = truncate_text(&text, max_length);
        }
        text
    }
}

pub(super) fn render_sections(sections: &[BriefingSection], limit: usize) -> String {
    let share = limit / sections.len().max(1);
    let mut texts: Vec<_> = sections
        .iter()
        .map(|section| section.render_within(share))
        .collect();
    let mut spare_length = limit
        - texts
            .iter()
            .map(|text| get_utf16_length(text))
            .sum::<usize>();
    for (section, text) in sections.iter().zip(&mut texts) {
        let max_length = get_utf16_length(text) + spare_length;
        *text = section.render_within(max_length);
        spare_length = max_length - get_utf16_length(text);
    }
    texts.concat().trim_end().to_owned()
}

fn get_utf16_length(text: &str) -> usize {
    text.encode_utf16().count()
}

fn truncate_text(text: &str, max_length: usize) -> String {
    let mut used_length = get_utf16_length("…\n");
    let prefix = text.chars().take_while(|character| {
        used_length += character.len_utf16();
        used_length <= max_length
    });
    prefix.chain("…\n".chars()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn lists_or_counts_every_item_within_limit(
            lists in prop::collection::vec((0..60_usize, 1..200_usize), 1..10),
        ) {
            let create_section = |(count, length): &(usize, usize)| {
                BriefingSection::from_list("Head:", vec!["🔒".repeat(*length); *count], "x")
            };
            let text = render_sections(&lists.iter().map(create_section).collect::<Vec<_>>(), 1500);
            prop_assert!(get_utf16_length(&text) <= 1500);
            let count_items = |line: &str| match line.strip_prefix("- (") {
                Some(rest) => rest.split(' ').next().unwrap().parse().unwrap(),
                None => usize::from(line.starts_with("- ")),
            };
            let total: usize = lists.iter().map(|list| list.0).sum();
            prop_assert_eq!(text.lines().map(count_items).sum::<usize>(), total);
        }
    }
}
