//! Tests token costs and the source of each cost.

use super::*;

const UNLISTED_MODEL: &str = "claude-opus-9";
const MILLION: u64 = 1_000_000;

/// Returns the cost, the cost source and the unpriced token count of `lines`, with `config` as the
/// user config.
fn compute_cost(config: &str, lines: impl IntoIterator<Item = Value>) -> Value {
    let sandbox = Sandbox::create_empty();
    set_user_config(&sandbox, config);
    append_lines(&sandbox, SESSION_ID, lines);
    let totals = &get_usage_report(&sandbox, "")["totals"];
    json!([
        totals["cost_usd"],
        totals["cost_source"],
        totals["unpriced_tokens"]
    ])
}

fn build_reported_cost(model: &str, output_tokens: u64, usd: f64) -> Value {
    json!({"type": "cost-state", "modelUsage": {model: {"outputTokens": output_tokens, "costUSD": usd}}})
}

fn build_unlisted_response(id: &str, output_tokens: u64) -> Value {
    build_response(id, UNLISTED_MODEL, json!({"output_tokens": output_tokens}))
}

#[test]
fn applies_list_prices_for_tiers_fast_mode_region_search_and_advisors() {
    let input = json!({"input_tokens": MILLION});
    let input_with = |key, value: Value| with_field(input.clone(), key, value);
    let tiers =
        json!({"ephemeral_5m_input_tokens": MILLION, "ephemeral_1h_input_tokens": 2 * MILLION});
    let advisor_usage = json!({"type": "advisor_message", "model": OPUS, "output_tokens": MILLION});
    let iterations = json!([{"type": "message", "input_tokens": MILLION}, advisor_usage]);
    for (model, usage, usd) in [
        (OPUS, input_with("output_tokens", json!(MILLION)), 30.0),
        (OPUS, json!({"cache_read_input_tokens": MILLION}), 0.5),
        (OPUS, json!({"cache_creation_input_tokens": MILLION}), 6.25),
        (
            OPUS,
            json!({"cache_creation_input_tokens": 3 * MILLION, "cache_creation": tiers}),
            26.25,
        ),
        ("claude-opus-4-8", input_with("speed", json!("fast")), 10.0),
        (OPUS, input_with("inference_geo", json!("us")), 5.5),
        (
            "claude-opus-4-5",
            input_with("inference_geo", json!("us")),
            5.0,
        ),
        (
            OPUS,
            input_with("server_tool_use", json!({"web_search_requests": 3})),
            5.03,
        ),
        (
            "claude-haiku-4-5",
            input_with("iterations", iterations),
            26.0,
        ),
        (
            "eu.anthropic.claude-sonnet-4-5-20250929-v1:0",
            input.clone(),
            3.3,
        ),
    ] {
        let actual = compute_cost("", [build_response("m", model, usage.clone())]);
        assert_eq!(actual, json!([usd, "table", 0]), "{model} {usage}");
    }
}

#[test]
fn prices_unlisted_model_by_user_rate_then_reported_cost() {
    let rate = "[usage.rates.claude-opus-9]\ninput = 4\noutput = 20.0";
    let [first, second] = ["a", "b"].map(|id| build_unlisted_response(id, MILLION));
    let lines_with_cost = [
        first.clone(),
        build_reported_cost("claude-opus-9[1m]", MILLION, 7.0),
    ];
    let estimated_cost = with_field(
        build_reported_cost(UNLISTED_MODEL, MILLION, 7.0),
        "hasUnknownModelCost",
        true,
    );
    for (config, lines, expected) in [
        ("", vec![first.clone()], json!([null, null, MILLION])),
        (
            "",
            vec![first.clone(), estimated_cost],
            json!([null, null, MILLION]),
        ),
        (
            "",
            vec![
                first.clone(),
                build_reported_cost(UNLISTED_MODEL, MILLION, 0.0),
            ],
            json!([null, null, MILLION]),
        ),
        ("", lines_with_cost.to_vec(), json!([7.0, "client", 0])),
        (rate, lines_with_cost.to_vec(), json!([20.0, "user", 0])),
        // The session was resumed, and the client has not yet reported the cost of the second run.
        (
            "",
            [&lines_with_cost[..], &[second]].concat(),
            json!([7.0, "client", MILLION]),
        ),
        // The reported cost also includes calls that appear in no transcript.
        (
            "",
            vec![
                first.clone(),
                build_reported_cost(UNLISTED_MODEL, 2 * MILLION, 8.0),
            ],
            json!([4.0, "client", 0]),
        ),
        (
            rate,
            vec![first, build_output_response("c", MILLION)],
            json!([45.0, "mixed", 0]),
        ),
    ] {
        assert_eq!(
            compute_cost(config, lines.clone()),
            expected,
            "{config} {lines:?}"
        );
    }
}

#[test]
fn distributes_reported_cost_across_days_by_weight() {
    let sandbox = Sandbox::create_empty();
    let with_day = |line, day| with_field(line, "timestamp", format!("2026-03-0{day}T12:00:00Z"));
    let lines = [
        with_day(build_unlisted_response("a", 100), 1),
        with_day(build_unlisted_response("b", 300), 2),
        build_reported_cost(UNLISTED_MODEL, 400, 8.0),
    ];
    append_lines(&sandbox, SESSION_ID, lines);
    let costs = get_report_rows(&sandbox, "")
        .into_iter()
        .map(|(_, row)| row["cost_usd"].clone());
    assert_eq!(costs.collect::<Vec<_>>(), [2.0, 6.0]);
}

