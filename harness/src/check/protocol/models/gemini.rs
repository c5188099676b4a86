//! Google's Gemini: `generateContent` and `streamGenerateContent`.

use serde_json::{Value, json};

use super::api::{ModelApi, ModelReply, string};
use crate::check::protocol::conversation::{Conversation, ToolResult, Utterance};
use crate::check::protocol::words_of;

pub(super) const API: ModelApi = ModelApi { read, whole, events };

fn read(body: &Value) -> Conversation {
    let mut conversation = Conversation::default();
    let mode = &member(member(body, "toolConfig"), "functionCallingConfig")["mode"];
    if !string(mode).eq_ignore_ascii_case("none") {
        let functions =
            one_or_many(&body["tools"]).flat_map(|tool| one_or_many(member(tool, "functionDeclarations")));
        conversation.offered = functions.map(|function| string(&function["name"])).collect();
    }
    for part in one_or_many(&body["contents"]).flat_map(|content| one_or_many(&content["parts"])) {
        let result = member(part, "functionResponse");
        if result.is_object() {
            conversation.results.push(ToolResult {
                call_id: string(&result["id"]),
                tool: string(&result["name"]),
                text: result["response"].to_string(),
                is_marked_as_error: false,
            });
        }
    }
    conversation
}

/// Google's APIs take `tool_config` for `toolConfig` too.
fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    object.get(name).unwrap_or_else(|| &object[words_of(name).join("_")])
}

/// They also take a single entry for a list of one.
fn one_or_many(value: &Value) -> impl Iterator<Item = &Value> {
    match value {
        Value::Null => [].iter(),
        Value::Array(entries) => entries.iter(),
        one => std::slice::from_ref(one).iter(),
    }
}

fn whole(reply: &ModelReply) -> Value {
    let part = match reply.utterance {
        Utterance::Text(text) => json!({"text": text}),
        Utterance::ToolCall { name, arguments } => {
            json!({"functionCall": {"id": format!("call_{}", reply.id), "name": name, "args": arguments}})
        }
    };
    json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 0, "candidatesTokenCount": 0, "totalTokenCount": 0},
        "modelVersion": reply.model, "responseId": reply.id,
    })
}

fn events(reply: &ModelReply) -> String {
    format!("data: {}\r\n\r\n", whole(reply))
}
