//! The cause and the fix for each thing that `check-client` can find in a run.

use crate::check::client::judge::damage::Damage;
use crate::check::client::judge::diagnose::{Diagnosis, Mistake, ToolKey};
use crate::core::input::word;

/// The cause in one sentence.
pub(super) fn cause(diagnosis: &Diagnosis) -> String {
    let Diagnosis { mistake, write, has_key, failed_call, damage, .. } = diagnosis;
    let failed = failed_call.as_deref().unwrap_or("a call");
    match mistake {
        Mistake::SentTwice => {
            format!("even without faults it sent {write} twice, with the same content and no key.")
        }
        Mistake::JobRestarted => {
            let how = if *has_key { "under a new key" } else { "without a key" };
            format!("{failed} failed, so the job started again and repeated {write} {how}.")
        }
        Mistake::NoKey => {
            format!("no key was sent with {write}, so the service took the repeat for a new request.")
        }
        Mistake::KeyChanged => format!("the key changed between attempts at {write}."),
        Mistake::PathChanged => {
            format!("the retry of {write} went to another path, so it wrote a second time.")
        }
        Mistake::KeyLostInCrash => format!("the key of {write} changed when the command was started again."),
        Mistake::KeyForgotten => {
            format!("the key of {write} was the same, but the service no longer knew it.")
        }
        Mistake::KeyIgnored => format!("the key of {write} was the same, but the service wrote again."),
        Mistake::BodyDamaged => match damage {
            Some(Damage::Missing(members)) => format!("{write} was stored without {}.", some_of(members)),
            Some(Damage::LostId(place)) => {
                format!("{write} was sent without the ID that {place} should hold.")
            }
            Some(Damage::CutShort) => format!("{write} was stored with a body that is cut short."),
            Some(Damage::Empty) | None => format!("{write} was stored with an empty body."),
        },
        Mistake::BodyChanged => format!("the body of {write} changed under the same key."),
        Mistake::KeyShared => format!("{write} had the key of another write, so the service refused it."),
        Mistake::GaveUpOnConflict => format!("it gave up on a 409 while {write} was still being written."),
        Mistake::GaveUpOnRepeat => {
            format!("its first {write} had worked, and it took the refusal of the repeat for a failure.")
        }
        Mistake::GaveUpInDoubt => {
            format!("it reported failure after {failed} failed, although {write} was written.")
        }
        Mistake::EndedInDoubt => {
            format!("it stopped after {failed} failed, without finding out that {write} was written.")
        }
        Mistake::TrustedReply => format!("it took a 2xx for proof, and {write} was not written."),
        Mistake::ErrorInSuccess => format!(
            "the reply to {write} had a 2xx status and an error in its body, and it went by the status."
        ),
        Mistake::ForgotAfterCrash => format!("after the crash it never sent {write}, and claimed success."),
        Mistake::SkippedWrite => format!("after {failed} failed it never sent {write}, and claimed success."),
        Mistake::IgnoredFailure => format!("it claimed success although {write} had failed."),
        Mistake::GaveUpUnwritten => {
            format!("it stopped after {failed} failed, so {write} was never written.")
        }
        Mistake::ServiceDidNotWrite => {
            format!("the service refused {write}, or accepted it and never wrote it.")
        }
    }
}

pub(super) fn fix(diagnosis: &Diagnosis) -> String {
    if let (Mistake::BodyDamaged, Some(Damage::LostId(_))) = (diagnosis.mistake, &diagnosis.damage) {
        return "It went on without the ID from an earlier reply. Treat a reply that cannot be read as a failure, and retry that call under the same key.".to_owned();
    }
    let for_tool = diagnosis.tool_key.as_ref().and_then(|key| tool_fix(diagnosis, key));
    let usual = for_tool.as_deref().unwrap_or(usual_fix(diagnosis.mistake));
    let might_not_matter =
        matches!(diagnosis.mistake, Mistake::SentTwice | Mistake::NoKey | Mistake::IgnoredFailure);
    if might_not_matter && diagnosis.is_one_of_several {
        return format!(
            "{usual} If it does no harm to repeat or lose this call, add --harmless '{}'.",
            diagnosis.operation
        );
    }
    usual.to_owned()
}

