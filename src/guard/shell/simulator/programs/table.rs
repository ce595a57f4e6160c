//! The behavior of each known program. To support a new program, add a line here; most need no
//! handler. The `options` module describes the format of option lists.

use super::ProgramBehavior::{
    Custom, Device, Download, EditsManifest, Filter, ReadOnly, Runner, Wrapper, WritesOutput,
};
use super::formatters::Formatter;
use super::{
    ProgramBehavior, archives, builtins, copy, editors, files, find, git, grep, interpreters,
    patch, sed, text, wrappers,
};

const JAVASCRIPT_EXTENSIONS: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte",
];
const WEB_EXTENSIONS: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "json", "css", "scss",
    "less", "html", "md", "yml", "yaml",
];
const PYTHON_EXTENSIONS: &[&str] = &["py", "pyi", "ipynb"];

/// Returns the behavior of `name`, which is a program, or a program and its subcommand.
pub(super) fn find_behavior(name: &str) -> Option<ProgramBehavior> {
    find_builtin_or_reader(name)
        .or_else(|| find_file_utility(name))
        .or_else(|| find_launcher(name))
        .or_else(|| find_python_formatter(name))
        .or_else(|| find_other_formatter(name))
        .or_else(|| find_other_writer(name))
}

fn find_builtin_or_reader(name: &str) -> Option<ProgramBehavior> {
    Some(match name {
        // Shell builtins.
        "cd" | "chdir" | "pushd" | "popd" => Custom(builtins::simulate_cd),
        "true" | ":" | "false" => Custom(builtins::simulate_constant_status),
        "break" | "continue" | "return" | "exit" => Custom(builtins::simulate_jump),
        "wait" => Custom(builtins::simulate_wait),
        "test" | "[" => Custom(builtins::simulate_test),
        "read" | "mapfile" | "readarray" => Custom(builtins::simulate_read),
        "set" | "shift" | "unset" => Custom(builtins::simulate_set),
        "eval" | "trap" => Custom(interpreters::simulate_eval),
        "source" | "." => Custom(interpreters::simulate_source),

        // Programs that cannot write a file, whatever their arguments.
        "wc" | "diff" | "cmp" | "comm" | "stat" | "du" | "df" | "nl" | "od" | "hexdump"
        | "strings" | "column" | "fold" | "paste" | "join" | "rev" | "tac" | "expand" | "cut"
        | "tr" | "jq" | "md5" | "md5sum" | "shasum" | "sha1sum" | "sha256sum" | "sha512sum"
        | "cksum" | "zcat" | "date" | "sleep" | "whoami" | "id" | "uname" | "uptime" | "nproc"
        | "free" | "ps" | "pgrep" | "lsof" | "printenv" | "type" | "expr" | "seq" | "shopt"
        | "umask" | "dirs" | "jobs" | "readlink" | "yes" | "clear" => ReadOnly,

        // Programs whose output may name files or become a file's content.
        "echo" => Custom(text::simulate_echo),
        "printf" => Custom(text::simulate_printf),
        "cat" => Custom(text::simulate_cat),
        "tee" => Custom(text::simulate_tee),
        "head" | "tail" => Custom(text::simulate_head_or_tail),
        "sort" | "uniq" => Custom(text::simulate_sort_or_uniq),
        "ls" => Custom(text::simulate_ls),
        "pwd" | "basename" | "dirname" | "realpath" | "which" => {
            Custom(text::simulate_path_utility)
        }
        "grep" | "egrep" | "fgrep" | "rg" => Custom(grep::simulate_grep),
        "find" => Custom(find::simulate_find),
        "tree" | "base64" | "shuf" | "iconv" => Filter(&["-o", "--output"]),

        _ => return None,
    })
}

