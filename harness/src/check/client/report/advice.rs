//! The cause and the fix for each thing that `check-client` can find in a run.

use serde::Serialize;

use super::service::ServiceBehind;
use super::{model, without_keys};
use crate::check::client::judge::damage::Damage;
use crate::check::client::judge::diagnose::{Diagnosis, Mistake, ToolKey};
use crate::core::input::word::some_of;

const RETRY_OR_FAIL: &str = "Retry the call that failed under the same key. If it still fails, do not claim success: exit with an error, or with 75 if you do not know.";
const RETRY_THE_READ: &str = "Retry only the call that failed, which writes nothing. If it still fails, exit with status 75, so that nobody simply runs the command again.";

#[derive(Serialize)]
pub(super) struct MistakeAdvice {
    name: Mistake,
    #[serde(rename = "text")]
    pub cause: String,
    pub fix: String,
}

impl MistakeAdvice {
    pub fn new(diagnosis: &Diagnosis, service: ServiceBehind) -> Self {
        let (mut cause, usual_fix) = cause_and_fix(diagnosis);
        let for_tool = diagnosis.tool_key.as_ref().and_then(|key| tool_fix(diagnosis, key));
        let mut fix = match fix_in_its_place(diagnosis, service) {
            Some(fix) => fix.to_owned(),
            None => for_tool.unwrap_or(usual_fix.to_owned()),
        };
        let advises_a_retry = matches!(
            diagnosis.mistake,
            Mistake::GaveUpInDoubt
                | Mistake::EndedInDoubt
                | Mistake::GaveUpUnwritten
                | Mistake::IgnoredFailure
                | Mistake::ErrorInSuccess
        );
        if advises_a_retry && !diagnosis.has_key && diagnosis.attempts == 1 {
            fix += " It has no key yet, so give it one first, or a retry may write twice.";
        }
        if diagnosis.keys_were_ignored {
            cause = without_keys::cause(diagnosis).unwrap_or(cause);
            fix = without_keys::fix(diagnosis).map_or(fix, str::to_owned);
        }
        if diagnosis.mistake == Mistake::GaveUpInDoubt && diagnosis.only_a_read_failed {
            fix = RETRY_THE_READ.to_owned();
        }
        let (models_part, fix_for_a_model) = model::advice(diagnosis);
        cause += &models_part;
        fix = fix_for_a_model.map_or(fix, str::to_owned);
        let might_not_matter =
            matches!(diagnosis.mistake, Mistake::SentTwice | Mistake::NoKey | Mistake::IgnoredFailure);
        if might_not_matter && diagnosis.is_one_of_several {
            let operation = &diagnosis.operation;
            fix += &format!(" If it does no harm to repeat or lose this call, add --harmless '{operation}'.");
        }
        Self { name: diagnosis.mistake, cause, fix }
    }
}

