//! The words for what `check-client` finds in one run.

use super::phrase::command;
use super::redact::{redact, redact_log};
use crate::input::duration::show;
use crate::report::document::{Block, Document, Tone};
use crate::study::client_check::{Mistake, NotTested, Remark, Trial};
use crate::study::scenario::{Origin, Scenario};

/// How the check was called, so that a report can say how to repeat one run of it.
pub struct Invocation {
    pub flags: Vec<String>,
    pub command: Vec<String>,
}

impl Invocation {
    pub(super) fn reproduce(&self, scenario: &Scenario) -> String {
        let mut arguments = scenario.arguments();
        if scenario.origin != Origin::Rules || scenario.rules.is_empty() {
            arguments.insert(0, "--scenario".to_owned());
        }
        arguments.extend(redact(&self.flags));
        arguments.push("--".to_owned());
        arguments.extend(redact(&self.command));
        command("check-client", arguments)
    }
}

/// The cause in a line, and the fix.
pub(super) fn advice(mistake: Mistake) -> (&'static str, &'static str) {
    match mistake {
        Mistake::NoKey => (
            "no key was sent, so the service took the repeat for a new request.",
            "Send an Idempotency-Key that is the same on every attempt. If yours has another header, name it with --key-header.",
        ),
        Mistake::KeyChanged => {
            ("the key changed between attempts.", "Make the key once, outside the retry loop.")
        }
        Mistake::KeyLostInCrash => (
            "the key changed when the command was started again.",
            "Derive the key from the action (here INTENT_ID), or save it (here in STATE_DIR) before sending.",
        ),
        Mistake::KeyForgotten => (
            "the key was the same, but the service no longer knew it.",
            "Save when the key was first sent. Once the service may have dropped it, look for the result or ask a person.",
        ),
        Mistake::KeyIgnored => (
            "the key was the same, but the service wrote again.",
            "The fault is in the service. Probe it with retrylab check-server.",
        ),
        Mistake::BodyChanged => (
            "the body changed under the same key.",
            "Build the request once and resend it as it is, with no new timestamp or attempt number.",
        ),
        Mistake::GaveUpOnConflict => (
            "it gave up on a 409 while the work was running.",
            "A 409 for your own key means \"not yet\". Wait, and retry under the same key.",
        ),
        Mistake::GaveUpInDoubt => (
            "it reported failure without knowing, and the ticket was written.",
            "Retry under the same key. If the doubt stays, say so with exit status 75, so that nobody simply runs it again.",
        ),
        Mistake::TrustedReply => (
            "it took a 2xx for proof, and no ticket was written.",
            "Treat 202 as pending, and read the result back before claiming success.",
        ),
        Mistake::IgnoredFailure => (
            "it exited 0 although no submit had succeeded.",
            "Check the reply's status, and exit with an error.",
        ),
    }
}

pub(super) fn not_tested_text(why: NotTested) -> String {
    match why {
        NotTested::NoCall => "the command made no call. Have it use BASE_URL, put {url} in its arguments, or name its variable with --url-env.",
        NotTested::TimedOut(timeout) => return format!("the command was still running after {}. Give it a timeout of its own, or raise --timeout.", show(timeout)),
        NotTested::NoSubmit => "the command made no call that counts as a submit. If it writes with another method or path, say so with --submit.",
        NotTested::KeyUsedBefore => "an earlier run used the same key, so the service replayed that one. Put INTENT_ID in the key.",
        NotTested::ControlFailed => "the command does not succeed even without faults. If it needs a particular reply from the built-in service, give one with --reply.",
        NotTested::ControlWroteNothing => "without faults the command reports success, but no effect was counted. Check --list-url or --count-cmd.",
        NotTested::ControlSubmitsElsewhere => "without faults the command submits to several paths, so a fault could miss the write. Name it, as in --submit 'POST /orders'.",
        NotTested::ControlRedirected => "the service redirects the submit, so the write could go around the faults. Have the command use the final path.",
        NotTested::ControlWroteMany => "without faults the command wrote more than one ticket. If only one of its calls is the write, name it, as in --submit 'POST /orders'.",
    }
    .to_owned()
}

/// Its label and its text.
pub(super) fn remark_text(remark: Remark) -> (&'static str, String) {
    match remark {
        Remark::IgnoredRetryAfter(wait) => {
            ("Warning", format!("it ignored Retry-After, and retried in under {}.", show(wait)))
        }
        Remark::OutwaitedHold(patience) => (
            "Note",
            format!(
                "it outwaited the hold: it was still waiting for its reply after {}, so its timeout was not tested. Raise --patience.",
                show(patience)
            ),
        ),
    }
}

/// Adds why the run went as it did, and what to do.
pub(super) fn add_explanation(document: &mut Document, trial: &Trial) {
    if let Some((cause, fix)) = trial.mistake.map(advice) {
        document.explanation("Cause", Tone::Bad, cause);
        document.labelled("Fix", Tone::Plain, fix);
    }
    if let Some(why) = trial.not_tested {
        document.explanation("Inconclusive", Tone::Warning, not_tested_text(why));
        if !trial.stderr.trim().is_empty() {
            document.push(Block::Excerpt("The end of its stderr", redact_log(&trial.stderr)));
        }
    }
}
