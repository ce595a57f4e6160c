//! A getopt-style argument parser that only needs to know which options take a value.
//!
//! Options are named with their dashes, as in `&["-t", "--target-directory"]`. In `value_options`,
//! `-i?` takes a value only if the value is attached, as in `-i.bak`.

use std::borrow::Cow;

#[derive(Default)]
pub(crate) struct ParsedOptions<'a> {
    options: Vec<(Cow<'a, str>, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// The number of operands before `--`.
    pub separator_index: Option<usize>,
}

impl<'a> ParsedOptions<'a> {
    /// Parses `args`. Options may appear anywhere before `--`, as GNU programs allow.
    pub(crate) fn parse(args: &'a [String], value_options: &[&str]) -> Self {
        let mut parsed = Self::default();
        let mut rest = args;
        loop {
            rest = parsed.take_options(rest, value_options);
            match rest {
                [operand, others @ ..] if parsed.separator_index.is_none() => {
                    parsed.operands.push(operand);
                    rest = others;
                }
                _ => break,
            }
        }
        parsed.operands.extend(rest.iter().map(String::as_str));
        parsed
    }

    /// Parses the options before the first operand, and returns them with the remaining arguments.
    pub(crate) fn parse_leading(
        args: &'a [String],
        value_options: &[&str],
    ) -> (Self, &'a [String]) {
        let mut parsed = Self::default();
        let rest = parsed.take_options(args, value_options);
        (parsed, rest)
    }

    pub(crate) fn has_any(&self, names: &[&str]) -> bool {
        self.iter_occurrences(names).next().is_some()
    }

    pub(crate) fn count_occurrences(&self, names: &[&str]) -> usize {
        self.iter_occurrences(names).count()
    }

    /// Returns the last value of the options `names`.
    pub(crate) fn get_value(&self, names: &[&str]) -> Option<&'a str> {
        self.iter_occurrences(names).flatten().last()
    }

    pub(crate) fn get_values(&self, names: &[&str]) -> Vec<&'a str> {
        self.iter_occurrences(names).flatten().collect()
    }

    /// Returns `true` if every parsed option is in `names`.
    pub(crate) fn has_only(&self, names: &[&str]) -> bool {
        self.count_occurrences(names) == self.options.len()
    }

    /// Yields the value, if any, of each occurrence of the options `names`.
    fn iter_occurrences(&self, names: &[&str]) -> impl Iterator<Item = Option<&'a str>> {
        self.options
            .iter()
            .filter(move |(name, _)| names.contains(&&**name))
            .map(|(_, value)| *value)
    }

    fn take_options(&mut self, mut args: &'a [String], value_options: &[&str]) -> &'a [String] {
        while let [arg, rest @ ..] = args
            && arg.starts_with('-')
            && arg != "-"
        {
            args = rest;
            if arg == "--" {
                self.separator_index = Some(self.operands.len());
                break;
            }
            let mut take_next_argument = || args.split_off_first().map(String::as_str);
            if value_options.contains(&arg.as_str()) {
                self.options.push((arg.into(), take_next_argument()));
            } else if arg.starts_with("--") {
                let split = arg.split_once('=');
                let (name, value) =
                    split.map_or((&**arg, None), |(name, value)| (name, Some(value)));
                self.options.push((name.into(), value));
            } else {
                self.take_short_options(&arg[1..], value_options, take_next_argument);
            }
        }
        args
    }

    fn take_short_options(
        &mut self,
        letters: &'a str,
        value_options: &[&str],
        take_next_argument: impl FnOnce() -> Option<&'a str>,
    ) {
        /// No program has more short options. The rest of a longer word is ignored.
        const MAX_LETTERS: usize = 32;
        for (offset, letter) in letters.char_indices().take(MAX_LETTERS) {
            let name = String::from_iter(['-', letter]);
            let attached_value =
                Some(&letters[offset + letter.len_utf8()..]).filter(|value| !value.is_empty());
            if value_options.contains(&name.as_str()) {
                return self
                    .options
                    .push((name.into(), attached_value.or_else(take_next_argument)));
            }
            if value_options
                .iter()
                .any(|option| option.strip_suffix('?') == Some(&name))
            {
                return self.options.push((name.into(), attached_value));
            }
            self.options.push((name.into(), None));
        }
    }
}
