//! The words for what a probe of `check-server` finds.

use crate::check::secrets::Secrets;
use crate::check::server::judge::{DuplicateCause, Grade, Probe, ProbeFinding};
use crate::core::report::document::Tone;

pub(super) fn tone(grade: Grade) -> Tone {
    match grade {
        Grade::Pass => Tone::Good,
        Grade::Fail => Tone::Bad,
        Grade::Warn | Grade::Inconclusive => Tone::Warning,
        Grade::Skipped => Tone::Plain,
    }
}

/// What a probe does, in a line.
pub(super) fn about(probe: Probe) -> &'static str {
    match probe {
        Probe::Repeat => "The same key twice",
        Probe::Concurrent => "Ten copies at once, under one key",
        Probe::OtherBody => "The same key with another body",
        Probe::Disconnect => "The client hangs up, and retries",
        Probe::TwoKeys => "The same body under two keys",
        Probe::OtherUser => "Another user sends the same key",
        Probe::CrashAfterWrite => "The handler fails after its write",
        Probe::FailBeforeWrite => "The handler fails before its write",
        Probe::HeldEffect => "The downstream reply is held while the client retries",
        Probe::Restart => "The server is killed after it has answered",
        Probe::KilledBeforeEffect => "The server is killed just before the effect",
        Probe::KilledAfterEffect => "The server is killed just after the effect",
        Probe::DownstreamError => "The downstream call gets 503",
        Probe::DownstreamReplyLost => "The downstream call is done, and its reply is lost",
        Probe::KilledAtEachStep => "The program is killed at each step in turn",
        Probe::CutAtEachStep => "The connection closes in place of each step's reply",
        Probe::RacedAtEachStep => "Each step's reply is held while a rival does the same work",
        Probe::RefusedAtEachStep => "Each downstream write gets 503 in turn",
    }
}

