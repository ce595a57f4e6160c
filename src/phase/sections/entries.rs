//! Converts parsed lines into the phase's entries, with their exceptions.

use anyhow::{Result, ensure};

use super::SectionParser;

use crate::phase::exception::may_overlap;
use crate::phase::line::ParsedLine;
use crate::phase::member::ListMember;
use crate::phase::tokens::{self, Token};
use crate::phase::{
    self, LockEffect, LockEntry, LockTarget, MAX_ALTERNATIVES, MAX_ENTRIES, MAX_EXCEPTIONS,
    MAX_TOTAL_ALTERNATIVES, Phase, vocabulary as words,
};
use crate::util::text;

impl SectionParser {
    pub(super) fn add_entries(&mut self, parsed: ParsedLine, line: usize, effect: LockEffect) {
        let first_entry = if parsed.locked.is_empty() {
            self.get_exception_start()
        } else {
            self.phase.entries.len()
        };
        for member in parsed.locked {
            let member = self.resolve_member_path(member);
            if member.target.is_none() && words::is_none(&member.text.to_lowercase()) {
                continue;
            }
            if member.is_catch_all && member.exceptions.is_empty() {
                self.catch_all_indexes.push(self.phase.entries.len());
            }
            self.exception_count += member.exceptions.len();
            self.phase.entries.push(LockEntry {
                text: member.text,
                line,
                effect: if member.is_partial {
                    LockEffect::Ask
                } else {
                    effect
                },
                targets: member.target.into_iter().collect(),
                exceptions: member.exceptions,
                is_existing_only: member.is_existing_only,
            });
        }
        self.add_exceptions(&parsed.allowed, first_entry);
        self.allowed.extend(parsed.allowed);
        for member in parsed.only_allowed {
            self.only_allowed_line.get_or_insert(line);
            self.only_allowed.push(self.resolve_member_path(member));
        }
    }

    /// Adds the line of `tokens` as an entry without a target, unless it says "none".
    pub(super) fn add_unenforced_entry(
        &mut self,
        tokens: &[Token],
        line: usize,
        effect: LockEffect,
    ) {
        let tokens = tokens::flatten_parentheticals(tokens);
        let first = tokens
            .iter()
            .find(|token| token.kind != tokens::TokenKind::Separator);
        if let Some(first) = first
            && !first.is_word_matching(words::is_none)
        {
            let member = ListMember {
                text: tokens::format_source_text(first.source()),
                ..ListMember::default()
            };
            let parsed = ParsedLine {
                locked: vec![member],
                ..ParsedLine::default()
            };
            self.add_entries(parsed, line, effect);
        }
    }

    pub(super) fn add_exceptions(&mut self, exceptions: &[LockTarget], first_entry: usize) {
        self.exception_count += exceptions.len() * (self.phase.entries.len() - first_entry);
        if self.exception_count > MAX_EXCEPTIONS {
            return;
        }
        for entry in &mut self.phase.entries[first_entry..] {
            let applies = |exception: &&LockTarget| {
                entry
                    .targets
                    .iter()
                    .any(|target| may_overlap(target, exception))
            };
            entry
                .exceptions
                .extend(exceptions.iter().filter(applies).cloned());
        }
    }

    /// Returns the index of the first entry of the innermost open section that has any.
    pub(super) fn get_exception_start(&self) -> usize {
        let count = self.phase.entries.len();
        let first_entries = self
            .open_sections
            .iter()
            .skip_while(|section| !section.topic.is_lock())
            .map(|section| section.first_entry)
            .filter(|first| *first < count);
        first_entries.last().unwrap_or(count)
    }

    pub(super) fn resolve_member_path(&self, mut member: ListMember) -> ListMember {
        if let Some(LockTarget::Path(path)) = &mut member.target {
            let full_path = self.prefix_section_directory(path);
            member.text = member.text.replacen(path.as_str(), &full_path, 1);
            *path = full_path;
        }
        member
    }

    pub(super) fn prefix_section_directory(&self, path: &str) -> String {
        match self
            .open_sections
            .last()
            .and_then(|section| section.directory.as_ref())
        {
            Some(directory) if !path.starts_with(&format!("{directory}/")) => {
                format!("{directory}/{path}")
            }
            _ => path.to_owned(),
        }
    }

    pub(super) fn check_limits(&self) -> Result<()> {
        ensure!(
            self.phase.entries.len() + self.only_allowed.len() <= MAX_ENTRIES,
            "the phase file has more than {MAX_ENTRIES} entries"
        );
        ensure!(
            self.exception_count <= MAX_EXCEPTIONS,
            "the entries have more than {MAX_EXCEPTIONS} exceptions in all"
        );
        Ok(())
    }

    pub(super) fn into_phase(mut self) -> Result<Phase> {
        let allowlist: Vec<_> = self
            .only_allowed
            .iter()
            .filter_map(|member| member.target.clone())
            .collect();
        self.allowed.extend(allowlist.iter().cloned());
        self.exception_count += self.allowed.len() * self.catch_all_indexes.len();
        self.check_limits()?;
        self.resolve_catch_all_entries();
        if let Some(line) = self.only_allowed_line {
            self.add_allowlist_entries(allowlist, line);
        }
        check_brace_limits(&self.phase.entries)?;
        Ok(self.phase)
    }

    /// Exempts the allowed targets from each "everything else" entry. If nothing is allowed, such
    /// an entry is not enforced.
    fn resolve_catch_all_entries(&mut self) {
        for &index in &self.catch_all_indexes {
            let entry = &mut self.phase.entries[index];
            entry.exceptions.extend(self.allowed.iter().cloned());
            if entry.exceptions.is_empty() {
                entry.targets.clear();
            }
        }
    }

    /// Adds an entry that locks everything except `allowlist`, and one for the exceptions of each
    /// member of the `Only touch` list.
    fn add_allowlist_entries(&mut self, allowlist: Vec<LockTarget>, line: usize) {
        let create_entry = |text: &str, targets, exceptions| LockEntry {
            text: format!("Only touch: {text}"),
            line,
            effect: LockEffect::Deny,
            targets,
            exceptions,
            is_existing_only: false,
        };
        let names: Vec<_> = self
            .only_allowed
            .iter()
            .map(|member| &member.text)
            .collect();
        let targets = if allowlist.is_empty() || allowlist.contains(&LockTarget::Everything) {
            Vec::new()
        } else {
            vec![LockTarget::Everything]
        };
        let entries = &mut self.phase.entries;
        entries.push(create_entry(
            &text::format_list(&names, 12),
            targets,
            allowlist,
        ));
        for member in self.only_allowed.drain(..) {
            if !member.exceptions.is_empty() {
                entries.push(create_entry(&member.text, member.exceptions, Vec::new()));
            }
        }
        entries.sort_by_key(|entry| entry.line);
    }
}

fn check_brace_limits(entries: &[LockEntry]) -> Result<()> {
    let targets = entries
        .iter()
        .flat_map(|entry| entry.targets.iter().chain(&entry.exceptions));
    let mut total_count = 0;
    for target in targets {
        if let LockTarget::Path(glob) = target
            && glob.contains('{')
        {
            let count = phase::expand_alternatives(glob).len();
            total_count += count;
            ensure!(
                count > 0 && total_count <= MAX_TOTAL_ALTERNATIVES,
                "the brace sets stand for more than {MAX_ALTERNATIVES} paths in one glob, or \
                 {MAX_TOTAL_ALTERNATIVES} in all"
            );
        }
    }
    Ok(())
}
