//! The APIs of language models. A repeated call costs money, but writes nothing.

use std::sync::Arc;

use http::Method;
use serde_json::json;

use super::call::{Call, Harmless, Incoming, Protocol};

pub(super) const PROTOCOL: Protocol = Protocol { recognise, ..Protocol::DEFAULT };

const BEDROCK: [&str; 4] = ["/converse", "/converse-stream", "/invoke", "/invoke-with-response-stream"];
const GEMINI: [&str; 4] = [":generateContent", ":streamGenerateContent", ":embedContent", ":countTokens"];
/// Other services have such paths too, so these count only with a model in the body.
const WITH_A_MODEL: [&str; 6] =
    ["/completions", "/embeddings", "/responses", "/count_tokens", "/api/chat", "/api/generate"];

#[derive(Debug)]
enum ModelCall {
    ChatCompletions,
    Messages,
    Other,
}

fn recognise(request: &Incoming) -> Option<Arc<dyn Call>> {
    let has = |member: &str| request.content.members.has(member);
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| request.path.ends_with(ending));
    let is_bedrock = request.path.starts_with("/model/") && ends_in(&BEDROCK);
    if request.method != Method::POST {
        None
    } else if ends_in(&["/chat/completions"]) {
        Some(Arc::new(ModelCall::ChatCompletions))
    } else if ends_in(&["/messages"]) && has("/model") && has("/messages/0/role") {
        Some(Arc::new(ModelCall::Messages))
    } else if is_bedrock || ends_in(&GEMINI) || (has("/model") && ends_in(&WITH_A_MODEL)) {
        Some(Arc::new(ModelCall::Other))
    } else {
        None
    }
}

impl Call for ModelCall {
    fn harmless(&self) -> Option<Harmless> {
        Some(Harmless::Model)
    }

    fn harmless_reply(&self, _serial: u64) -> Option<String> {
        let body = match self {
            Self::ChatCompletions => json!({
                "id": "retrylab", "object": "chat.completion", "created": 0, "model": "retrylab",
                "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "OK"}}],
                "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
            }),
            Self::Messages => json!({
                "id": "retrylab", "type": "message", "role": "assistant", "model": "retrylab", "stop_reason": "end_turn",
                "content": [{"type": "text", "text": "OK"}], "usage": {"input_tokens": 0, "output_tokens": 0},
            }),
            Self::Other => return None,
        };
        Some(body.to_string())
    }
}
