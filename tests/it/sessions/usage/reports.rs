//! Tests grouping by day, date ranges and output formats.

use super::*;

/// Creates a transcript that spans New York's daylight saving transition on 8 March 2026, at 07:00
/// UTC.
fn create_usage_around_dst_transition() -> Sandbox {
    let sandbox = Sandbox::create_empty();
    let build_line_at = |time: &str, output_tokens| {
        with_field(
            build_output_response(time, output_tokens),
            "timestamp",
            format!("2026-{time}:00Z"),
        )
    };
    let lines = [
        build_line_at("02-28T23:30", 1),
        build_line_at("03-08T04:30", 20),
        build_line_at("03-09T04:30", 300),
    ];
    append_lines(&sandbox, SESSION_ID, lines);
    sandbox
}

#[test]
fn applies_time_zone_to_days_and_ranges() {
    let sandbox = create_usage_around_dst_transition();
    for (args, expected) in [
        ("", "2026-02-28=1 2026-03-08=20 2026-03-09=300"),
        (
            "--timezone america/new_york",
            "2026-02-28=1 2026-03-07=20 2026-03-09=300",
        ),
        (
            "--timezone -05:00",
            "2026-02-28=1 2026-03-07=20 2026-03-08=300",
        ),
        ("--by month", "2026-02=1 2026-03=320"),
        ("--by Month --timezone Asia/Seoul", "2026-03=321"),
        ("--since 2026-03-08 --until 20260308", "2026-03-08=20"),
        (
            "--since 2026-03-08 --timezone America/New_York",
            "2026-03-09=300",
        ),
        ("--until 2026-02 --by model", "claude-opus-4-6=1"),
        ("--project /nowhere", ""),
    ] {
        assert_eq!(format_output_tokens(&sandbox, args), expected, "{args}");
    }
    set_user_config(&sandbox, "usage.timezone = 'Asia/Seoul'");
    assert_eq!(format_output_tokens(&sandbox, "--by month"), "2026-03=321");
}

#[test]
fn explains_invalid_arguments() {
    let sandbox = Sandbox::create_empty();
    for (args, code, hint) in [
        ("--timezone Mars/Olympus", 2, "Europe/Berlin"),
        ("--since 03/02/2026", 2, "year first"),
        ("--since 2026-03 --until 2026-02", 1, "after its end"),
    ] {
        let run = sandbox.run_cli(["usage"].into_iter().chain(args.split(' ')));
        assert!(
            run.exit_code == Some(code) && run.stderr.contains(hint),
            "{run:?}"
        );
    }
}

#[test]
fn reports_null_cost_without_usage() {
    let sandbox = Sandbox::create_empty();
    assert_eq!(
        sandbox.run_cli(["usage"]).expect_success(),
        "No usage found.\n"
    );
    assert_eq!(
        get_usage_report(&sandbox, "")["totals"]["cost_usd"],
        Value::Null
    );
}

#[test]
fn renders_table_with_bars_within_terminal_width() {
    let sandbox = create_usage_around_dst_transition();
    let render_table = |grouping: &str, columns: usize| {
        let mut command = sandbox.build_product_command("vibe-hooks");
        command.env("COLUMNS", columns.to_string());
        ProcessOutput::run_command(command.args(["usage", "--by", grouping]))
            .expect_success()
            .to_owned()
    };
    assert_eq!(
        render_table("day", 70),
        "\
Day         Input  Output  Cache write  Cache read    Cost
2026-02-28      0       1            0           0  <$0.01  ▏
2026-03-08      0      20            0           0  <$0.01  ▊
2026-03-09      0     300            0           0   $0.01  ██████████
Total           0     321            0           0   $0.01
"
    );
    let long_model_name = format!("{}\u{1b}[2J", "결제 모듈 ".repeat(20));
    append_lines(
        &sandbox,
        SESSION_ID,
        [build_response(
            "x",
            &long_model_name,
            json!({"input_tokens": 123_456_789}),
        )],
    );
    for columns in [40, 60, 80, 200] {
        let text = render_table("model", columns);
        let lines: Vec<_> = text.lines().take_while(|line| !line.is_empty()).collect();
        assert_eq!(lines.len(), 4, "{text}");
        assert!(
            lines.iter().all(|line| line.chars().count() <= columns),
            "{text}"
        );
        assert!(
            text.contains("unknown") && !text.contains('\u{1b}'),
            "{text}"
        );
    }
}

#[test]
fn escapes_formulas_in_csv_cells() {
    let sandbox = Sandbox::create_empty();
    let formula = build_response("x", "=SUM(1,2)", json!({"input_tokens": 5}));
    append_lines(
        &sandbox,
        SESSION_ID,
        [build_output_response("m", 1000), formula],
    );
    assert_eq!(
        sandbox
            .run_cli(["usage", "--csv", "--by", "model"])
            .expect_success(),
        "key,input_tokens,output_tokens,cache_creation_input_tokens,cache_read_input_tokens,\
         cost_usd,unpriced_tokens,cost_source\n\
         claude-opus-4-6,0,1000,0,0,0.025,0,table\n\
         \"'=SUM(1,2)\",5,0,0,0,,5,\n"
    );
}
