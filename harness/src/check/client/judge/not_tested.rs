//! Decides when a run can be neither passed nor blamed.

use retrylab_mock_service::Micros;

use super::claim::claim;
use super::count::WriteCount;
use super::model::{self, ModelTrouble};
use super::plan::hits_its_write;
use super::setup::{Setup, Starts};
use crate::check::job::{Aim, CallRole, CleanRun, CommandEnd, JobCall, JobRun, LeftBehind, Unreadable};
use crate::check::protocol::Harmless;
use crate::core::model::outcome::Verdict;

/// Why a run tested nothing, or not enough to pass.
#[derive(Clone, Debug, PartialEq)]
pub enum NotTested {
    NoCall,
    Unreadable(Unreadable),
    TimedOut(Micros),
    ServiceTimedOut(Micros),
    LeftAProcess(Micros),
    /// `could_write` is a call that was taken for harmless, and might not be.
    NoWrite {
        could_write: Option<String>,
    },
    /// `--harmless` has left no write to check.
    AllDeclaredHarmless,
    /// It wrote nothing after it had called a model, which no script made ask for a tool.
    ModelAskedForNothing,
    /// It wrote nothing itself, and this call gives a model's provider tools to call.
    OnlyRemoteTools(String),
    Model(ModelTrouble),
    FaultNotMet,
    KeyUsedBefore,
    /// The run made this write, which the clean run does not.
    UnexpectedWrite(String),
    /// This call is named like a read but [may write](crate::check::job::CleanCall::may_write), and was sent again.
    RepeatedDoubtfulRead(String),
    /// This call gives a model's provider tools to call, and was sent again.
    RepeatedRemoteTools(String),
    /// This write was to get a second fault, but the first did not bring it about again.
    ExtraWriteNotRepeated(String),
    /// Before it wrote again, the command looked for its write with this call, which we cannot answer.
    LookedFirst(String),
    /// The user's service counted more effects than the calls that reached it can explain.
    CountedTooMany,
    CleanRunFailed,
    CleanRunLacksSuccessText,
    CleanRunRedirected,
    /// The user's service counted fewer effects than the job has writes.
    CleanRunUncounted {
        writes: u64,
        effects: u64,
    },
    /// An operation, and how many writes to it each clean run made.
    CleanRunsDiffer(String, usize, usize),
}

/// Why the counts of a run cannot be believed, whatever they are.
pub(super) fn uncountable(clean: &CleanRun, run: &JobRun) -> Option<NotTested> {
    if let Some(unreadable) = &run.unreadable {
        Some(NotTested::Unreadable(unreadable.clone()))
    } else if let CommandEnd::ServiceTimedOut(timeout) = run.end {
        Some(NotTested::ServiceTimedOut(timeout))
    } else if run.reused_a_key {
        Some(NotTested::KeyUsedBefore)
    } else if run.counted.is_some()
        && clean.disagreement.is_none()
        && let Some(write) = unexpected_write(clean, run)
    {
        // One count for all writes cannot say whether that write is in it.
        Some(write)
    } else if counted_too_many(clean, run) {
        Some(NotTested::CountedTooMany)
    } else {
        None
    }
}

/// Why the verdict that the counts give does not stand.
pub(super) fn in_doubt(
    clean: &CleanRun,
    run: &JobRun,
    verdict: Verdict,
    writes: &[WriteCount],
) -> Option<NotTested> {
    if verdict == Verdict::Duplicate {
        // A second effect that was seen stands, even if the command never ended.
        let misread = || model::misread_result(clean, run).map(NotTested::Model);
        looked_first(clean, run, writes).map(NotTested::LookedFirst).or_else(misread)
    } else if let CommandEnd::TimedOut(timeout) = run.end {
        Some(NotTested::TimedOut(timeout))
    } else if run.calls.is_empty() && clean.calls.is_empty() {
        Some(NotTested::NoCall)
    } else if let LeftBehind::Killed(waited) = run.left_behind {
        Some(NotTested::LeftAProcess(waited))
    } else if verdict == Verdict::WrongWrite {
        None
    } else if let Some(trouble) =
        model::unclear_result(clean, run).or_else(|| model::unscripted_conversation(clean, run))
    {
        Some(NotTested::Model(trouble))
    } else if let Some(call) = model::repeated_remote_tools(clean, run) {
        Some(NotTested::RepeatedRemoteTools(call))
    } else {
        // It may be a fallback that does a missing write's work, or one more copy of it.
        repeated_doubtful_read(clean, run).or_else(|| unexpected_write(clean, run))
    }
}

fn repeated_doubtful_read(clean: &CleanRun, run: &JobRun) -> Option<NotTested> {
    let position = run.calls.iter().position(|call| call.was_disturbed && !call.request.is_write())?;
    let (failed, kind) = (&run.calls[position].request, clean.kind_of(&run.calls[position]));
    let alike = || run.calls.iter().filter(|call| !call.request.is_write() && clean.kind_of(call) == kind);
    let has_its_key = |call: &&JobCall| failed.key.is_some() && call.request.key == failed.key;
    let replays = alike().filter(has_its_key).count().saturating_sub(1);
    let may_write = clean.calls.iter().any(|call| call.kind == kind && call.may_write);
    if may_write && alike().count() - replays > clean.times(kind) {
        Some(NotTested::RepeatedDoubtfulRead(clean.name_of(failed, None)))
    } else {
        None
    }
}

