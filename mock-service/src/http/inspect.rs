//! Lets retrylab decide what a request is, where its method and path alone cannot say.

use bytes::Bytes;
use hyper::header::HeaderValue;
use hyper::{Request, Response};

use super::body::Body;
pub use super::refusal::{Flaw, Refusal};
pub use super::request::{Content, is_cheap_to_parse};
use crate::{CallCounter, CallId, Plan, TicketId};

/// Reads each request before a [`Gateway`](super::Gateway) gives it a fault.
pub trait Inspector: Send + Sync {
    /// Counts the request in `counter`, or returns `None` if it is no call.
    fn inspect(&self, request: &Request<Bytes>, counter: &mut CallCounter) -> Option<Inspected>;

    /// A request was turned away before it could be inspected.
    fn refused(&self, refusal: Refusal);
}

/// What an [`Inspector`] has made of a request.
pub struct Inspected {
    /// The call as it was counted.
    pub call: CallId,
    /// The call whose fault it gets, if any. This is how a script for the first write can hit a later one.
    pub scripted_as: Option<CallId>,
    /// What happens to it, whatever the script says.
    pub plan: Option<Plan>,
    /// Its idempotency key.
    pub key: Option<String>,
    /// The client would have made this call anyway. So it is no sign that the client has given up
    /// on a call that is being held.
    pub is_routine: bool,
    /// The MCP tool that it calls.
    pub tool: Option<String>,
    /// What it asks for. Without it, the ticket service reads the body itself.
    pub content: Option<Content>,
    /// What makes the body of an injected error from its status, if its client cannot read the usual one.
    pub error_body: Option<fn(u16) -> String>,
}

impl Inspected {
    /// A call that gets the fault which the script has for its own number.
    pub fn new(call: CallId, key: Option<String>) -> Self {
        Self {
            call,
            scripted_as: Some(call),
            plan: None,
            key,
            is_routine: false,
            tool: None,
            content: None,
            error_body: None,
        }
    }
}

/// One submit of a batch.
pub struct BatchItem {
    /// What stands for its `Authorization`. The keys of each caller are kept apart.
    pub caller: Option<HeaderValue>,
    /// Its idempotency key.
    pub key: Option<String>,
    /// What it asks for.
    pub content: Content,
}

/// What became of a batch.
pub struct BatchResult {
    /// For each item, the ticket that it stored.
    pub written: Vec<Option<TicketId>>,
    /// The JSON of each item's ticket, new or replayed, or the reply to the first item that has none.
    pub tickets: Result<Vec<String>, Response<Body>>,
}

/// As an extension of a reply: the status that observers are told of, in place of the reply's own.
#[derive(Clone, Copy)]
pub struct ReportedStatus(pub u16);
