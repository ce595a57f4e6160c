//! The file effects of the calls in inline code.

use super::{CallReceiver, InlineInterpreter, PossibleValues, create_unknown_value};
use crate::guard::shell::overlay;
use crate::guard::shell::simulator::programs::{join_path, start_from_words};

/// Node's functions that are recognized by name, whichever variable refers to their module.
const NODE_FUNCTIONS: &[&str] = &["writeFile", "appendFile", "copyFile", "createWriteStream"];

/// A call whose arguments have been evaluated.
struct InlineCall<'a> {
    name: &'a str,
    /// Empty unless the receiver is a module.
    module: &'a str,
    is_method: bool,
    /// The object of a method, followed by the positional arguments.
    values: Vec<&'a PossibleValues>,
    /// Every argument with its keyword, which may be empty.
    args: &'a [(&'a str, PossibleValues)],
}

impl<'a> InlineCall<'a> {
    fn new(
        receiver: &'a CallReceiver,
        name: &'a str,
        args: &'a [(&'a str, PossibleValues)],
    ) -> Self {
        let name = name.trim_suffix("Sync");
        let mut call = Self {
            name,
            module: "",
            is_method: false,
            values: Vec::new(),
            args,
        };
        match receiver {
            CallReceiver::Object(object) if !NODE_FUNCTIONS.contains(&name) => {
                call.is_method = true;
                call.values.push(object);
            }
            CallReceiver::Module(module) => call.module = module,
            _ => {}
        }
        let positional = args.iter().filter(|(keyword, _)| keyword.is_empty());
        call.values.extend(positional.map(|(_, value)| value));
        call
    }

    fn get_keyword_argument(&self, name: &str) -> Option<&'a PossibleValues> {
        let argument = self.args.iter().find(|(keyword, _)| *keyword == name);
        argument.map(|(_, value)| value)
    }

    /// Returns the shell program, with its options, that has the same effect on files as the call.
    fn find_equivalent_program(&self) -> Option<&'static [&'static str]> {
        let Self {
            module, is_method, ..
        } = *self;
        Some(match self.name {
            "input" | "FileInput" if self.get_keyword_argument("inplace").is_some() => {
                &["truncate"]
            }
            "write_text" | "write_bytes" if is_method => &["truncate"],
            "writeFile" | "appendFile" | "createWriteStream" | "writeTextFile"
            | "file_put_contents" => &["truncate"],
            "write" if matches!(module, "File" | "IO" | "Bun") => &["truncate"],
            "truncate" if !module.is_empty() => &["truncate"],
            "unlink" | "rmtree" => &["rm", "-rf"],
            "rmdir" => &["rmdir"],
            "remove" | "delete" | "rm" | "rm_f" | "rm_r" | "rm_rf" if !is_method => &["rm", "-rf"],
            "touch" => &["touch"],
            "mkdir" | "makedirs" | "mkdir_p" => &["mkdir"],
            "chmod" => &["chmod", "?"],
            "chdir" => &["cd"],
            "rename" | "renames" => &["mv", "-T"],
            // With two arguments, `replace` is the string method.
            "replace" if self.values.len() == 2 && (is_method || module == "os") => &["mv", "-T"],
            "move" | "mv" if !is_method => &["mv"],
            "copy" | "copy2" | "copyfile" | "copyFile" if !is_method => &["cp"],
            "copytree" | "cp" | "cp_r" if !is_method => &["cp", "-rT"],
            "symlink" | "link" if !is_method => &["ln", "-s"],
            _ => return None,
        })
    }
}

