//! The Markdown below the front matter: an introduction, then sections under `##` headings.
//!
//! Setting one part leaves the others unchanged. A part whose text contains such headings is
//! enclosed in two marker comments, which separate it from the hand-written sections that follow.

use std::ops::Range;

const BEGIN_MARKER: &str = "<!-- vibe-hooks: begin -->";
const END_MARKER: &str = "<!-- vibe-hooks: end -->";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RecordBody(pub(super) String);

impl RecordBody {
    /// Returns the complete text.
    pub(crate) fn as_str(&self) -> &str {
        self.0.trim_matches('\n')
    }

    /// Returns the text before the first section.
    pub(crate) fn get_intro(&self) -> &str {
        self.get_content(self.find_part_range(0))
    }

    /// Returns the text under the heading `name` (case-insensitive), or `""` if there is none.
    pub(crate) fn get_section(&self, name: &str) -> &str {
        let heading = self.find_heading(name);
        heading.map_or("", |heading| {
            self.get_content(self.find_part_range(heading.end))
        })
    }

    /// Returns every section that is not in `names`, with its heading.
    pub(crate) fn get_sections_except(&self, names: &[&str]) -> String {
        let mut rest = self.clone();
        for name in names {
            rest.set_section(name, "");
        }
        rest.0[rest.find_part_range(0).end..].trim().to_owned()
    }

    /// Returns the text of `section`, or of the introduction if `section` is `None`.
    pub(crate) fn get_part(&self, section: Option<&str>) -> &str {
        section.map_or_else(|| self.get_intro(), |name| self.get_section(name))
    }

    pub(crate) fn set_part(&mut self, section: Option<&str>, text: &str) {
        match section {
            Some(name) => self.set_section(name, text),
            None => self.set_intro(text),
        }
    }

    pub(crate) fn set_intro(&mut self, text: &str) {
        self.replace_range(self.find_part_range(0), &enclose_if_ambiguous(text));
    }

    /// Replaces the section `name` or appends it. An empty `text` removes the section.
    pub(crate) fn set_section(&mut self, name: &str, text: &str) {
        let range = match self.find_heading(name) {
            Some(heading) => heading.start..self.find_part_range(heading.end).end,
            None if text.trim().is_empty() => self.0.len()..self.0.len(),
            None => {
                self.close_code_block();
                self.0.len()..self.0.len()
            }
        };
        match text.trim() {
            "" => self.replace_range(range, ""),
            _ => self.replace_range(
                range,
                &format!("## {name}\n\n{}", enclose_if_ambiguous(text)),
            ),
        }
    }

    /// Merges the introduction and the sections, taking each from the side that changed it since
    /// `base`. If both sides did, `self` wins and the text of `other` goes into a separate section.
    pub(super) fn merge_with(&self, other: &Self, base: &Self) -> Self {
        const CONFLICT_SECTION: &str = "Other version";
        let mut conflicts = Vec::new();
        let mut select_side = |part: fn(&Self) -> String| match [self, other, base].map(part) {
            [ours, theirs, old] if theirs == old || theirs == ours => self,
            [ours, _, old] if ours == old => other,
            [_, theirs, _] => {
                conflicts.push(theirs);
                self
            }
        };
        let intro = select_side(|body| body.get_intro().to_owned()).get_intro();
        let mut merged = select_side(|body| body.get_sections_except(&[])).clone();
        if merged.get_intro() != intro {
            merged.set_intro(intro);
        }
        if !conflicts.is_empty() {
            conflicts.insert(0, merged.get_section(CONFLICT_SECTION).to_owned());
            merged.set_section(CONFLICT_SECTION, &conflicts.join("\n\n"));
        }
        merged
    }

    fn replace_range(&mut self, range: Range<usize>, text: &str) {
        let parts = [&self.0[..range.start], text, &self.0[range.end..]];
        let parts = parts.map(|part| part.trim_matches('\n'));
        let parts = parts.iter().filter(|part| !part.is_empty());
        self.0 = parts.map(|part| format!("\n{part}\n")).collect();
    }

    fn get_content(&self, part: Range<usize>) -> &str {
        let text = &self.0[part];
        let inner = text
            .trim()
            .strip_prefix(BEGIN_MARKER)
            .and_then(|rest| rest.strip_suffix(END_MARKER));
        inner.unwrap_or(text).trim_end().trim_start_matches('\n')
    }

    fn find_heading(&self, name: &str) -> Option<Range<usize>> {
        let mut offset = self.find_part_range(0).end;
        while let Some(line) = self.0[offset..].split_inclusive('\n').next() {
            let title = line.trim_matches(|c: char| c.is_whitespace() || c == '#' || c == ':');
            if title.eq_ignore_ascii_case(name) {
                return Some(offset..offset + line.len());
            }
            offset = self.find_part_range(offset + line.len()).end;
        }
        None
    }