/// The fix in the words of MCP, where the usual one speaks of headers or statuses.
fn tool_fix(Diagnosis { mistake, operation, .. }: &Diagnosis, key: &ToolKey) -> Option<String> {
    let tool = operation.trim_start_matches("tools/call ");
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

fn usual_fix(mistake: Mistake) -> &'static str {
    match mistake {
        Mistake::SentTwice => "Send it once. If two are meant, give each a key of its own.",
        Mistake::JobRestarted => {
            "Make each write's key from the action (here INTENT_ID) and the step, so that it is the same when the job starts again. Or retry only the call that failed."
        }
        Mistake::NoKey => {
            "Send an Idempotency-Key that is the same on every attempt. If the service knows a repeat by something else, such as a primary key, name that with --key-header or --key-field."
        }
        Mistake::KeyChanged => "Make the key once, outside the retry loop.",
        Mistake::PathChanged => "Choose the path, with any ID in it, once, outside the retry loop.",
        Mistake::KeyLostInCrash => {
            "Derive the key from the action (here INTENT_ID), or save it (here in STATE_DIR) before sending."
        }
        Mistake::KeyForgotten => {
            "Save when the key was first sent. Once the service may have dropped it, look for the result or ask a person."
        }
        Mistake::KeyIgnored => {
            "Your service does not honour this key. Probe it with retrylab check-server. If the client's token changed, check that the service keeps keys by user and not by token."
        }
        Mistake::BodyDamaged => {
            "The first attempt probably used up a stream, a file or an iterator. Read the body into memory once, or rewind it before each attempt."
        }
        Mistake::BodyChanged => {
            "Build the request once and resend it as it is, with no new timestamp or attempt number."
        }
        Mistake::KeyShared => "Put the step or the item into each key, as in INTENT_ID-email-2.",
        Mistake::GaveUpOnConflict => {
            "A 409 for your own key means \"not yet\". Wait, and retry under the same key."
        }
        Mistake::GaveUpOnRepeat => {
            "After an attempt that got no answer, take a 404 for a DELETE, or a 412 for a PUT, as a success."
        }
        Mistake::GaveUpInDoubt => {
            "Retry under the same key. If the doubt stays, say so with exit status 75, so that nobody simply runs it again."
        }
        Mistake::EndedInDoubt => {
            "Retry under the same key, or ask for the request's status, until an answer comes."
        }
        Mistake::TrustedReply => "Treat 202 as pending, and read the result back before claiming success.",
        Mistake::ErrorInSuccess => {
            "Look at the body of every reply, and retry under the same key when it holds an error."
        }
        Mistake::ForgotAfterCrash => {
            "Mark the work as done only after the service has confirmed it, and send it again under the same key after a restart."
        }
        Mistake::SkippedWrite | Mistake::IgnoredFailure => {
            "Retry the call that failed under the same key. If it still fails, do not claim success: exit with an error, or with 75 if you do not know."
        }
        Mistake::GaveUpUnwritten => {
            "Retry no answer, 409, 429 and 5xx under the same key, with a wait between attempts."
        }
        Mistake::ServiceDidNotWrite => {
            "No retry can help here. Tell a person, or leave this scenario out of a check that fails on it."
        }
    }
}

/// "a, b, c and 4 more".
pub(super) fn some_of(items: &[String]) -> String {
    const SHOWN: usize = 5;
    if items.len() <= SHOWN + 1 {
        return word::list(items, "and");
    }
    format!("{} and {} more", items[..SHOWN].join(", "), items.len() - SHOWN)
}
