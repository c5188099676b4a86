//! The bodies with which the built-in service answers a job: the user's own, or one that its client can read.

use serde_json::{Value, json};

use super::{CallRole, Harmless, JobRequest, ModelApi, OperationPattern, Rpc};

#[derive(Clone, Debug, Default)]
pub struct Replies {
    /// `--reply OP=FILE`.
    pub by_operation: Vec<(OperationPattern, String)>,
    /// `--reply FILE`, for every other write.
    pub for_writes: Option<String>,
    /// `--error-reply FILE`.
    pub error: Option<String>,
}

impl Replies {
    /// The body of a success. `ticket` is the JSON of the ticket that the write made.
    pub fn to_write(&self, request: &JobRequest, ticket: &str) -> String {
        let mut ticket: Value = serde_json::from_str(ticket).unwrap_or_default();
        if let Some(template) = self.given(request).or(self.for_writes.as_ref()) {
            return with_rpc_id(template.replace("{id}", ticket["id"].as_str().unwrap_or_default()), request);
        }
        match &request.rpc {
            _ if request.wants_no_body => return String::new(),
            Some(Rpc::AwsQuery(action)) => return aws_xml(action, ticket["id"].as_str().unwrap_or_default()),
            Some(Rpc::GraphQl { field, .. }) => ticket["data"] = json!({field: ticket.clone()}),
            _ => {}
        }
        in_envelope(request, ticket).to_string()
    }

    /// The body for a harmless call, if it needs more than `{}`. `serial` makes each token a new one.
    pub fn to_harmless(&self, request: &JobRequest, serial: u64) -> Option<String> {
        if let Some(text) = self.given(request) {
            return Some(with_rpc_id(text.clone(), request));
        }
        let body = match (request.role, &request.rpc) {
            _ if request.wants_no_body => return Some(String::new()),
            (_, Some(Rpc::Json { id: None, .. })) => return Some(String::new()),
            (_, Some(Rpc::AwsQuery(action))) => return Some(aws_xml(action, "")),
            (_, Some(Rpc::Json { .. })) => in_envelope(request, json!({})),
            (_, Some(Rpc::GraphQl { field, .. })) => json!({"data": {field: {}}}),
            (CallRole::Harmless(Harmless::Token), _) => {
                json!({"access_token": format!("retrylab-token-{serial}"), "token_type": "Bearer", "expires_in": 3600})
            }
            (CallRole::Harmless(Harmless::Model(ModelApi::ChatCompletions)), _) => json!({
                "id": "retrylab", "object": "chat.completion", "created": 0, "model": "retrylab",
                "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "OK"}}],
                "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
            }),
            (CallRole::Harmless(Harmless::Model(ModelApi::Messages)), _) => json!({
                "id": "retrylab", "type": "message", "role": "assistant", "model": "retrylab", "stop_reason": "end_turn",
                "content": [{"type": "text", "text": "OK"}], "usage": {"input_tokens": 0, "output_tokens": 0},
            }),
            // Whoever wrote `--submit` may still read an ID from the other calls' replies.
            (CallRole::Harmless(Harmless::LeftOut), _) => json!({"id": format!("R-{serial:04}")}),
            _ => return None,
        };
        Some(body.to_string())
    }

    /// The user's own reply for this operation.
    pub fn given(&self, request: &JobRequest) -> Option<&String> {
        self.by_operation
            .iter()
            .find(|(pattern, _)| pattern.matches(&request.operation))
            .map(|(_, text)| text)
    }
}

fn aws_xml(action: &str, id: &str) -> String {
    format!(
        "<{action}Response><{action}Result><MessageId>{id}</MessageId></{action}Result></{action}Response>"
    )
}

fn in_envelope(request: &JobRequest, result: Value) -> Value {
    match &request.rpc {
        Some(Rpc::Json { id, .. }) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        _ => result,
    }
}

/// A JSON-RPC client ignores a reply without the ID of its request, which no file can know.
fn with_rpc_id(text: String, request: &JobRequest) -> String {
    match (&request.rpc, serde_json::from_str::<Value>(&text)) {
        (Some(Rpc::Json { id, .. }), Ok(mut reply)) if reply.get("jsonrpc").is_some() => {
            reply["id"] = json!(id);
            reply.to_string()
        }
        _ => text,
    }
}
