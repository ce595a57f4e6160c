//! Tests of the `hooks` module.

mod approvals;
mod briefing;
mod client_events;
mod invariants;