#[test]
fn rejects_invalid_rate_and_names_its_key() {
    let sandbox = Sandbox::create_empty();
    set_user_config(&sandbox, "[usage.rates.local]\ninput = -1\noutput = 1");
    let run = sandbox.run_cli(["usage"]);
    assert!(
        run.expect_failure().contains("usage.rates.local"),
        "{run:?}"
    );
}

#[test]
fn applies_input_output_and_cache_read_prices_of_every_listed_model() {
    for (models, expected) in [
        ("fable-5-2 mythos-5-2", [8.0, 40.0, 0.20]),
        ("fable-5-1 mythos-5-1", [10.0, 50.0, 0.25]),
        ("fable-5 mythos-5", [10.0, 50.0, 1.0]),
        ("opus-5-6 opus-5-5", [4.0, 20.0, 0.20]),
        (
            "opus-5 opus-4-8 opus-4-7 opus-4-6 opus-4-5",
            [5.0, 25.0, 0.50],
        ),
        ("opus-4-1 opus-4", [15.0, 75.0, 1.50]),
        ("sonnet-5-6 sonnet-5-5", [2.0, 10.0, 0.10]),
        ("sonnet-5", [2.0, 10.0, 0.20]),
        (
            "sonnet-4-6 sonnet-4-5 sonnet-4 3-7-sonnet 3-5-sonnet",
            [3.0, 15.0, 0.30],
        ),
        ("haiku-5-5", [0.10, 0.50, 0.01]),
        ("haiku-4-5", [1.0, 5.0, 0.10]),
        ("3-5-haiku", [0.80, 4.0, 0.08]),
    ] {
        let sandbox = Sandbox::create_empty();
        let kinds = ["input_tokens", "output_tokens", "cache_read_input_tokens"];
        for model in models.split(' ') {
            for (kind, price) in kinds.into_iter().zip(expected) {
                let session = format!("{model}-{kind}-{}", (price * 100.0_f64).round());
                let line =
                    build_response(&session, &format!("claude-{model}"), json!({kind: 10_000}));
                append_lines(&sandbox, &session, [line]);
            }
        }
        let rows = get_report_rows(&sandbox, "--by session");
        assert_eq!(rows.len(), 3 * models.split(' ').count());
        for (session, row) in rows {
            let cents_per_million = row["cost_usd"].as_f64().map(|usd| (usd * 10_000.0).round());
            let expected_cents = session.rsplit('-').next().unwrap().parse().ok();
            assert_eq!(cents_per_million, expected_cents, "{session}");
        }
    }
}

#[test]
fn applies_higher_tier_to_all_tokens_of_long_prompt() {
    let build_usage = |input: u64| {
        json!({
            "input_tokens": input, "cache_read_input_tokens": 50_000,
            "cache_creation_input_tokens": 40_000, "output_tokens": 10_000,
        })
    };
    for (model, input, usd) in [
        ("claude-haiku-5-5", 10_000, 0.0115),
        ("claude-haiku-5-5", 10_001, 0.0575005),
        ("claude-sonnet-4-20250514", 110_000, 0.645),
        ("claude-sonnet-4-20250514", 120_000, 1.275),
    ] {
        let lines = [build_response("m", model, build_usage(input))];
        assert_eq!(
            compute_cost("", lines),
            json!([usd, "table", 0]),
            "{model} {input}"
        );
    }
}

#[test]
fn applies_speed_and_region_multipliers_only_to_supporting_models() {
    for (model, speed, geo, usd) in [
        ("claude-opus-5-6", "fast", "us", 8.8),
        ("claude-fable-5-2", "fast", "", 16.0),
        ("claude-fable-5-1", "fast", "", 10.0),
        ("us.anthropic.claude-opus-5-6", "standard", "", 4.4),
        ("us.anthropic.claude-opus-5-6", "standard", "us", 4.4),
        ("global.anthropic.claude-opus-5-6", "standard", "", 4.0),
        (
            "us.anthropic.claude-opus-4-1-20250805-v1:0",
            "standard",
            "",
            15.0,
        ),
    ] {
        let usage = json!({"input_tokens": MILLION, "speed": speed, "inference_geo": geo});
        assert_eq!(
            compute_cost("", [build_response("m", model, usage)]),
            json!([usd, "table", 0]),
            "{model}"
        );
    }
}

#[test]
fn applies_model_cache_read_ratio_to_user_rate() {
    let config = "usage.rates.claude-opus-5-6 = {input = 2, output = 10}";
    let line = build_response(
        "m",
        "claude-opus-5-6",
        json!({"cache_read_input_tokens": MILLION}),
    );
    assert_eq!(compute_cost(config, [line]), json!([0.1, "user", 0]));
}

#[test]
fn excludes_inherited_cost_from_fork() {
    let sandbox = Sandbox::create_empty();
    let inherited = with_field(
        build_unlisted_response("a", 100),
        "timestamp",
        "2026-03-01T12:00:00Z",
    );
    append_lines(
        &sandbox,
        "parent",
        [
            inherited.clone(),
            build_reported_cost(UNLISTED_MODEL, 100, 7.0),
        ],
    );
    let copy = with_field(inherited, "requestSessionId", "parent");
    append_lines(
        &sandbox,
        "fork",
        [
            copy,
            build_unlisted_response("b", 300),
            build_reported_cost(UNLISTED_MODEL, 400, 8.0),
        ],
    );
    assert_eq!(
        get_report_rows(&sandbox, "--by session")[1].1["cost_usd"],
        1.0
    );
    let input = sandbox.build_payload("Status", json!({"session_id": "fork"}));
    let run = ProcessOutput::run_with_stdin(
        sandbox
            .build_product_command("vibe-hooks")
            .arg("statusline"),
        input.to_string(),
    );
    assert_eq!(run.expect_success(), "$1.00\n");
}
