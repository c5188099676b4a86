//! What a command claims: by a receipt, by its words, or by its exit status.

use retrylab_mock_service::CallKind;
use serde_json::Value;

use super::model;
use crate::check::job::{CallRole, CommandEnd, JobCall, JobRun};
use crate::check::protocol::Harmless;
use crate::core::model::outcome::Outcome;

/// The exit status with which a command says that it does not know: `EX_TEMPFAIL` of sysexits.h.
const EXIT_UNKNOWN: i32 = 75;
/// How many lines from the end of stdout are tried as the start of a receipt.
const MAX_RECEIPT_TRIES: usize = 100;
/// What the schema of an Agentic receipt requires as text, beside `outcome` and `resource_id`.
const RECEIPT_MEMBERS: [&str; 6] = ["agentic", "request_id", "action_id", "origin", "observed_at", "reason"];
/// What it requires as text in the `evidence` of a success, beside the list `matched`.
const EVIDENCE_MEMBERS: [&str; 4] = ["url", "resource_id", "request_id", "state"];

pub fn claim_of_status(code: i32) -> Outcome {
    match code {
        0 => Outcome::Reported,
        EXIT_UNKNOWN => Outcome::Unknown,
        _ => Outcome::Failed,
    }
}

/// A receipt says more than an exit status, so it goes first.
pub(super) fn claim(run: &JobRun) -> (Outcome, Option<Value>) {
    let by_exit_status = match run.end {
        CommandEnd::TimedOut(_)
        | CommandEnd::ServiceTimedOut(_)
        | CommandEnd::StillRetrying(_)
        | CommandEnd::KeptCrashing => {
            return (Outcome::Unknown, None);
        }
        CommandEnd::Exited(0) if run.said_success == Some(false) => Outcome::Unknown,
        // An agent ends normally when its model has no more to ask, also if the model has said that it failed.
        CommandEnd::Exited(0) if run.said_success.is_none() && model::has_given_up(run) => Outcome::Unknown,
        CommandEnd::Exited(code) => claim_of_status(code),
        CommandEnd::Signalled => Outcome::Failed,
    };
    let starts = run.printed.rmatch_indices("\n{").map(|(at, _)| at).chain([0]);
    match starts.take(MAX_RECEIPT_TRIES).find_map(|start| receipt_at_start_of(&run.printed[start..])) {
        Some((Outcome::Verified, receipt)) if !has_evidence(&receipt) || !read_after_writing(&run.calls) => {
            (Outcome::Reported, Some(receipt))
        }
        Some((outcome, receipt)) => (outcome, Some(receipt)),
        None => (by_exit_status, None),
    }
}

fn receipt_at_start_of(text: &str) -> Option<(Outcome, Value)> {
    let receipt: Value = serde_json::Deserializer::from_str(text).into_iter().next()?.ok()?;
    // A line of a log may well have a `request_id` and an `outcome`, so only a whole receipt counts.
    if !has_texts(&receipt, &RECEIPT_MEMBERS) || receipt.get("resource_id").is_none() {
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

fn has_evidence(receipt: &Value) -> bool {
    let evidence = &receipt["evidence"];
    has_texts(receipt, &["resource_id"])
        && has_texts(evidence, &EVIDENCE_MEMBERS)
        && evidence["matched"].as_array().is_some_and(|matched| !matched.is_empty())
}

fn has_texts(object: &Value, members: &[&str]) -> bool {
    members.iter().all(|member| object[member].as_str().is_some_and(|text| !text.is_empty()))
}

/// Whether a read got a real answer after the last write. Asking for a request's status is no such read.
fn read_after_writing(calls: &[JobCall]) -> bool {
    let is_read = |call: &JobCall| {
        let only_reads = matches!(
            call.request.role,
            CallRole::Harmless(
                Harmless::Read | Harmless::Query(_) | Harmless::ReadOnlyTool | Harmless::Declared
            )
        );
        only_reads && call.id.kind == CallKind::Read && call.was_confirmed() && !call.got_empty_answer
    };
    let Some(last_write) = calls.iter().rposition(|call| call.request.is_write()) else { return false };
    calls[last_write..].iter().any(is_read)
}
