//! What the reports of `check-client` say about the stand-in model.

use crate::check::client::judge::diagnose::{Diagnosis, Mistake};
use crate::check::client::judge::model::{ModelTrouble, ResultDoubt};
use crate::check::stand_in::quote;
use crate::core::input::word::some_of;

const SPOKEN: &str = "OpenAI's Chat Completions and Responses, Anthropic's Messages and Gemini";

/// `or_mcp` ends the advice for a command that never called the model.
pub(super) fn trouble_text(trouble: &ModelTrouble, intercepts: bool, or_mcp: &str) -> String {
    match trouble {
        ModelTrouble::NeverCalled { unspoken: Some(call) } => format!(
            "the command called a model with {call}, and the stand-in model speaks only {SPOKEN}. Have the agent use one of those."
        ),
        ModelTrouble::NeverCalled { unspoken: None } if intercepts => "the command never called the stand-in model. Its model must not be on loopback or let through, and a client that ignores HTTPS_PROXY may have called the real service.".to_owned() + or_mcp,
        ModelTrouble::NeverCalled { unspoken: None } => "the command never called the stand-in model. Have its SDK read OPENAI_BASE_URL, ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL. If its URL is fixed, add --intercept.".to_owned() + or_mcp,
        ModelTrouble::NeverAsked { tool, offered_none: true } => format!(
            "the model could not ask for {tool}, because the agent offered it no tools. It has to send them in the API's `tools`."
        ),
        ModelTrouble::NeverAsked { tool, offered_none: false } => format!(
            "even without faults, the agent ended before the model could ask for {tool}. Check the arguments of the call before it, and the agent's limit on turns."
        ),
        ModelTrouble::PassedOver { tool } => format!(
            "the model passed over {tool}, because the agent did not offer it at that point. Put --model-calls in the order in which the agent offers its tools."
        ),
        ModelTrouble::StartedAgain { tool, was_heard: false } => format!(
            "even without faults, the stand-in model asked for {tool} more than once, because it never got its result. It reads a result only in the API's own form, and not in a user's message. If the command has several tasks, give it one."
        ),
        ModelTrouble::StartedAgain { tool, was_heard: true } => format!(
            "even without faults, the stand-in model asked for {tool} in more than one conversation, and that wrote the same twice. A real model might not have. Give the command one task."
        ),
        ModelTrouble::NewTools(tools) => format!(
            "after the fault, the agent offered its model {}, which it does not in the clean run. The stand-in model asked for none, and a real one might write again that way. Check that part of the agent on its own.",
            some_of(tools)
        ),
        ModelTrouble::Result { tool, text, doubt } => doubt_text(*doubt, tool, &quote(text), intercepts),
    }
}

fn doubt_text(doubt: ResultDoubt, tool: &str, result: &str, intercepts: bool) -> String {
    let how_to_be_seen = if intercepts {
        "If its client ignores HTTPS_PROXY, it may have called the real service: set the client's proxy from that variable."
    } else {
        "Have it use BASE_URL, or add --intercept if its URL is fixed."
    };
    match doubt {
        ResultDoubt::ErrorWithoutFault => format!(
            "even without faults, {tool} gave the model an error: `{result}`. Check its arguments in --model-calls. If it needs a particular reply from the service, give one with --reply OP=FILE."
        ),
        ResultDoubt::NeverRan => format!(
            "even without faults, no call of {tool} arrived, and its result reads like an error: `{result}`. Check its arguments in --model-calls. {how_to_be_seen} If it is meant to make no call, leave it out."
        ),
        ResultDoubt::NoCallSeen => format!(
            "no call of {tool} arrived, although it gave the model a result: `{result}`. {how_to_be_seen}"
        ),
        ResultDoubt::Misread => format!(
            "the calls of {tool} went well, but the stand-in model took its result for an error, and asked again: `{result}`. If that is a success, word it as it is without faults. If not, start it with \"Error\"."
        ),
        ResultDoubt::Unclear => format!(
            "a call of {tool} failed, and the stand-in model could not tell whether its result is an error: `{result}`. A real model might ask again. If it is an error, start it with \"Error\". If not, word it as it is without faults."
        ),
    }
}

/// What to add to the cause of a duplicate, and the fix if the usual one would mislead.
pub(super) fn advice(diagnosis: &Diagnosis) -> (String, Option<&'static str>) {
    let Some(part) = &diagnosis.models_part else { return (String::new(), None) };
    let mut cause = String::new();
    if let Some(tool) = &part.asked_again {
        cause += &format!(" The model had asked for {tool} again after its error, as real models do.");
    }
    if part.key_is_call_id {
        cause += " The key is made from the ID of the model's call, which is new each time that it asks.";
    }
    let fix = match diagnosis.mistake {
        _ if diagnosis.keys_were_ignored => None,
        Mistake::NoKey if diagnosis.tool_key.is_none() => Some(
            "Have the tool's code send an Idempotency-Key that it makes from the action (here INTENT_ID) and the step. The ID of the model's call will not do, because it is new each time.",
        ),
        Mistake::KeyChanged => Some(
            "Make the key from the action (here INTENT_ID) and the step, so that it is the same when the model asks again.",
        ),
        _ => None,
    };
    (cause, fix)
}
