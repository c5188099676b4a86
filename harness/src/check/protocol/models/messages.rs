//! Anthropic's Messages.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::api::{ModelApi, ModelReply, content_text, entries, named_events, string};
use crate::check::protocol::conversation::{Conversation, ToolResult, Utterance};

pub(super) const API: ModelApi = ModelApi { read, whole, events };

fn read(body: &Value) -> Conversation {
    // The SDKs' tool runners open a thread, and then send only what is new.
    let continues = body["thread"]["previous_message_id"].as_str().map(str::to_owned);
    let mut conversation = Conversation { continues, ..Conversation::default() };
    if body["tool_choice"]["type"] != "none" {
        conversation.offered = entries(&body["tools"]).map(|tool| string(&tool["name"])).collect();
        conversation.keeps_its_tools = conversation.continues.is_some() && body["tools"].is_null();
    }
    let mut tools: HashMap<String, String> = HashMap::new();
    for block in entries(&body["messages"]).flat_map(|message| entries(&message["content"])) {
        if block["type"] == "tool_use" {
            tools.insert(string(&block["id"]), string(&block["name"]));
        } else if block["type"] == "tool_result" {
            let call_id = string(&block["tool_use_id"]);
            conversation.results.push(ToolResult {
                tool: tools.remove(&call_id).unwrap_or_default(),
                call_id,
                text: content_text(&block["content"]),
                is_marked_as_error: block["is_error"] == true,
            });
        }
    }
    conversation
}

fn whole(reply: &ModelReply) -> Value {
    let (block, stop_reason) = match reply.utterance {
        Utterance::Text(text) => (json!({"type": "text", "text": text}), "end_turn"),
        Utterance::ToolCall { name, arguments } => {
            let id = format!("toolu_{}", reply.id);
            (json!({"type": "tool_use", "id": id, "name": name, "input": arguments}), "tool_use")
        }
    };
    json!({
        "id": format!("msg_{}", reply.id), "type": "message", "role": "assistant", "model": reply.model,
        "content": [block], "stop_reason": stop_reason, "stop_sequence": null,
        "usage": {"input_tokens": 0, "output_tokens": 0},
    })
}

fn events(reply: &ModelReply) -> String {
    // The SDKs build the message up from the events, so it and its block have to start empty.
    let mut message = whole(reply);
    let (mut block, stop_reason) = (message["content"][0].take(), message["stop_reason"].take());
    message["content"] = json!([]);
    let delta = match reply.utterance {
        Utterance::Text(text) => {
            block["text"] = json!("");
            json!({"type": "text_delta", "text": text})
        }
        Utterance::ToolCall { arguments, .. } => {
            block["input"] = json!({});
            json!({"type": "input_json_delta", "partial_json": arguments.to_string()})
        }
    };
    let end = json!({"stop_reason": stop_reason, "stop_sequence": null});
    named_events([
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": end, "usage": {"output_tokens": 0}}),
        json!({"type": "message_stop"}),
    ])
}
