use std::io::Seek;
use std::process::{Child, Stdio};
use std::thread;
use std::time::Instant;

use super::*;

fn start_saver(sandbox: &Sandbox, session: &str) -> Child {
    let mut input = tempfile::tempfile().unwrap();
    write!(
        input,
        "{}",
        sandbox.build_payload("Stop", json!({"session_id": session}))
    )
    .unwrap();
    input.rewind().unwrap();
    let mut saver = sandbox.build_product_command("transcript-saver");
    saver.stdin(input).stdout(Stdio::piped()).spawn().unwrap()
}

#[test]
fn survives_200_kills_without_losing_or_duplicating_records() {
    let sandbox = create_project();
    let mut rng = fastrand::Rng::with_seed(200);
    let path = sandbox.get_transcript_path(SESSION_ID);
    let mut expected = String::new();
    // `max_delay` tracks the duration of a save on this machine, so that the kills are spread over
    // the whole save.
    let mut max_delay = {
        let probe = create_project();
        let start = Instant::now();
        save_turn(&probe, SESSION_ID, &build_turn("probe"));
        start.elapsed()
    };
    let mut kill_count = 0;
    while kill_count < 200 {
        let text = build_turn(&format!("turn {kill_count}"));
        append_text(&path, &text);
        expected += &text;
        let mut saver = start_saver(&sandbox, SESSION_ID);
        thread::sleep(max_delay.mul_f64(rng.f64()));
        saver.kill().unwrap();
        let output = saver.wait_with_output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "");
        kill_count += usize::from(!output.status.success());
        max_delay = max_delay.mul_f64(if output.status.success() { 0.9 } else { 1.03 });
    }
    save_turn(&sandbox, SESSION_ID, "");
    fs::remove_file(path).unwrap();
    assert!(export_session(&sandbox, SESSION_ID) == expected);
    assert_fsck_passes(&sandbox);
}

#[test]
fn recovers_from_stale_ref_lock() {
    let sandbox = create_project();
    let first = build_turn("a");
    let second = build_turn("b");
    save_turn(&sandbox, SESSION_ID, &first);
    let list_args = ["for-each-ref", "--format=%(refname).lock", "refs/sessions"];
    let lock = get_repository_path(&sandbox).join(run_git_in(
        &sandbox,
        &get_repository_path(&sandbox),
        &list_args,
    ));
    fs::write(&lock, "half").unwrap();
    save_turn(&sandbox, SESSION_ID, &second);
    assert_eq!(export_session(&sandbox, SESSION_ID), first + &second);
    fs::write(&lock, "half").unwrap();
    run_sessions_command(&sandbox, &["forget", SESSION_ID]).expect_success();
}

#[test]
fn saves_16_concurrent_sessions_with_duplicate_events() {
    let sandbox = create_project();
    let run_session = |id: String| {
        let mut expected = String::new();
        for round in 0..3 {
            let text = build_turn(&format!("{id} {round}"));
            append_text(&sandbox.get_transcript_path(&id), &text);
            expected += &text;
            for saver in [start_saver(&sandbox, &id), start_saver(&sandbox, &id)] {
                let output = saver.wait_with_output().unwrap();
                assert_eq!(String::from_utf8_lossy(&output.stdout), "");
            }
        }
        assert_eq!(export_session(&sandbox, &id), expected);
    };
    thread::scope(|scope| {
        for index in 0..16 {
            scope.spawn(move || run_session(format!("session-{index:02}")));
        }
    });
    assert_eq!(read_objects(&sandbox).matches("Done: ").count(), 16 * 3);
    assert_fsck_passes(&sandbox);
}
