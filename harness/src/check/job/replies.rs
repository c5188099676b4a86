//! The bodies with which the built-in service answers a job: the user's own, or one that its client can read.

use serde_json::{Value, json};

use super::operation::OperationPattern;
use super::request::{CallRole, JobRequest};
use crate::check::protocol::Harmless;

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
        let ticket: Value = serde_json::from_str(ticket).unwrap_or_default();
        match self.given(request).or(self.for_writes.as_ref()) {
            Some(template) => request
                .protocol
                .fit_reply(template.replace("{id}", ticket["id"].as_str().unwrap_or_default())),
            None => request.protocol.success(ticket),
        }
    }

    /// The body for a harmless call, if it needs more than `{}`. `serial` makes each token a new one.
    pub fn to_harmless(&self, request: &JobRequest, serial: u64) -> Option<String> {
        if let Some(text) = self.given(request) {
            return Some(request.protocol.fit_reply(text.clone()));
        }
        match request.protocol.harmless_reply(serial) {
            // Whoever wrote `--submit` may still read an ID from the other calls' replies.
            None if request.role == CallRole::Harmless(Harmless::LeftOut) => {
                Some(json!({"id": format!("R-{serial:04}")}).to_string())
            }
            reply => reply,
        }
    }

    /// The user's own reply for this operation.
    pub fn given(&self, request: &JobRequest) -> Option<&String> {
        self.by_operation
            .iter()
            .find(|(pattern, _)| pattern.matches(&request.operation))
            .map(|(_, text)| text)
    }
}
