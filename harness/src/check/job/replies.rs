//! The bodies with which the built-in service answers a job: the user's own, or one that its client can read.

use std::sync::Arc;

use serde_json::{Value, json};

use super::pattern::OperationPattern;
use super::request::{CallRole, JobRequest};
use crate::check::protocol::Harmless;
use crate::check::protocol::batch::BatchForm;

/// In a reply file, it stands for a JSON array of the bodies that are stored for the request's path.
pub const WRITTEN: &str = "{written}";

/// Makes that array for a request.
type ListWritten = Arc<dyn Fn(&JobRequest) -> String + Send + Sync>;

#[derive(Clone, Default)]
pub struct Replies {
    /// `--reply OP=FILE`.
    pub by_operation: Vec<(OperationPattern, String)>,
    /// `--reply FILE`, for every other write.
    pub for_writes: Option<String>,
    /// `--error-reply FILE`.
    pub error: Option<String>,
    /// `--keys ignored`: a write under a known key is stored again.
    pub ignores_keys: bool,
    /// The client takes 201 for an error, so a write gets 200.
    pub avoids_201: bool,
    /// Set by the service of one run.
    pub list_written: Option<ListWritten>,
}

impl Replies {
    /// The body of a success. `ticket` is the JSON of the ticket that the write made.
    pub fn to_write(&self, request: &JobRequest, ticket: &str) -> String {
        let mut ticket: Value = serde_json::from_str(ticket).unwrap_or_default();
        if let Some(template) = self.given(request).or(self.for_writes.as_ref()) {
            let text = template.replace("{id}", ticket["id"].as_str().unwrap_or_default());
            return request.protocol.fit_reply(self.with_written(text, request));
        }
        // Slack's SDK, which is such a client, wants this member too.
        if self.avoids_201 && ticket.is_object() {
            ticket["ok"] = true.into();
        }
        request.protocol.success(ticket)
    }

    /// The body of the reply to a batch. `tickets` has the JSON of a ticket for each item that writes.
    pub fn to_batch(&self, request: &JobRequest, form: &BatchForm, tickets: &[String]) -> String {
        if let Some(first) = tickets.first()
            && (self.given(request).is_some() || self.for_writes.is_some())
            && !request.protocol.is_batch()
        {
            return self.to_write(request, first);
        }
        if matches!(form, BatchForm::Members(_)) {
            return form.reply(&*request.protocol, tickets.to_vec());
        }
        let (mut replies, mut tickets) = (Vec::new(), tickets.iter());
        for item in &request.items {
            replies.push(match if item.is_write() { tickets.next() } else { None } {
                Some(ticket) => self.to_write(item, ticket),
                None => self.to_harmless(item, 0).unwrap_or_else(|| "{}".to_owned()),
            });
        }
        form.reply(&*request.protocol, replies)
    }

    /// The status of the reply to a write that has made something new.
    pub fn created_status(&self) -> u16 {
        if self.avoids_201 { 200 } else { 201 }
    }

    /// Fills in [`WRITTEN`].
    pub fn with_written(&self, text: String, request: &JobRequest) -> String {
        match &self.list_written {
            Some(list) if text.contains(WRITTEN) => text.replace(WRITTEN, &list(request)),
            _ => text,
        }
    }

    /// Whether the reply to `request` has [`WRITTEN`] in it, and nothing to put there.
    pub fn lists_nothing(&self, request: &JobRequest) -> bool {
        self.given(request).is_some_and(|text| text.contains(WRITTEN))
            && self.list_written.as_ref().is_some_and(|list| list(request) == "[]")
    }

    pub fn any_has_written(&self) -> bool {
        let given = self.by_operation.iter().map(|(_, text)| text);
        given.chain(&self.for_writes).any(|text| text.contains(WRITTEN))
    }

    /// The body for a harmless call, if it needs more than `{}`. `serial` makes each token a new one.
    pub fn to_harmless(&self, request: &JobRequest, serial: u64) -> Option<String> {
        if let Some(form @ BatchForm::Array) = &request.batch_form
            && (request.protocol.is_batch() || self.given(request).is_none())
        {
            return Some(self.to_batch(request, form, &[]));
        }
        if let Some(text) = self.given(request) {
            return Some(request.protocol.fit_reply(self.with_written(text.clone(), request)));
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
