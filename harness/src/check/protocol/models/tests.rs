//! Holds each API to the same conversation. `.ci/run unchanged` has the makers' SDKs read the replies.

use std::sync::Arc;

use http::{HeaderMap, Method};
use serde_json::{Value, json};

use super::super::call::{Call, Incoming};
use super::super::content::Content;
use super::super::content::json::JsonText;
use super::super::conversation::Conversation;

fn recognised(target: &str, body: &Value) -> Arc<dyn Call> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let text = body.to_string();
    let json = JsonText::parse(text.as_bytes());
    let content = &Content::read(query, "application/json", text.as_bytes(), json);
    let headers = &HeaderMap::new();
    let request = Incoming { method: &Method::POST, path, headers, content, body: text.as_bytes(), json };
    super::recognise(&request).unwrap()
}

/// What the model is told by this request, and its reply without a script.
fn exchange(target: &str, body: &Value) -> (Conversation, String) {
    let call = recognised(target, body);
    (call.as_model_call().unwrap().conversation(body), call.harmless_reply(1).unwrap())
}

/// In each, the tool `t` is offered, and its call `c` has returned "boom".
fn requests() -> [(&'static str, Value); 4] {
    let blocks = json!([{"type": "text", "text": "boom"}]);
    let chat = json!({"tools": [{"function": {"name": "t"}}], "messages": [
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "t"}}]},
        {"role": "tool", "tool_call_id": "c", "content": blocks},
    ]});
    let responses = json!({"model": "m", "tools": [{"type": "function", "name": "t"}, {"type": "web_search"}], "input": [
        {"type": "function_call", "call_id": "c", "name": "t"},
        {"type": "function_call_output", "call_id": "c", "output": "boom"},
    ]});
    let messages = json!({"model": "m", "tools": [{"name": "t"}], "messages": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "t"}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": blocks}]},
    ]});
    let gemini = json!({
        "tools": {"function_declarations": [{"name": "t"}]},
        "contents": {"parts": {"function_response": {"id": "c", "name": "t", "response": {"output": "boom"}}}},
    });
    [
        ("/v1/chat/completions", chat),
        ("/v1/responses", responses),
        ("/v1/messages", messages),
        ("/v1beta/models/m:generateContent", gemini),
    ]
}

#[test]
fn each_api_tells_the_same_conversation_and_can_withhold_its_tools() {
    for (target, mut body) in requests() {
        let (Conversation { offered, results, .. }, _) = exchange(target, &body);
        assert_eq!((offered, results.len()), (vec!["t".to_owned()], 1), "{target}");
        assert_eq!((&*results[0].call_id, &*results[0].tool), ("c", "t"), "{target}");
        assert!(results[0].text.contains("boom"), "{target}");

        body["tool_choice"] = if target == "/v1/messages" { json!({"type": "none"}) } else { json!("none") };
        body["toolConfig"] = json!({"functionCallingConfig": {"mode": "NONE"}});
        assert!(exchange(target, &body).0.offered.is_empty(), "{target}");
    }
}

#[test]
fn an_mcp_server_that_the_provider_is_to_call_is_noticed() {
    let [_, responses, messages, gemini] = requests();
    for ((target, mut body), member, value) in [
        (responses, "tools", json!([{"type": "web_search"}, {"type": "mcp", "server_label": "desk"}])),
        (messages, "mcp_servers", json!([{"type": "url", "url": "https://desk.invalid/mcp"}])),
        (gemini, "tools", json!([{"mcpServers": [{"name": "desk"}]}])),
    ] {
        let has_remote_tools =
            |body: &Value| recognised(target, body).as_model_call().unwrap().has_remote_tools();
        assert!(!has_remote_tools(&body), "{target}");
        body[member] = value;
        assert!(has_remote_tools(&body), "{target}");
    }
}

#[test]
fn a_thread_that_is_continued_keeps_its_tools() {
    let thread = json!({"type": "continue", "previous_message_id": "msg_1"});
    let body = json!({"model": "m", "messages": [{"role": "user", "content": "Go on."}], "thread": thread});
    let (conversation, _) = exchange("/v1/messages", &body);
    assert!(conversation.keeps_its_tools);
    assert_eq!(conversation.continues.as_deref(), Some("msg_1"));
}

#[test]
fn a_reply_is_a_stream_only_where_one_is_asked_for() {
    let [.., (_, gemini)] = requests();
    let in_an_array = exchange("/m:streamGenerateContent", &gemini).1;
    assert!(in_an_array.starts_with("[{") && in_an_array.contains("\"OK\""));
    for ((target, mut body), last) in
        requests().into_iter().zip(["[DONE]", "response.completed", "message_stop", "STOP"])
    {
        let whole = exchange(target, &body).1;
        assert!(serde_json::from_str::<Value>(&whole).is_ok() && whole.contains("\"OK\""), "{target}");
        body["stream"] = json!(true);
        let stream = exchange(&target.replace("generateContent", "streamGenerateContent?alt=sse"), &body).1;
        assert!(
            stream.contains("\"OK\"") && stream.rsplit_once("data: ").unwrap().1.contains(last),
            "{stream}"
        );
    }
}
