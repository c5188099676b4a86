//! What a command claims: by a receipt, by its words, or by its exit status.

use serde_json::Value;

use crate::check::job::{CommandEnd, JobRun};
use crate::core::model::outcome::Outcome;

/// The exit status with which a command says that it does not know: `EX_TEMPFAIL` of sysexits.h.
const EXIT_UNKNOWN: i32 = 75;
/// How many lines from the end of stdout are tried as the start of a receipt.
const MAX_RECEIPT_TRIES: usize = 100;

/// A receipt says more than an exit status, so it goes first.
pub(super) fn claim(run: &JobRun) -> (Outcome, Option<Value>) {
    let by_exit_status = match run.end {
        CommandEnd::TimedOut(_) | CommandEnd::ServiceTimedOut(_) | CommandEnd::KeptCrashing => {
            return (Outcome::Unknown, None);
        }
        CommandEnd::Exited(0) if run.said_success == Some(false) => Outcome::Unknown,
        CommandEnd::Exited(0) => Outcome::Reported,
        CommandEnd::Exited(EXIT_UNKNOWN) => Outcome::Unknown,
        CommandEnd::Exited(_) | CommandEnd::Signalled => Outcome::Failed,
    };
    let starts = run.printed.rmatch_indices("\n{").map(|(at, _)| at).chain([0]);
    match starts.take(MAX_RECEIPT_TRIES).find_map(|start| receipt_at_start_of(&run.printed[start..])) {
        Some((outcome, receipt)) => (outcome, Some(receipt)),
        None => (by_exit_status, None),
    }
}

fn receipt_at_start_of(text: &str) -> Option<(Outcome, Value)> {
    let receipt: Value = serde_json::Deserializer::from_str(text).into_iter().next()?.ok()?;
    if receipt.get("agentic").is_none() && receipt.get("request_id").is_none() {
        return None;
    }
    let outcome = match receipt["outcome"].as_str()? {
        "succeeded" => Outcome::Verified,
        "failed" => Outcome::Failed,
        "pending" => Outcome::Pending,
        "unknown" => Outcome::Unknown,
        _ => return None,
    };
    Some((outcome, receipt))
}