impl InlineInterpreter<'_, '_> {
    /// Simulates the file effects of a call, and returns its value if that is a path.
    pub(super) fn evaluate_call(
        &mut self,
        receiver: CallReceiver,
        name: &str,
        args: &[(&str, PossibleValues)],
    ) -> PossibleValues {
        let call = InlineCall::new(&receiver, name, args);
        let Some((&first, others)) = call.values.split_first() else {
            return match call.name {
                "Path" | "cwd" | "getcwd" => vec![".".to_owned()],
                _ => create_unknown_value(),
            };
        };
        match call.name {
            "join" if call.is_method => {}
            "Path" | "PurePath" | "joinpath" | "resolve" | "abspath" | "realpath" | "absolute"
            | "str" | "sorted" | "list" | "join" => {
                return others.iter().fold(first.clone(), |path, part| {
                    self.combine_values(&path, part, true)
                });
            }
            "expanduser" => {
                return first
                    .iter()
                    .map(|path| self.shell.expand_home(path))
                    .collect();
            }
            "glob" | "rglob" | "iterdir" => return self.evaluate_glob(call.name, &call.values),
            "open" | "fopen" => self.simulate_open(&call.values, call.get_keyword_argument("mode")),
            "exec" if self.language == "python" => {}
            "system" | "popen" | "exec" | "shell_exec" | "run" | "call" | "check_call"
            | "check_output" | "Popen" | "spawn" | "execFile"
                if !call.is_method =>
            {
                self.simulate_subprocess(&call.values, call.get_keyword_argument("cwd"));
            }
            _ => self.run_equivalent_program(&call),
        }
        create_unknown_value()
    }

    /// Runs the shell program that is equivalent to `call` once for each possible first argument.
    fn run_equivalent_program(&mut self, call: &InlineCall) {
        let Some(program) = call.find_equivalent_program() else {
            return;
        };
        let destination = match call.values.get(1) {
            Some(value) if matches!(program[0], "mv" | "cp" | "ln") => value.first(),
            _ => None,
        };
        for path in call.values[0] {
            let mut words = program.to_vec();
            words.extend(["--", path.as_str()]);
            words.extend(destination.map(String::as_str));
            start_from_words(self.shell, &words);
        }
    }

    fn simulate_open(&mut self, values: &[&PossibleValues], mode: Option<&PossibleValues>) {
        let get_first_text = |value: &PossibleValues| value.first().cloned().unwrap_or_default();
        let paths = match values {
            [_, mode, path, ..]
                if self.language == "perl" && get_first_text(mode).contains('>') =>
            {
                path
            }
            [_, mode_and_path]
                if self.language == "perl" && get_first_text(mode_and_path).starts_with('>') =>
            {
                return self
                    .shell
                    .overwrite_file(get_first_text(mode_and_path).trim_start_matches(['>', ' ']));
            }
            [path, rest @ ..] => {
                let mode = mode
                    .or(rest.first().copied())
                    .map(get_first_text)
                    .unwrap_or_default();
                if mode.len() > 3 || !mode.contains(['w', 'a', 'x', '+']) {
                    return;
                }
                path
            }
            [] => return,
        };
        for path in *paths {
            self.shell.overwrite_file(path);
        }
    }

    fn simulate_subprocess(
        &mut self,
        values: &[&PossibleValues],
        directory: Option<&PossibleValues>,
    ) {
        let words: Vec<_> = values
            .iter()
            .copied()
            .flatten()
            .map(String::as_str)
            .collect();
        self.shell.run_in_subshell(|shell| {
            for directory in directory.into_iter().flatten() {
                shell.change_directory(directory);
            }
            if values[0].len() == 1 && words[0].contains(' ') {
                shell.run_script_text(words[0])
            } else {
                start_from_words(shell, &words)
            }
        });
    }

    fn evaluate_glob(&mut self, name: &str, values: &[&PossibleValues]) -> PossibleValues {
        let texts: Vec<_> = values.iter().filter_map(|value| value.first()).collect();
        let pattern = match (name, &texts[..]) {
            ("iterdir", [directory]) => join_path(directory, "*"),
            ("rglob", [directory, names]) => join_path(directory, &format!("**/{names}")),
            (_, [directory, names]) => join_path(directory, names),
            (_, [pattern]) => (*pattern).clone(),
            _ => return create_unknown_value(),
        };
        let Some((directory, names)) = pattern.split_once("**/") else {
            return self.shell.expand_glob(&pattern);
        };
        let directory = if directory.is_empty() { "." } else { directory };
        let outcome = start_from_words(
            self.shell,
            &["find", directory, "-name", overlay::get_file_name(names)],
        );
        outcome
            .output
            .to_word()
            .lines()
            .map(str::to_owned)
            .collect()
    }
}
