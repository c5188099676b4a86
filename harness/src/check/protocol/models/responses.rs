//! OpenAI's Responses.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::api::{ModelApi, ModelReply, content_text, entries, named_events, string};
use crate::check::protocol::conversation::{Conversation, ToolResult, Utterance};

pub(super) const API: ModelApi = ModelApi { read, whole, events };

fn read(body: &Value) -> Conversation {
    let continues = body["previous_response_id"].as_str().map(str::to_owned);
    let mut conversation = Conversation { continues, ..Conversation::default() };
    if body["tool_choice"] != "none" {
        let functions = entries(&body["tools"]).filter(|tool| tool["type"] == "function");
        conversation.offered = functions.map(|tool| string(&tool["name"])).collect();
    }
    let mut tools: HashMap<String, String> = HashMap::new();
    for item in entries(&body["input"]) {
        let call_id = string(&item["call_id"]);
        if item["type"] == "function_call" {
            tools.insert(call_id, string(&item["name"]));
        } else if item["type"] == "function_call_output" {
            let (tool, text) = (tools.remove(&call_id).unwrap_or_default(), content_text(&item["output"]));
            conversation.results.push(ToolResult { call_id, tool, text, is_marked_as_error: false });
        }
    }
    conversation
}

fn whole(reply: &ModelReply) -> Value {
    json!({
        "id": format!("resp_{}", reply.id), "object": "response", "created_at": 1, "status": "completed",
        "model": reply.model, "output": [item(reply)], "error": null, "incomplete_details": null,
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        "usage": {
            "input_tokens": 0, "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": 0, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 0,
        },
    })
}

fn item(reply: &ModelReply) -> Value {
    let id = reply.id;
    match reply.utterance {
        Utterance::Text(text) => json!({
            "type": "message", "id": format!("msg_{id}"), "status": "completed", "role": "assistant",
            "content": [text_part(text)],
        }),
        Utterance::ToolCall { name, arguments } => json!({
            "type": "function_call", "id": format!("fc_{id}"), "call_id": format!("call_{id}"),
            "status": "completed", "name": name, "arguments": arguments.to_string(),
        }),
    }
}

fn text_part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn events(reply: &ModelReply) -> String {
    let item = item(reply);
    // The SDKs build the reply up from the events, so it has to start empty.
    let (mut begun, mut begun_item) = (whole(reply), item.clone());
    (begun["status"], begun["output"], begun["usage"]) = (json!("in_progress"), json!([]), Value::Null);
    begun_item["status"] = json!("in_progress");
    let mut within_item = match reply.utterance {
        Utterance::Text(text) => {
            begun_item["content"] = json!([]);
            vec![
                json!({"type": "response.content_part.added", "content_index": 0, "part": text_part("")}),
                json!({"type": "response.output_text.delta", "content_index": 0, "delta": text, "logprobs": []}),
                json!({"type": "response.output_text.done", "content_index": 0, "text": text, "logprobs": []}),
                json!({"type": "response.content_part.done", "content_index": 0, "part": text_part(text)}),
            ]
        }
        Utterance::ToolCall { name, .. } => {
            begun_item["arguments"] = json!("");
            vec![
                json!({"type": "response.function_call_arguments.delta", "delta": item["arguments"]}),
                json!({"type": "response.function_call_arguments.done", "name": name, "arguments": item["arguments"]}),
            ]
        }
    };
    for event in &mut within_item {
        (event["item_id"], event["output_index"]) = (item["id"].clone(), json!(0));
    }

    let mut events = vec![
        json!({"type": "response.created", "response": begun}),
        json!({"type": "response.in_progress", "response": begun}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": begun_item}),
    ];
    events.extend(within_item);
    events.push(json!({"type": "response.output_item.done", "output_index": 0, "item": item}));
    events.push(json!({"type": "response.completed", "response": whole(reply)}));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = json!(number);
    }
    named_events(events)
}
