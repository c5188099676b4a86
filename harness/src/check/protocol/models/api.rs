//! What the file of a model API provides, and what those files share.

use serde_json::Value;

use crate::check::protocol::conversation::{Conversation, Utterance};

#[derive(Debug)]
pub(super) struct ModelApi {
    pub read: fn(&Value) -> Conversation,
    pub whole: fn(&ModelReply) -> Value,
    /// The same reply as server-sent events.
    pub events: fn(&ModelReply) -> String,
}

pub(super) struct ModelReply<'a> {
    pub id: &'a str,
    pub model: &'a str,
    pub utterance: Utterance<'a>,
}

/// Anything but an array has none.
pub(super) fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// It is empty unless `value` is a string.
pub(super) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The text of a tool's result, which may be a string or a list of blocks.
pub(super) fn content_text(content: &Value) -> String {
    match content {
        Value::Null | Value::String(_) => string(content),
        Value::Array(blocks) => {
            blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}

/// Each event is named after its member `type`.
pub(super) fn named_events(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("event: {}\ndata: {event}\n\n", string(&event["type"]))).collect()
}