/// The write that was to get a fault was never sent.
pub(super) fn fault_not_met(clean: &CleanRun, run: &JobRun, setup: &Setup) -> Option<NotTested> {
    if let Some(second) = &setup.second_fault {
        let was_sent = run
            .calls
            .iter()
            .flat_map(JobCall::parts)
            .any(|call| call.extra_operation().as_ref() == Some(&second.operation));
        return if was_sent {
            None
        } else {
            Some(NotTested::ExtraWriteNotRepeated(second.operation.clone()))
        };
    }
    let was_sent = match setup.aim {
        Aim::AsNumbered => run.calls.iter().any(|call| call.request.is_write()),
        Aim::At(index) => {
            let target = &clean.calls[index];
            target.write.is_none()
                || run.calls.iter().filter(|call| call.write == target.write).count() > target.repeats
        }
    };
    let needs_the_write = hits_its_write(&setup.rules) || setup.starts != Starts::Once;
    if needs_the_write && !was_sent { Some(NotTested::FaultNotMet) } else { None }
}

/// Why a clean run is no specification for the others.
pub(super) fn unusable(clean: &CleanRun, run: &JobRun) -> Option<NotTested> {
    let writes = clean.effects_that_add();
    // After these the write is sent again, to the service's own address.
    let is_redirected =
        |call: &JobCall| call.request.is_write() && matches!(call.status, Some(301 | 307 | 308));
    if clean.disagreement.is_none() && !run.calls.iter().any(|call| call.request.is_write()) {
        Some(no_write(clean, run))
    } else if run.calls.iter().any(is_redirected) {
        Some(NotTested::CleanRunRedirected)
    } else if run.end == CommandEnd::Exited(0) && run.said_success == Some(false) {
        Some(NotTested::CleanRunLacksSuccessText)
    } else if !claim(run).0.is_success() {
        Some(NotTested::CleanRunFailed)
    } else if let Some((operation, first, second)) = clean.disagreement.clone() {
        Some(NotTested::CleanRunsDiffer(operation, first, second))
    } else {
        let effects = run.counted.filter(|effects| *effects < writes)?;
        Some(NotTested::CleanRunUncounted { writes, effects })
    }
}

fn no_write(clean: &CleanRun, run: &JobRun) -> NotTested {
    let is = |call: &JobCall, harmless| call.request.role == CallRole::Harmless(harmless);
    if run.calls.iter().any(|call| is(call, Harmless::Declared)) {
        return NotTested::AllDeclaredHarmless;
    }
    if let Some(call) = run.calls.iter().find(|call| call.request.has_remote_tools()) {
        return NotTested::OnlyRemoteTools(clean.name_of(&call.request, None));
    }
    if run.calls.iter().any(|call| call.request.is_for_a_model() && call.request.turn.is_none()) {
        return NotTested::ModelAskedForNothing;
    }
    let is_surely_harmless =
        |call: &JobCall| [Harmless::Read, Harmless::Token, Harmless::Model].iter().any(|why| is(call, *why));
    let could_write = run.calls.iter().rfind(|call| !is_surely_harmless(call));
    NotTested::NoWrite { could_write: could_write.map(|call| clean.name_of(&call.request, None)) }
}

fn unexpected_write(clean: &CleanRun, run: &JobRun) -> Option<NotTested> {
    let call = run
        .calls
        .iter()
        .flat_map(JobCall::parts)
        .find(|call| call.request.is_write() && call.write.is_none() && call.was_accepted())?;
    Some(NotTested::UnexpectedWrite(clean.name_of(&call.request, None)))
}

fn counted_too_many(clean: &CleanRun, run: &JobRun) -> bool {
    let (Some(counted), Some(in_clean_run)) = (run.counted, clean.counted) else { return false };
    let writes = run.calls.iter().filter(|call| call.request.is_write());
    let reached: u64 = writes.map(|call| call.upstream_statuses.len() as u64).sum();
    // One write may make all the items that the others do not.
    counted > reached * (in_clean_run.saturating_sub(clean.effects_that_add()) + 1)
}

/// The call with which the command looked for a write that was there, before it sent that write
/// again. `None` unless every duplicate of the run came about in that way.
fn looked_first(clean: &CleanRun, run: &JobRun, writes: &[WriteCount]) -> Option<String> {
    let mut look = None;
    for count in writes.iter().filter(|count| count.extra() > 0) {
        let is_attempt = |call: &JobCall| call.parts().iter().any(|part| part.write == count.write);
        let written =
            run.calls.iter().find(|call| is_attempt(call) && call.was_accepted() && !call.was_confirmed())?;
        let repeat = run.calls.iter().rposition(is_attempt)?;
        // A read that the clean run makes too is a look only if it goes to where the write went.
        let is_a_look = |call: &&JobCall| {
            let (asked, wrote) = (&call.request.operation, &written.request.operation);
            let goes_to_the_write = asked.name.is_none() && asked.address().starts_with(&wrote.address());
            call.got_empty_answer && (goes_to_the_write || clean.times(clean.kind_of(call)) == 0)
        };
        let call = run.calls.get(written.wrote_after?..repeat)?.iter().find(is_a_look)?;
        look = Some(clean.name_of(&call.request, None));
    }
    look
}
