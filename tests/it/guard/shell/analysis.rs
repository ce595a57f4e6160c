//! Tests the shell analysis results that the other hooks use: arguments, directories, file content
//! and read-only detection.

use std::path::Path;

use vibe_hooks::claude::ShellDialect;
use vibe_hooks::guard::shell::{self, PathEffect, ShellAnalysis, ShellEnvironment, UNKNOWN};

use crate::support::Sandbox;

pub fn analyze_command(dialect: ShellDialect, command: &str, cwd: &Path) -> ShellAnalysis {
    let start = ShellEnvironment {
        cwd,
        user_home: None,
        get_variable: |_| None,
    };
    shell::analyze_command(dialect, command, start)
}

#[test]
fn expands_words_like_bash() {
    let sandbox = Sandbox::create_empty();
    ["a.rs", "b.rs", ".c.rs"]
        .iter()
        .for_each(|file| sandbox.write_file(file, ""));
    for (command, expected) in [
        (r#"x a\ b "c d" 'e f' "" g''h"#, "a b|c d|e f||gh"),
        (
            r#"x \$a "\$b" '$c' "\"" \\ "\n" "\\" \;"#,
            r#"$a|$b|$c|"|\|\n|\|;"#,
        ),
        ("x a\\\nb $'c\\td'", "ab|c\td"),
        (
            r#"x *.rs "*.rs" \*.rs *.go [ab].rs"#,
            "a.rs|b.rs|*.rs|*.rs|*.go|a.rs|b.rs",
        ),
        (
            "x {a,b{1,2}}c {} {08..10} '{a,b}'",
            "ac|b1c|b2c|{}|08|09|10|{a,b}",
        ),
        (
            r#"v='a b'; x $v "$v" pre"$v"post ${v}s"#,
            "a|b|a b|prea bpost|a|bs",
        ),
        (
            "v=a/b.tar.gz; x ${v%.*} ${v%%.*} ${v#*/} ${v/b/c} ${u:-d}",
            "a/b.tar|a/b|b.tar.gz|a/c.tar.gz|d",
        ),
        (r#"v=(a "b c"); v+=(d); x "${v[@]}" ${v[2]}"#, "a|b c|d|d"),
        (
            r#"x "$(echo "a \"b\"" c\ d)" `echo e` $unset/f $((1+1))"#,
            r#"a "b" c d|e|?/f|?"#,
        ),
        (r#"x "`echo a b`" "$(printf '%s\n' 'c\d')""#, r"a b|c\d"),
        (r#"f() { x "$2" "$@"; }; f a 'b c'"#, "b c|a|b c"),
        ("x ~ ~/a '~' of=~/b", "/home/me|/home/me/a|~|of=/home/me/b"),
        (
            "v=1; x \"$(cat <<E\n$v \\$v \"q\" \\`\nE\n)\"",
            "1 $v \"q\" `",
        ),
        ("x 결제 \"é$(echo ü)\"", "결제|éü"),
    ] {
        let start = ShellEnvironment {
            cwd: &sandbox.root,
            user_home: Some(Path::new("/home/me")),
            get_variable: |_| None,
        };
        let calls = shell::analyze_command(ShellDialect::Bash, command, start).invocations;
        let call = calls
            .iter()
            .find(|call| call.program == "x")
            .expect(command);
        assert_eq!(
            call.args.join("|").replace(UNKNOWN, "?"),
            expected,
            "{command}"
        );
    }
}

#[test]
fn detects_git_invocation_and_directory_in_any_syntax() {
    let sandbox = Sandbox::create_empty();
    for (command, directory) in [
        ("git push origin", ""),
        ("cd a && /usr/bin/git -c x.y=z --no-pager push origin", "a"),
        (
            "make && A=1 timeout 5 env -u B command git -C a -C b push origin",
            "a/b",
        ),
        ("bash -lc \"(cd a; git 'push' origin 2>&1) | tail\"", "a"),
        (
            "for remote in origin; do git --git-dir=a/.git push $remote; done",
            "a",
        ),
        ("if make; then eval 'git push origin'; fi", ""),
        ("out=$(echo origin | xargs git push)", ""),
        ("git push origin\nif then (", ""),
    ] {
        let calls = analyze_command(ShellDialect::Bash, command, &sandbox.root).invocations;
        let git = calls
            .iter()
            .find_map(|call| call.parse_git_call())
            .expect(command);
        assert_eq!(
            (git.subcommand, git.args),
            ("push", &["origin".to_owned()][..]),
            "{command}"
        );
        assert_eq!(
            git.directory,
            Some(sandbox.resolve_path(directory)),
            "{command}"
        );
    }
}

#[test]
fn classifies_only_provably_non_writing_commands_as_read_only() {
    let sandbox = Sandbox::create_empty();
    let is_read_only =
        |command: &&str| analyze_command(ShellDialect::Bash, command, &sandbox.root).is_read_only;
    let read_only_commands = [
        "",
        "ls -la",
        "cd src && cat *.rs | wc -l > /dev/null 2>&1",
        "git status --short && git diff HEAD~1 | head -50",
        "sed -n '1,20p' a",
        "find . -name '*.rs' -exec grep -n a {} +",
        "find . | xargs wc -l",
        "awk '{ print $1 }' a",
        "for f in a b; do echo \"$(wc -l < $f)\"; done",
        "rg -n a || true",
        "sh -c 'git branch -a'",
    ];
    let other_commands = [
        "make",
        "./ls",
        "scripts/cat a",
        "$tool a",
        "ls > $out",
        "ls $(make)",
        "echo $(( $(make) ))",
        "cat <(make)",
        "echo ${a:+$(make)}",
        "[[ -n $(make) ]]",
        "cat <<E\n$(make)\nE",
        "PATH=. ls",
        "sed -n 'e make' a",
        "sed 's/a/b/w c' a",
        "awk '{ system(\"make\") }'",
        "find . -fprint a",
        "find . -exec make \\;",
        "sort -o a",
        "git branch new",
        "git stash",
        "git -c core.pager=make log",
        "rg --pre make a",
        "source env.sh",
        "ls() { make; }; ls",
        "ls; if then (",
        "touch .",
        "[ -f missing ] && make",
        "for f in *.none; do make; done",
        "while read f; do make; done < /dev/null",
        "find . -exec cat {} + -delete",
        "sed $flags a",
        "sed -n p $files",
        "sort $flags a",
        "find . $action",
        "git diff $flags",
    ];
    let mismatches: Vec<_> = read_only_commands
        .iter()
        .filter(|command| !is_read_only(command))
        .chain(
            other_commands
                .iter()
                .filter(|command| is_read_only(command)),
        )
        .collect();
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn computes_resulting_content_when_statically_determinable() {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("f", "one\ntwo\nthree\n");
    for (command, expected) in [
        ("v=1; cat > f <<E\n$v\nE", Some("1\n")),
        ("cat > f <<'E'\n$v \\n\nE", Some("$v \\n\n")),
        ("echo a > f; printf '%s-' b c >> f", Some("a\nb-c-")),
        (
            "{ head -1 f; echo x; tail -n +3 f; } > t; mv t f",
            Some("one\nx\nthree\n"),
        ),
        (r"sed -i 's/\(t\)w/[\1&]/; 1d' f", Some("[ttw]o\nthree\n")),
        (
            r"sed -Ei -e '/two/,$s/(e+|o)$/<\1>/' f",
            Some("one\ntw<o>\nthr<ee>\n"),
        ),
        ("sed -i '2!d' f", Some("two\n")),
        (
            "sed -i -e '1i top' -e '$a\\\nend' -e '2c mid' f",
            Some("top\none\nmid\nthree\nend\n"),
        ),
        ("sed -i '0,/t/s//T/' f", Some("one\nTwo\nthree\n")),
        ("sed -n 's/^t//p' f > t; cp t f", Some("wo\nhree\n")),
        ("make > f", None),
        ("echo $(date) > f", None),
        ("sed -i 'y/a/b/' f", None),
        ("make && echo a > f || echo b > f", None),
        ("if make; then echo a > f; else echo b > f; fi", None),
    ] {
        let analysis = analyze_command(ShellDialect::Bash, command, &sandbox.root);
        let change = analysis
            .changes
            .iter()
            .find(|change| change.path == sandbox.resolve_path("f"));
        let PathEffect::Write(content) = &change.expect(command).effect else {
            panic!("{command} does not write");
        };
        assert_eq!(content.get_exact_text(), expected, "{command}");
    }
}

#[test]
fn lists_directories_accessed_by_command() {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("other/Cargo.toml", "");
    sandbox.write_file("other/generate.sh", "");
    let list_directories = |command| {
        let analysis = analyze_command(ShellDialect::Bash, command, &sandbox.root);
        analysis.list_directories(&sandbox.root)
    };
    for command in [
        "make -C other",
        "make -Cother",
        "git -C other pull",
        "npm --prefix other run build",
        "cargo build --manifest-path=other/Cargo.toml",
        "(cd other; make)",
        "env -C other make",
        "./other/generate.sh",
        "sh other/generate.sh",
    ] {
        assert_eq!(
            list_directories(command),
            [sandbox.resolve_path("other")],
            "{command}"
        );
    }
    assert!(list_directories("git merge origin/main && make other").is_empty());
}

#[test]
fn detects_a_process_that_outlives_the_command() {
    let sandbox = Sandbox::create_empty();
    for (command, expected) in [
        ("nohup ./server &", true),
        ("(./server > log 2>&1 &)", true),
        ("setsid ./server", true),
        ("./server & disown; wait", true),
        ("make a & make b & wait", false),
        ("nohup make && make test 2>&1", false),
    ] {
        let analysis = analyze_command(ShellDialect::Bash, command, &sandbox.root);
        assert_eq!(analysis.leaves_process_running, expected, "{command}");
    }
}
