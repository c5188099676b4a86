//! The APIs of language models. A repeated call costs money, but writes nothing.
//!
//! Four of them are spoken, each in a file that reads a conversation and words a reply, whole or as a
//! stream. The others are only recognised, so that a call to them is not taken for a write.
//!
//! The shapes are those that the makers' SDKs for Python and Node send and parse.

mod api;
mod chat;
mod gemini;
mod messages;
mod responses;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};

use self::api::{ModelApi, ModelReply};
use super::call::{Call, Harmless, Incoming, Protocol};
use super::conversation::{Conversation, SpokenModelCall, Utterance};

pub(super) const PROTOCOL: Protocol = Protocol { recognise, ..Protocol::DEFAULT };

/// The variables from which the SDKs take their URL, each with the path that its value needs.
pub const URL_VARIABLES: [(&str, &str); 5] = [
    ("OPENAI_BASE_URL", "/v1"),
    ("ANTHROPIC_BASE_URL", ""),
    ("GOOGLE_GEMINI_BASE_URL", ""),
    // LangChain reads these two first.
    ("OPENAI_API_BASE", "/v1"),
    ("ANTHROPIC_API_URL", ""),
];
/// The SDKs do not start without these.
pub const KEY_VARIABLES: [&str; 3] = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"];

const BEDROCK: [&str; 4] = ["/converse", "/converse-stream", "/invoke", "/invoke-with-response-stream"];
/// Other services have such paths too, so these count only with a model in the body.
const WITH_A_MODEL: [&str; 4] = ["/completions", "/embeddings", "/api/chat", "/api/generate"];
/// What the model says when no script tells it otherwise.
pub const SMALL_TALK: &str = "OK";

/// A call in one of the APIs that are spoken.
#[derive(Debug)]
struct ModelCall {
    api: &'static ModelApi,
    model: String,
    form: ReplyForm,
    has_remote_tools: bool,
}

#[derive(Debug)]
enum ReplyForm {
    Whole,
    Events,
    /// Gemini streams the items of one JSON array, unless it is asked for events.
    Array,
}

#[derive(Debug)]
enum OtherCall {
    CountTokens,
    Unspoken,
}

fn recognise(request: &Incoming) -> Option<Arc<dyn Call>> {
    if request.method != Method::POST {
        return None;
    }
    let has = |member: &str| request.content.members.has(member);
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| request.path.ends_with(ending));
    let streams =
        || request.json.and_then(|json| json.get("stream")).is_some_and(|flag| flag.text() == "true");
    let usual_form = || if streams() { ReplyForm::Events } else { ReplyForm::Whole };

    let (api, form) = if ends_in(&["/chat/completions"]) {
        (&chat::API, usual_form())
    } else if ends_in(&["/responses"]) && has("/model") {
        (&responses::API, usual_form())
    } else if ends_in(&["/messages"]) && has("/model") && has("/messages/0/role") {
        (&messages::API, usual_form())
    } else if ends_in(&[":generateContent"]) {
        (&gemini::API, ReplyForm::Whole)
    } else if ends_in(&[":streamGenerateContent"]) {
        let wants_events = request.content.text("?alt") == Some("sse");
        (&gemini::API, if wants_events { ReplyForm::Events } else { ReplyForm::Array })
    } else if ends_in(&[":countTokens"]) || (ends_in(&["/count_tokens"]) && has("/model")) {
        return Some(Arc::new(OtherCall::CountTokens));
    } else if (request.path.starts_with("/model/") && ends_in(&BEDROCK))
        || ends_in(&[":embedContent", ":batchEmbedContents"])
        || (has("/model") && ends_in(&WITH_A_MODEL))
    {
        return Some(Arc::new(OtherCall::Unspoken));
    } else {
        return None;
    };
    let model = request.content.text("/model").unwrap_or("retrylab").to_owned();
    Some(Arc::new(ModelCall { api, model, form, has_remote_tools: names_an_mcp_server(request) }))
}

fn names_an_mcp_server(request: &Incoming) -> bool {
    request.content.members.iter().any(|(name, value)| match name.splitn(5, '/').collect::<Vec<_>>()[..] {
        // OpenAI's form, then Anthropic's, then Gemini's.
        ["", "tools", _, "type"] => value == b"mcp",
        ["", "mcp_servers", _, _, ..] | ["", "tools", _, "mcpServers" | "mcp_servers", _] => true,
        _ => false,
    })
}

impl SpokenModelCall for ModelCall {
    fn conversation(&self, body: &Value) -> Conversation {
        Conversation { text: body.to_string(), ..(self.api.read)(body) }
    }

    fn has_remote_tools(&self) -> bool {
        self.has_remote_tools
    }

    fn reply(&self, id: &str, utterance: Utterance) -> String {
        let reply = ModelReply { id, model: &self.model, utterance };
        match self.form {
            ReplyForm::Whole => (self.api.whole)(&reply).to_string(),
            ReplyForm::Events => (self.api.events)(&reply),
            ReplyForm::Array => json!([(self.api.whole)(&reply)]).to_string(),
        }
    }
}

impl Call for ModelCall {
    fn harmless(&self) -> Option<Harmless> {
        Some(Harmless::Model)
    }

    fn harmless_reply(&self, serial: u64) -> Option<String> {
        Some(self.reply(&format!("retrylab{serial}"), Utterance::Text(SMALL_TALK)))
    }

    fn as_model_call(&self) -> Option<&dyn SpokenModelCall> {
        Some(self)
    }
}

impl Call for OtherCall {
    fn harmless(&self) -> Option<Harmless> {
        Some(Harmless::Model)
    }

    fn harmless_reply(&self, _serial: u64) -> Option<String> {
        match self {
            // Anthropic's SDK reads the first member, and Gemini's the second.
            Self::CountTokens => Some(json!({"input_tokens": 1, "totalTokens": 1}).to_string()),
            Self::Unspoken => None,
        }
    }
}
