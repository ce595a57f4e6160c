//! The hand-off from the last session reaches every clone of a project.

use super::*;

#[test]
fn reaches_a_new_clone_after_the_first_is_deleted() {
    let mut sandbox = create_published_project();
    save_turn(&sandbox, &sandbox.root, OTHER_SESSION, "fix the zebra");
    let second = clone_repository(&sandbox, "origin.git", "second");
    delete_project(&mut sandbox, &second);
    let briefing = start_session(&sandbox, &second).get_model_context();
    assert!(
        briefing.contains("was last asked: \"fix the zebra\""),
        "{briefing}"
    );
}

#[test]
fn is_removed_everywhere_when_its_session_is_forgotten() {
    let sandbox = create_published_project();
    let second = clone_repository(&sandbox, "origin.git", "second");
    save_turn(&sandbox, &sandbox.root, OTHER_SESSION, "fix the zebra");
    assert!(
        start_session(&sandbox, &second)
            .get_model_context()
            .contains("zebra")
    );
    sandbox
        .run_cli_in(&second, &["sessions", "forget", OTHER_SESSION])
        .expect_success();
    for directory in [&sandbox.root, &second] {
        assert!(
            !start_session(&sandbox, directory)
                .get_model_context()
                .contains("zebra")
        );
    }
}