fn find_file_utility(name: &str) -> Option<ProgramBehavior> {
    Some(match name {
        // Files and directories.
        "rm" | "unlink" | "trash" | "trash-put" | "rimraf" => Custom(files::simulate_rm),
        "rmdir" => Custom(files::simulate_rmdir),
        "mkdir" => Custom(files::simulate_mkdir),
        "mktemp" => Custom(files::simulate_mktemp),
        "touch" | "mkfifo" => Custom(files::simulate_touch),
        "chmod" | "chown" | "chgrp" => Custom(files::simulate_chmod),
        "truncate" | "shred" | "sponge" | "fallocate" => Custom(files::simulate_overwrite),
        "dd" => Custom(files::simulate_dd),
        "split" | "csplit" => Custom(files::simulate_split),
        "cp" | "mv" | "ln" | "install" | "scp" | "ditto" => Custom(copy::simulate_copy),
        "rsync" => Custom(copy::simulate_rsync),
        "rename" => Custom(copy::simulate_rename),

        // Editors, patches, archives and version control.
        "sed" => Custom(sed::simulate_sed),
        "awk" | "gawk" | "mawk" | "nawk" => Custom(editors::simulate_awk),
        "ed" | "ex" | "vi" | "vim" | "nvim" => Custom(editors::simulate_line_editor),
        "sd" => Custom(editors::simulate_sd),
        "sqlite3" => Custom(editors::simulate_sqlite),
        "patch" => Custom(patch::simulate_patch),
        "tar" | "bsdtar" => Custom(archives::simulate_tar),
        "zip" => Custom(archives::simulate_zip),
        "unzip" => Custom(archives::simulate_unzip),
        "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" | "zstd" | "unzstd" => {
            Custom(archives::simulate_compressor)
        }
        "git" => Custom(git::simulate_git),

        _ => return None,
    })
}

fn find_python_formatter(name: &str) -> Option<ProgramBehavior> {
    Some(match name {
        "isort" => create_formatter(
            &[],
            &["-c", "--check", "--check-only", "-d", "--stdout", "--diff"],
            &["-l", "--skip", "--profile"],
            PYTHON_EXTENSIONS,
        ),
        "black" | "pyupgrade" | "ruff format" => create_formatter(
            &[],
            &["--check", "--diff"],
            &[
                "-l",
                "--line-length",
                "-t",
                "--target-version",
                "--config",
                "--exclude",
                "--extend-exclude",
                "--stdin-filename",
            ],
            PYTHON_EXTENSIONS,
        ),
        "ruff" | "ruff check" => create_formatter(
            &["--fix", "--fix-only", "--add-noqa"],
            &["--diff", "--no-fix"],
            &[
                "--select",
                "--ignore",
                "--config",
                "--exclude",
                "--extend-exclude",
                "--stdin-filename",
            ],
            PYTHON_EXTENSIONS,
        ),
        "autopep8" | "yapf" | "autoflake" | "docformatter" => create_formatter(
            &["-i", "--in-place"],
            &["--check"],
            &["--exclude", "--style"],
            PYTHON_EXTENSIONS,
        ),
        _ => return None,
    })
}

fn find_other_formatter(name: &str) -> Option<ProgramBehavior> {
    Some(match name {
        "prettier" => create_formatter(
            &["-w", "--write"],
            &[],
            &["--config", "--ignore-path", "--parser"],
            WEB_EXTENSIONS,
        ),
        "biome" => create_formatter(
            &["--write", "--fix", "--apply"],
            &[],
            &["--config-path"],
            WEB_EXTENSIONS,
        ),
        "deno fmt" | "dprint fmt" => {
            create_formatter(&[], &["--check"], &["-c", "--config"], WEB_EXTENSIONS)
        }
        "eslint" | "standard" | "oxlint" => create_formatter(
            &["--fix"],
            &[],
            &["-c", "--config", "--ext", "--ignore-pattern"],
            JAVASCRIPT_EXTENSIONS,
        ),
        "stylelint" | "markdownlint" => create_formatter(
            &["--fix"],
            &[],
            &["-c", "--config"],
            &["css", "scss", "less", "md"],
        ),
        "rustfmt" => create_formatter(
            &[],
            &["--check", "--emit"],
            &["--edition", "--config", "--config-path"],
            &["rs"],
        ),
        "gofmt" | "goimports" | "gofumpt" => {
            create_formatter(&["-w"], &[], &["-r", "-local"], &["go"])
        }
        "shfmt" => create_formatter(&["-w", "--write"], &[], &["-i", "-ln"], &["sh", "bash"]),
        "clang-format" => create_formatter(
            &["-i"],
            &["-n", "--dry-run"],
            &["-style"],
            &["c", "h", "cc", "cpp", "hpp"],
        ),
        "rubocop" => create_formatter(
            &["-a", "-A", "-x", "--autocorrect", "--autocorrect-all"],
            &[],
            &["-c"],
            &["rb"],
        ),
        "terraform fmt" => create_formatter(&[], &["-check", "-write=false"], &[], &["tf"]),
        "sqlfluff fix" | "sqlfluff format" => {
            create_formatter(&[], &["--check"], &["-d", "--dialect"], &["sql"])
        }
        "yamlfmt" => create_formatter(&[], &["-dry", "-lint"], &["-conf"], &["yml", "yaml"]),
        "mdformat" => create_formatter(&[], &["--check"], &["--wrap"], &["md"]),
        "yq" => create_formatter(
            &["-i", "--inplace", "--in-place"],
            &[],
            &["--from-file"],
            &[],
        ),
        "dos2unix" | "unix2dos" => create_formatter(&[], &["-i", "--info", "-n", "-O"], &[], &[]),

        _ => return None,
    })
}