/// The cause and the fix. A probe that passed has neither, and one that showed nothing has no fix.
pub(super) fn advice(finding: &ProbeFinding, secrets: &Secrets) -> (Option<String>, Option<&'static str>) {
    let (cause, fix) = match finding {
        ProbeFinding::Passed => return (None, None),
        ProbeFinding::NotRun(why) => return (Some(format!("skipped, {why}.")), None),
        ProbeFinding::Untested(why) => return (Some(format!("{}.", secrets.hide(why))), None),
        ProbeFinding::Duplicate(DuplicateCause::WroteAgain) => (
            "one key made more than one effect.",
            "Record the key before the work starts, and finish the work and store its reply even if the client has gone.",
        ),
        ProbeFinding::Duplicate(DuplicateCause::KeysIgnored) => (
            "the server does not recognise a repeat: even a plain one writes again.",
            "Claim the key before the work starts, store the reply under it, and replay that. If your server takes its key from somewhere else, say so with {key} or --key-header.",
        ),
        ProbeFinding::Duplicate(DuplicateCause::RepeatedDownstreamOnly) => (
            "the server stored its own data once, but a repeat made its downstream write again.",
            "Pass a key made from the client's on to the downstream service. If you do, name it with --downstream-key-header or --downstream-key-field.",
        ),
        ProbeFinding::Duplicate(DuplicateCause::WroteLate) => (
            "the repeat was answered without a second effect, and one came later.",
            "Check the key before the work is queued, or in the worker that does it.",
        ),
        ProbeFinding::Duplicate(DuplicateCause::LeaseRanOut) => (
            "the key's claim ran out while its first handler was still waiting, and a retry did the work again.",
            "Pass a key made from the client's on to the downstream service. If that takes none, make the lease longer than your timeout for the call, or renew it while the handler runs.",
        ),
        ProbeFinding::Duplicate(DuplicateCause::KeyLostInRestart) => (
            "the key was forgotten in the restart.",
            "Keep keys in a store that outlives the process, and commit them before you answer. In this check, that store has to be in STATE_DIR or outside the command.",
        ),
        ProbeFinding::Duplicate(DuplicateCause::RanAgainAfterKill) => (
            "the server died between the effect and its record of it, and the work was run again.",
            "No record of your own can close this gap. Pass a key made from the client's on to the downstream service, or ask that service before you run the work again. If you pass one already, name it with --downstream-key-header or --downstream-key-field.",
        ),
        ProbeFinding::Duplicate(DuplicateCause::RanAgainAfterUnknown) => (
            "the downstream call got no answer, the server took that for not done, and a retry made the call again.",
            "No answer means unknown. Pass a key made from the client's on to the downstream service, or keep the key claimed until you have asked that service what happened. If you pass one already, name it with --downstream-key-header or --downstream-key-field.",
        ),
        ProbeFinding::Duplicate(DuplicateCause::ResentDownstream) => (
            "the server repeated its downstream call by itself, with no key that the stand-in knows.",
            "Send the same idempotency key with every attempt at that call. If you do, name it with --downstream-key-header or --downstream-key-field.",
        ),
        ProbeFinding::Duplicate(DuplicateCause::DownstreamKeyChanged) => (
            "the server passed a key on to the downstream service, but a new one the second time.",
            "Make that key from the client's key, or store it before the first call.",
        ),
        ProbeFinding::KeyStuckAfterKill => (
            "the dead server's claim was never freed, so the key stayed busy and the client can never learn the result.",
            "Give each claim a lease, and pass a key on to the downstream service so that a takeover cannot write twice. If your lease is just longer, raise --patience.",
        ),
        ProbeFinding::AnsweredTooEarly => (
            "the server reported a success before the work was done, and the work was then lost.",
            "Answer after the effect. Or store the job durably before you answer, and retry it under a key until it is done. If you do, and the retry is just later, raise --patience.",
        ),
        ProbeFinding::RetrySkipped => (
            "the retry was told that the work was done, and it never was.",
            "Mark a key as done only after its effect. Until then it is only claimed, and a failure has to free it.",
        ),
        ProbeFinding::ConflictWhenDone => (
            "nothing was written twice, but a finished key is answered with 409, which many clients take for busy and retry.",
            "Return the first success for a repeat.",
        ),
        ProbeFinding::TooFewVolleys => (
            "the volleys were cut short, because their effects stopped showing. Those before were fine, but a narrow race may have been missed.",
            "Lift the rate limit, or have the count cover more than one page.",
        ),
        ProbeFinding::ErrorRepeated { has_effect: false } => (
            "nothing was written, and every retry got an error, so this key can never succeed.",
            "Free the key after an error that is sure to have done nothing. Otherwise, tell clients that they need a new key.",
        ),
        ProbeFinding::ErrorRepeated { has_effect: true } => (
            "the effect happened, and every retry got an error. A client that then tries a new key writes twice.",
            "Pass a key on to the downstream service and let the retry make the call again, or ask that service what happened.",
        ),
        ProbeFinding::DownstreamBodyChanged => (
            "the effect happened, but the retry's downstream call had the same key and another body, so it got 422 and the client only errors.",
            "Build that body from the request alone, with no time or random value, or store it before the first call.",
        ),
        ProbeFinding::LeftTheList => (
            "the effect left the list while it was still being watched, so a late duplicate may have been missed.",
            "Have the list show more items, or count with --count-cmd.",
        ),
        ProbeFinding::ServerExited => (
            "the effects were right, but the program ended by itself and had to be started again.",
            "Handle the error that its stderr shows.",
        ),
        ProbeFinding::NeededRestart => (
            "the effects were right, but the server failed every request until it was started again.",
            "Open a new connection to the database when one has closed, as a pool does.",
        ),
        ProbeFinding::OneAtATime => (
            "no other request got through in that time, so no race was tested.",
            "If it runs with several threads, connections or instances in production, give it several here too.",
        ),
        ProbeFinding::JobLostInKill => (
            "the job had left the queue before its work was done, and it never came back.",
            "Acknowledge or delete a job only after its work, and make that work safe to repeat. If the job just comes back later, raise --patience. If you have chosen at most once, add --allow-loss.",
        ),
        ProbeFinding::JobDropped => (
            "the job was not finished, and it never came back.",
            "Have a job that fails be retried, and make its work safe to repeat. If it just comes back later, raise --patience. If you have chosen at most once, add --allow-loss.",
        ),
        ProbeFinding::FormReplayed => (
            "a form that was changed and sent again got the first success, so the change was dropped without a word.",
            "That is right for a double click. If a user can go back and edit the form, give it a new token then, or say that it was sent already.",
        ),
        ProbeFinding::Duplicate(DuplicateCause::RacedIntoDuplicates) => (
            "a request that came while the first was running found the key unused.",
            "Claim the key in one atomic step, such as an insert under a unique index, and turn a repeat away (with 409, or a tool error) or make it wait while the first runs.",
        ),
        ProbeFinding::Duplicate(DuplicateCause::RanOtherBody) => (
            "the same key with another body was run.",
            "Store a hash of the request with the key, and answer 422 when it differs.",
        ),
        ProbeFinding::ReplayedForOtherBody => (
            "another body was answered with the first request's success, and never run.",
            "Store a hash of the request with the key, and answer 422 when it differs.",
        ),
        ProbeFinding::KeyStuck => (
            "the key stayed busy, so the client can never learn the result.",
            "Store an outcome for the key on every way out of the handler, errors and cancellation too. If your lock just takes longer, raise --patience.",
        ),
        ProbeFinding::SecondKeyIgnored => (
            "two keys with the same body made only one effect.",
            "Tell requests apart by their key, not by their content.",
        ),
        ProbeFinding::ReplayedToOtherUser => {
            ("one user's key got another user's reply.", "Look keys up together with the caller's identity.")
        }
        ProbeFinding::Duplicate(DuplicateCause::RanAgainAfterFailure) => (
            "the handler failed after its write, and the retry wrote again.",
            "Commit the write and the key in one transaction, or store the failure and replay it.",
        ),
        ProbeFinding::RepeatNotReplayed => (
            "nothing was written twice, but the retry did not get the first success back.",
            "Store the first reply and return it for a repeat.",
        ),
        ProbeFinding::RefusedWithout422 => (
            "another body under the same key was refused, but not with 422.",
            "Answer 422, so that clients can tell this from an error worth retrying.",
        ),
        ProbeFinding::ErrorsUnderLoad => (
            "there was one effect, but some requests got a server error or no answer.",
            "Turn a repeat away (with 409, or a tool error) while the key's first request runs.",
        ),
        ProbeFinding::NoOverlap => (
            "the service was too quick for the requests to be seen overlapping, so a race may have been missed.",
            "Run it again with a handler that takes 100 ms or more.",
        ),
        ProbeFinding::FirstWriteUnseen => (
            "the request that was hung up on has no ID, so a second write would not show.",
            "Add --list-url or --count-cmd.",
        ),
        ProbeFinding::OtherWriteUnseen => (
            "the other user's reply has another ID, but no write of theirs was counted.",
            "Count the items of both users, or check by hand that the reply is their own.",
        ),
        ProbeFinding::KeysSharedByUsers => (
            "no reply leaked, but the other user was refused.",
            "Check that this user may write, and look keys up together with the caller's identity.",
        ),
    };
    (Some(cause.to_owned()), Some(fix))
}

/// The fix for an MCP tool, where the usual one speaks of a header, a status or a flag that it cannot have.
pub(super) fn tool_fix(finding: &ProbeFinding) -> Option<&'static str> {
    Some(match finding {
        ProbeFinding::Duplicate(DuplicateCause::KeysIgnored) => {
            "Claim the key before the work starts, store the result under it, and replay that. If the tool takes its key in another argument, put {key} there in --args."
        }
        ProbeFinding::Duplicate(DuplicateCause::RanOtherBody) | ProbeFinding::ReplayedForOtherBody => {
            "Store a hash of the arguments with the key, and answer with a tool error when it differs."
        }
        _ => return None,
    })
}