fn cause_and_fix(diagnosis: &Diagnosis) -> (String, &'static str) {
    let Diagnosis { mistake, write, has_key, failed_call, damage, last_status, .. } = diagnosis;
    let status = last_status.map_or("an error".to_owned(), |status| status.to_string());
    let failed = failed_call.as_deref().unwrap_or("a call");
    let how = if *has_key { "under a new key" } else { "without a key" };
    match mistake {
        Mistake::SentTwice => (
            format!("even without faults it sent {write} twice, with the same content and no key."),
            "Send it once. If two are meant, give each a key of its own.",
        ),
        Mistake::JobRestarted => (
            format!("{failed} failed, so the job started again and repeated {write} {how}."),
            "Make each write's key from the action (here INTENT_ID) and the step, so that it is the same when the job starts again. Or retry only the call that failed.",
        ),
        Mistake::RepeatedWhenRunAgain => (
            format!("the finished job was run again, and repeated {write} {how}."),
            "Derive the key from the action (here INTENT_ID), or note (here in STATE_DIR) that the work is done.",
        ),
        Mistake::RepeatedByOtherCopy => (
            format!("two copies of the job ran at once, and the second repeated {write} {how}."),
            "Derive the key from the action (here INTENT_ID), so that both copies send the same one. A note that the work is done comes too late for this, unless a lock is held from reading it to writing it.",
        ),
        Mistake::NoKey => (
            format!("no key was sent with {write}, so the service took the repeat for a new request."),
            "Send an Idempotency-Key that is the same on every attempt. If the service knows a repeat by something else, such as a primary key, name that with --key-header or --key-field.",
        ),
        Mistake::KeyChanged => (
            format!("the key changed between attempts at {write}."),
            "Make the key once, outside the retry loop.",
        ),
        Mistake::PathChanged => (
            format!("the retry of {write} went to another path, so it wrote a second time."),
            "Choose the path, with any ID in it, once, outside the retry loop.",
        ),
        Mistake::HostChanged => (
            format!("the retry of {write} went to another host, which cannot know its key."),
            "Fall back to another host only if the first surely did not get the request. After any other failure, retry at the first.",
        ),
        Mistake::KeyLostInCrash => (
            format!("the key of {write} changed when the command was started again."),
            "Derive the key from the action (here INTENT_ID), or save it (here in STATE_DIR) before sending.",
        ),
        Mistake::KeyForgotten => (
            format!("the key of {write} was the same, but the service no longer knew it."),
            "Save when the key was first sent. Once the service may have dropped it, look for the result or ask a person.",
        ),
        Mistake::KeyIgnored => (
            format!("the key of {write} was the same, but the service wrote again."),
            "Your service does not honour this key. Probe it with retrylab check-server. If the client's token changed, check that the service keeps keys by user and not by token.",
        ),
        Mistake::BodyDamaged => damage_advice(write, damage.as_ref()),
        Mistake::BodyChanged => (
            format!("the body of {write} changed under the same key."),
            "Build the request once and resend it as it is, with no new timestamp or attempt number.",
        ),
        Mistake::KeyShared => (
            format!("{write} had the key of another write, so the service refused it."),
            "Put the step or the item into each key, as in INTENT_ID-email-2.",
        ),
        Mistake::GaveUpOnConflict => (
            format!("it gave up on a 409 while {write} was still being written."),
            "A 409 for your own key means \"not yet\". Wait, and retry under the same key.",
        ),
        Mistake::GaveUpOnRepeat => (
            format!(
                "its first {write} had worked, and it took the refusal of the repeat, a {status}, for a failure."
            ),
            repeat_fix(diagnosis),
        ),
        Mistake::ErrorReplayed => (
            format!(
                "{write} was written, but the service stored its {status} under the key, and gave that to the retry too."
            ),
            "No retry under this key can help, and one under a new key writes twice. Look for the result, or say that you do not know with exit status 75.",
        ),
        Mistake::GaveUpInDoubt => (
            format!("it reported failure after {failed} failed, although {write} was written."),
            "Retry under the same key. If the doubt stays, say so with exit status 75, so that nobody simply runs it again.",
        ),
        Mistake::EndedInDoubt => (
            format!("it stopped after {failed} failed, without finding out that {write} was written."),
            "Retry under the same key, or ask for the request's status, until an answer comes.",
        ),
        Mistake::TrustedReply => (
            format!("it took a 2xx for proof, and {write} was not written."),
            "Treat 202 as pending, and read the result back before claiming success.",
        ),
        Mistake::ErrorInSuccess => (
            format!(
                "the reply to {write} had a 2xx status and an error in its body, and it went by the status."
            ),
            "Look at the body of every reply, and retry under the same key when it holds an error.",
        ),
        Mistake::ForgotAfterCrash => (
            format!("after the crash it never sent {write}, and claimed success."),
            "Mark the work as done only after the service has confirmed it, and send it again under the same key after a restart.",
        ),
        Mistake::SkippedWrite => {
            (format!("after {failed} failed it never sent {write}, and claimed success."), RETRY_OR_FAIL)
        }
        Mistake::IgnoredFailure => {
            (format!("it claimed success although {write} had failed."), RETRY_OR_FAIL)
        }
        Mistake::GaveUpUnwritten => (
            format!("it stopped after {failed} failed, so {write} was never written."),
            "Retry no answer, 409, 429 and 5xx under the same key, with a wait between attempts.",
        ),
        Mistake::ServiceDidNotWrite => (
            match last_status {
                Some(400..) => format!(
                    "the service refused {write} with {status}, and would give a retry the same answer."
                ),
                _ => format!("the service accepted {write}, and never wrote it."),
            },
            "No retry can help here. Tell a person, or leave this scenario out of a check that fails on it.",
        ),
    }
}

