//! Decides whether the agent should work, wait or ask.

use serde::Serialize;

use super::IntakeReport;
use crate::bootstrap::{GENERATED_PROMPT_PREFIX, ProjectOrigin};
use crate::util::time::{DateTime, Local, TimeDelta, Utc};

/// A user who sent a message within this duration is considered present.
const PRESENCE_TIMEOUT: TimeDelta = TimeDelta::hours(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum IntakeDecision {
    Work,
    #[default]
    Wait,
    Ask,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct IntakeRecommendation {
    #[serde(rename = "verdict")]
    pub decision: IntakeDecision,
    pub reason: &'static str,
    /// What the agent should do now.
    #[serde(rename = "next")]
    pub instructions: String,
    pub check_again_at: Option<DateTime<Utc>>,
}

pub(super) fn recommend_next_step(
    report: &IntakeReport,
    has_other_input: bool,
    origin: &ProjectOrigin,
    now: DateTime<Utc>,
) -> IntakeRecommendation {
    let absent_at = report
        .user_activity
        .last_message_at
        .map(|timestamp| timestamp + PRESENCE_TIMEOUT);
    let check_again_at = absent_at.filter(|timestamp| *timestamp > now);
    let (decision, reason, instructions) = if let Some(time) = check_again_at {
        let time = (time + TimeDelta::minutes(1)).with_timezone(&Local);
        let instructions = format!(
            "Follow the user's lead, and start nothing on your own. Keep INTENT.md in step with \
             what they say. Schedule one job for {} with the prompt: {GENERATED_PROMPT_PREFIX} Run `vibe-hooks \
             intake` and do what it says.",
            time.format("%H:%M")
        );
        (IntakeDecision::Wait, "the user is here", instructions)
    } else if report.material_count > 0 || report.user_activity.message_count > 0 || has_other_input
    {
        let instructions = "Read data_lake/, any source, and what the user has said or typed into README.md or \
            INTENT.md. Write the goal, its \
            evidence and the open questions into INTENT.md, and describe the project in README.md. \
            Plan with `vibe-hooks task add`, commit, and start on `vibe-hooks task next`. Create \
            no remote and publish nothing.";
        let reason = "the user is away, and there is something to go on";
        (IntakeDecision::Work, reason, instructions.to_owned())
    } else if origin.is_named {
        let instructions = "Offer two or three readings of the name and ask which the user means. Put them \
            under the open questions of INTENT.md, as guesses. Build nothing yet. When the user \
            answers or drops files, run `vibe-hooks intake` again.";
        let reason = "the project's name is all there is to go on";
        (IntakeDecision::Ask, reason, instructions.to_owned())
    } else {
        let instructions = "Say in one line that you are ready, and end your turn. Invent no goal. When \
            the user speaks or drops files, run `vibe-hooks intake` again.";
        (
            IntakeDecision::Wait,
            "there is nothing to go on",
            instructions.to_owned(),
        )
    };
    IntakeRecommendation {
        decision,
        reason,
        instructions,
        check_again_at,
    }
}
