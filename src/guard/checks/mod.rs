//! Checks, and the gate that blocks the end of a turn until they pass.

mod baseline;
mod findings;
mod outcome;
mod output;
mod results;
mod runner;
pub(crate) mod stop;

pub(crate) use outcome::{CheckOutcome, CheckStatus};
pub use output::{extract_excerpt, normalize_output};
pub(crate) use results::{UnverifiedReason, find_unverified_items, rewrite_stored_output};
pub(crate) use runner::{
    CheckSuite, RerunPolicy, format_trust_advice, list_required_checks, list_trust_requests,
    list_untrusted_requests, run_checks,
};
