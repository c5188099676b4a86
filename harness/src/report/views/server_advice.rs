//! The words for what a probe of `check-server` finds.

use crate::study::server_check::ProbeFinding;

pub(super) struct ProbeAdvice {
    pub cause: String,
    pub fix: Option<&'static str>,
}

/// `None` for a probe that passed.
pub(super) fn advice(finding: &ProbeFinding) -> Option<ProbeAdvice> {
    let (cause, fix) = match finding {
        ProbeFinding::Passed => return None,
        ProbeFinding::NotAsked(flag) => {
            return Some(ProbeAdvice { cause: format!("it needs {flag}."), fix: None });
        }
        ProbeFinding::Untested(why) => return Some(ProbeAdvice { cause: format!("{why}."), fix: None }),
        ProbeFinding::WroteAgain => (
            "one key made more than one effect.",
            "Record the key before the work starts, and finish the work and store its reply even if the client has gone.",
        ),
        ProbeFinding::RacedIntoDuplicates => (
            "requests that arrived together all found the key unused.",
            "Claim the key in one atomic step, such as an insert under a unique index, and answer 409 while it runs.",
        ),
        ProbeFinding::RanOtherBody => (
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
        ProbeFinding::RanAgainAfterFailure => (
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
            "Answer 409 while the key's first request runs.",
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
    Some(ProbeAdvice { cause: cause.to_owned(), fix: Some(fix) })
}