    /// Returns the range from `start` to the next heading outside the marker comments.
    fn find_part_range(&self, start: usize) -> Range<usize> {
        let search_start = self.skip_marked_block(start);
        let next_heading = find_next_heading(&self.0[search_start..]);
        start..next_heading.map_or(self.0.len(), |offset| search_start + offset)
    }

    fn skip_marked_block(&self, start: usize) -> usize {
        let Some(inner) = self.0[start..].trim_start().strip_prefix(BEGIN_MARKER) else {
            return start;
        };
        // If the end marker was removed, the end marker of a later part must not match.
        let block = inner.split(BEGIN_MARKER).next().unwrap_or(inner);
        block.find(END_MARKER).map_or(start, |offset| {
            self.0.len() - inner.len() + offset + END_MARKER.len()
        })
    }

    /// Closes a trailing unclosed code block, which would otherwise include any appended text.
    fn close_code_block(&mut self) {
        let mut last = self.find_part_range(0);
        while let Some(heading) = self.0[last.end..].split_inclusive('\n').next() {
            last = self.find_part_range(last.end + heading.len());
        }
        let lines = self.0[self.skip_marked_block(last.start)..].lines();
        if let Some(fence) = lines.fold(None, track_code_fence) {
            self.0 = format!("{}\n{fence}\n", self.0.trim_end_matches('\n'));
        }
    }
}

/// Returns the offset of the first `##` heading outside a code block.
fn find_next_heading(text: &str) -> Option<usize> {
    let mut fence = None;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        if fence.is_none() && line.starts_with("## ") {
            return Some(offset);
        }
        fence = track_code_fence(fence, line);
        offset += line.len();
    }
    None
}

/// Returns the fence of the code block that is open after `line`. `open` is the fence before it.
fn track_code_fence<'a>(open: Option<&'a str>, line: &'a str) -> Option<&'a str> {
    let line = line.trim();
    let Some(fence_character) = line
        .chars()
        .next()
        .filter(|character| ['`', '~'].contains(character))
    else {
        return open;
    };
    let rest = line.trim_start_matches(fence_character);
    let fence = &line[..line.len() - rest.len()];
    match open {
        Some(open) => (!rest.is_empty() || !fence.starts_with(open)).then_some(open),
        None => {
            (fence.len() >= 3 && !(fence_character == '`' && rest.contains('`'))).then_some(fence)
        }
    }
}

/// Returns `text`, enclosed in marker comments if its end would otherwise be ambiguous.
fn enclose_if_ambiguous(text: &str) -> String {
    let text = text
        .replace("\r\n", "\n")
        .replace(BEGIN_MARKER, "")
        .replace(END_MARKER, "");
    let text = text.trim_end().trim_start_matches('\n');
    if find_next_heading(&format!("{text}\n## next")) == Some(text.len() + 1) {
        text.to_owned()
    } else {
        format!("{BEGIN_MARKER}\n{text}\n{END_MARKER}")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn preserves_hand_written_sections() {
        let mut body = RecordBody("Old\n\n## REPORT\nold\n\n## Mine\n```\n## Report\n```\n".into());
        body.set_intro("New");
        body.set_section("Report", "new");
        assert_eq!(
            body.as_str(),
            "New\n\n## Report\n\nnew\n\n## Mine\n```\n## Report\n```"
        );
    }

    #[test]
    fn finds_section_after_hand_written_code_block() {
        for (input, intro) in [
            ("```npm test```", "```npm test```"),
            ("````\n```\n## a\n````", "````\n```\n## a\n````"),
            ("~~~sh\nnever closed\n", "~~~sh\nnever closed\n~~~"),
            ("a\n## Mine\n```", "a"),
        ] {
            let mut body = RecordBody(input.into());
            body.set_section("Report", "first");
            body.set_section("Report", "second");
            assert_eq!(
                (body.get_intro(), body.get_section("Report")),
                (intro, "second")
            );
        }
    }

    #[test]
    fn ignores_begin_marker_without_end_marker() {
        let body = RecordBody(format!(
            "{BEGIN_MARKER}\na\n## Report\n{BEGIN_MARKER}\n## b\n{END_MARKER}\n"
        ));
        assert_eq!(body.get_section("Report"), "## b");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn round_trips_arbitrary_parts(
            texts in prop::array::uniform4("((## Report|## B|```|````|```a|한 a|)\n){0,4}")
        ) {
            let mut body = RecordBody("## Mine\nkept\n".into());
            for pair in texts.chunks(2) {
                body.set_intro(&pair[0]);
                body.set_section("Report", &pair[1]);
                prop_assert_eq!(body.get_intro(), pair[0].trim());
                prop_assert_eq!(body.get_section("report"), pair[1].trim());
                prop_assert_eq!(body.get_sections_except(&["Report"]), "## Mine\nkept");
            }
        }
    }
}