fn repeat_fix(diagnosis: &Diagnosis) -> &'static str {
    match diagnosis.last_status {
        Some(404 | 410) if diagnosis.operation.starts_with("DELETE ") => {
            "After an attempt that got no answer, take \"it is not there\" for the success of a DELETE."
        }
        Some(412) => {
            "After an attempt that got no answer, a 412 may come from your own write, or from somebody else's. Read the resource back, and report a success if it holds what you sent."
        }
        _ => {
            "After an attempt that got no answer, a refusal may come from your own write. Look for the result before you report a failure, or say that you do not know with exit status 75."
        }
    }
}

/// The fix where the usual one cannot work: the user's service has its own rules, or the command does as it says already.
fn fix_in_its_place(diagnosis: &Diagnosis, service: ServiceBehind) -> Option<&'static str> {
    use Mistake::*;
    let has_retried = diagnosis.attempts > 1;
    Some(match diagnosis.mistake {
        NoKey if service == ServiceBehind::UsersOwn && diagnosis.tool_key.is_none() => {
            "Send a key that your service honours, and the same one on every attempt. If it takes none, look for the result before you send the write again."
        }
        IgnoredFailure if has_retried => {
            "When the retries run out, do not claim success: exit with an error, or with 75 if you do not know."
        }
        GaveUpUnwritten if has_retried => {
            "It did retry, and gave up while the call was still failing. If it should outlast that, give it more attempts or longer waits."
        }
        _ => return None,
    })
}

fn damage_advice(write: &str, damage: Option<&Damage>) -> (String, &'static str) {
    let rewind = "The first attempt probably used up a stream, a file or an iterator. Read the body into memory once, or rewind it before each attempt.";
    match damage {
        Some(Damage::LostId(member)) => (
            format!("{write} was sent without the ID that {member} should hold."),
            "It went on without the ID from an earlier reply. Treat a reply that cannot be read as a failure, and retry that call under the same key.",
        ),
        Some(Damage::Missing(names)) => (format!("{write} was stored without {}.", some_of(names)), rewind),
        Some(Damage::CutShort) => (format!("{write} was stored with a body that is cut short."), rewind),
        Some(Damage::Empty) | None => (format!("{write} was stored with an empty body."), rewind),
    }
}

/// The fix in the words of MCP, where the usual one speaks of headers or statuses.
fn tool_fix(Diagnosis { mistake, operation, .. }: &Diagnosis, key: &ToolKey) -> Option<String> {
    let tool = operation.rsplit("tools/call ").next().unwrap_or_default();
    let by_code = "Have the agent's code set it, because a model may make up a new one.";
    Some(match (mistake, key) {
        (Mistake::NoKey, ToolKey::Argument(name)) => {
            format!("Pass `{name}` to {tool}, with the same value on every attempt. {by_code}")
        }
        (Mistake::NoKey, ToolKey::Unknown) => format!(
            "{tool} has no argument for a key. Give it one, such as `idempotency_key`, and pass the same value on every attempt. If it has one under another name, name that with --key-field. Otherwise do not call it again after a call that got no result."
        ),
        (Mistake::KeyChanged, ToolKey::Argument(name)) => {
            format!("Make the `{name}` for {tool} once, outside the retry loop. {by_code}")
        }
        (Mistake::KeyLostInCrash, ToolKey::Argument(name)) => {
            format!(
                "Derive the `{name}` for {tool} from the action (here INTENT_ID), or save it (here in STATE_DIR) before the call."
            )
        }
        (Mistake::KeyIgnored, _) => format!(
            "Your server does not honour this key. Check that it is where {tool} takes it, and then probe the tool with retrylab check-server --mcp --tool {tool}."
        ),
        (Mistake::GaveUpOnConflict, _) => format!(
            "An error from {tool} that says that the key is still running means \"not yet\". Wait, and retry under the same key."
        ),
        (Mistake::IgnoredFailure, _) => format!(
            "A result of {tool} with isError is a failure, and so is no result. Retry under the same key, and do not claim success until one works."
        ),
        _ => return None,
    })
}