fn find_other_writer(name: &str) -> Option<ProgramBehavior> {
    Some(match name {
        // Package managers, with the manifest in which they record a dependency.
        "cargo add" | "cargo remove" | "cargo rm" => EditsManifest("Cargo.toml"),
        "npm install" | "npm i" | "npm add" | "npm uninstall" | "npm remove" | "npm rm"
        | "yarn add" | "yarn remove" | "pnpm add" | "pnpm remove" | "bun add" | "bun remove" => {
            EditsManifest("package.json")
        }
        "uv add" | "uv remove" | "poetry add" | "poetry remove" => EditsManifest("pyproject.toml"),
        "bundle add" | "bundle remove" => EditsManifest("Gemfile"),
        "go get" => EditsManifest("go.mod"),

        // Programs that write to the file that an option names.
        "cc" | "gcc" | "g++" | "clang" | "clang++" | "rustc" | "go build" | "pandoc" | "gpg" => {
            WritesOutput(&["-o", "--output"])
        }
        "pg_dump" => WritesOutput(&["-f", "--file"]),
        "openssl" => WritesOutput(&["-out", "-keyout"]),
        "ssh-keygen" => Custom(files::simulate_ssh_keygen),
        "curl" | "wget" | "fetch" => Download,

        // Programs that write to the devices in their arguments, unless one of these options is
        // present.
        "mkfs" | "mke2fs" | "mkswap" | "blkdiscard" => Device(&["-n"]),
        "fdisk" | "sfdisk" | "sgdisk" | "gdisk" | "parted" => {
            Device(&["-l", "--list", "-p", "-d", "print"])
        }
        "wipefs" => Custom(files::simulate_wipefs),
        "diskutil" => Device(&["list", "info"]),

        _ => return None,
    })
}

fn find_launcher(name: &str) -> Option<ProgramBehavior> {
    Some(match name {
        // Programs that start another program: options with a value, and the operand count before
        // the command.
        "builtin" | "nohup" | "setsid" | "busybox" | "chronic" | "unbuffer" | "caffeinate"
        | "noglob" => Wrapper(&[], 0),
        "exec" => Wrapper(&["-a"], 0),
        "nice" | "ionice" => Wrapper(&["-n", "--adjustment", "-c"], 0),
        "stdbuf" => Wrapper(&["-i", "-o", "-e"], 0),
        "timeout" => Wrapper(&["-s", "--signal", "-k", "--kill-after"], 1),
        "taskset" => Wrapper(&[], 1),
        "time" | "strace" => Runner(&["-f", "--format", "-o", "--output", "-e"]),
        "npx" | "bunx" | "pnpx" | "npm exec" | "pnpm exec" | "pnpm dlx" | "yarn dlx"
        | "yarn exec" | "yarn" | "pnpm" | "bundle exec" => Runner(&["-p", "--package"]),
        "uvx" | "uv run" | "poetry run" | "pipenv run" | "pipx run" | "pdm run" | "hatch run" => {
            Runner(&[
                "--with", "--from", "--python", "-p", "--group", "--extra", "--spec",
            ])
        }
        "command" => Custom(wrappers::simulate_command),
        "env" => Custom(wrappers::simulate_env),
        "sudo" | "doas" | "pkexec" | "run0" | "su" | "sudoedit" => Custom(wrappers::simulate_sudo),
        "xargs" => Custom(wrappers::simulate_xargs),
        "flock" | "watch" => Custom(wrappers::simulate_flock_or_watch),
        "cargo run" => Custom(wrappers::simulate_cargo_run),

        // Interpreters.
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "fish" => {
            Custom(interpreters::simulate_shell)
        }
        "pwsh" | "powershell" => Custom(interpreters::simulate_powershell),
        "python" | "py" | "pypy" => Custom(interpreters::simulate_python),
        "node" | "nodejs" | "bun" | "tsx" | "php" => Custom(interpreters::simulate_node),
        "perl" | "ruby" => Custom(interpreters::simulate_perl),

        _ => return None,
    })
}

fn create_formatter(
    write_options: &'static [&'static str],
    check_options: &'static [&'static str],
    value_options: &'static [&'static str],
    extensions: &'static [&'static str],
) -> ProgramBehavior {
    ProgramBehavior::Formatter(Formatter {
        write_options,
        check_options,
        value_options,
        extensions,
    })
}
