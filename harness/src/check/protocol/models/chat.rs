//! OpenAI's Chat Completions, which many other providers speak too.

use serde_json::{Value, json};

use super::api::{ModelApi, ModelReply, content_text, entries, string};
use crate::check::protocol::conversation::{Conversation, ToolResult, Utterance};

pub(super) const API: ModelApi = ModelApi { read, whole, events };

fn read(body: &Value) -> Conversation {
    let mut conversation = Conversation::default();
    if body["tool_choice"] != "none" {
        conversation.offered =
            entries(&body["tools"]).map(|tool| string(&tool["function"]["name"])).collect();
    }
    let mut calls = &Value::Null;
    for message in entries(&body["messages"]) {
        if message["role"] == "assistant" {
            calls = &message["tool_calls"];
        } else if message["role"] == "tool" {
            let call = entries(calls).find(|call| call["id"] == message["tool_call_id"]);
            conversation.results.push(ToolResult {
                call_id: string(&message["tool_call_id"]),
                tool: call.map(|call| string(&call["function"]["name"])).unwrap_or_default(),
                text: content_text(&message["content"]),
                is_marked_as_error: false,
            });
        }
    }
    conversation
}

fn whole(reply: &ModelReply) -> Value {
    let choice = json!({"index": 0, "message": message(reply), "finish_reason": finish_reason(reply)});
    let mut completion = envelope(reply, "chat.completion", choice);
    completion["usage"] = usage();
    completion
}

fn events(reply: &ModelReply) -> String {
    let chunk = |delta: Value, reason: Option<&str>| {
        envelope(reply, "chat.completion.chunk", json!({"index": 0, "delta": delta, "finish_reason": reason}))
    };
    let mut delta = message(reply);
    if let Some(call) = delta.pointer_mut("/tool_calls/0") {
        call["index"] = 0.into();
    }
    let mut last = chunk(json!({}), Some(finish_reason(reply)));
    last["usage"] = usage();
    format!("data: {}\n\ndata: {last}\n\ndata: [DONE]\n\n", chunk(delta, None))
}

fn envelope(reply: &ModelReply, object: &str, choice: Value) -> Value {
    json!({
        "id": format!("chatcmpl-{}", reply.id), "object": object, "created": 1, "model": reply.model,
        "choices": [choice],
    })
}

fn message(reply: &ModelReply) -> Value {
    match reply.utterance {
        Utterance::Text(text) => json!({"role": "assistant", "content": text}),
        Utterance::ToolCall { name, arguments } => {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let call = json!({"id": format!("call_{}", reply.id), "type": "function", "function": function});
            json!({"role": "assistant", "content": null, "tool_calls": [call]})
        }
    }
}

fn finish_reason(reply: &ModelReply) -> &'static str {
    match reply.utterance {
        Utterance::Text(_) => "stop",
        Utterance::ToolCall { .. } => "tool_calls",
    }
}

fn usage() -> Value {
    json!({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0})
}
