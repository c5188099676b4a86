//! What the file of a protocol provides.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use http::{HeaderMap, Method};
use serde_json::Value;

use super::content::Content;
use super::content::json::JsonText;
use super::conversation::SpokenModelCall;

/// A request, as a protocol sees it.
#[derive(Clone, Copy)]
pub struct Incoming<'a> {
    pub method: &'a Method,
    pub path: &'a str,
    pub headers: &'a HeaderMap,
    pub content: &'a Content,
    /// It has been opened, if it was compressed.
    pub body: &'a [u8],
    /// The body, if it is JSON.
    pub json: Option<JsonText<'a>>,
}

impl Incoming<'_> {
    /// It is empty if there is no such header.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

pub(super) struct Protocol {
    pub recognise: fn(&Incoming) -> Option<Arc<dyn Call>>,
    /// The headers that hold an idempotency key, the most usual first.
    pub key_headers: &'static [&'static str],
    /// The members of a body or a query that do. Case, `_` and `-` make no difference.
    pub key_members: &'static [&'static str],
    /// Names a member that holds a key in this request, though it would not in any other.
    pub own_key_member: fn(&Incoming) -> Option<&'static str>,
}

impl Protocol {
    /// What a protocol need not say.
    pub const DEFAULT: Self =
        Self { recognise: |_| None, key_headers: &[], key_members: &[], own_key_member: |_| None };
}

/// One request that a protocol has recognised.
pub trait Call: Debug + Send + Sync {
    /// The name of what is called, where the path does not say.
    fn name(&self) -> Option<String> {
        None
    }

    /// The name of what it does, which is the same whether it is sent alone or in a batch.
    fn effect_name(&self) -> Option<String> {
        self.name()
    }

    /// What it asks for as JSON, if the body says that in a language of its own.
    fn arguments(&self, _request: &Incoming) -> Option<String> {
        None
    }

    /// The calls in it, if its protocol has its own way to send several.
    fn items(&self, _request: &Incoming) -> Vec<BatchEntry> {
        Vec::new()
    }

    /// Puts the replies to those [`items`](Self::items) together.
    fn join_replies(&self, replies: Vec<String>) -> String {
        replies.concat()
    }

    /// Why it may be repeated although it is a POST.
    fn harmless(&self) -> Option<Harmless> {
        None
    }

    /// Whether it only tells a monitor what has happened, as an error report does.
    fn is_report(&self) -> bool {
        false
    }

    /// The thing that it replaces or removes, where its protocol says more about that than HTTP does.
    fn resource(&self, _request: &Incoming) -> Option<WrittenResource> {
        None
    }

    /// A key that is in no header and no member: what it is called, and its text.
    fn own_key(&self) -> Option<(&'static str, String)> {
        None
    }

    /// Whether it holds several calls.
    fn is_batch(&self) -> bool {
        false
    }

    /// Whether a member belongs to the envelope, and so may differ between two attempts at one write.
    fn is_envelope(&self, _member: &str) -> bool {
        false
    }

    /// The body of the reply to a write that has made `ticket`.
    fn success(&self, ticket: Value) -> String {
        ticket.to_string()
    }

    /// The body of the reply to a harmless call, if its client needs more than `{}`. `serial` is new for each call.
    fn harmless_reply(&self, _serial: u64) -> Option<String> {
        None
    }

    /// Itself, if it is in an API that the stand-in model speaks.
    fn as_model_call(&self) -> Option<&dyn SpokenModelCall> {
        None
    }

    /// What makes the body of an error from its status, if its client cannot read the usual one.
    fn error_body(&self) -> Option<fn(u16) -> String> {
        None
    }

    /// Fits a reply from the user's file to this request.
    fn fit_reply(&self, text: String) -> String {
        text
    }
}

/// One call of a batch.
pub struct BatchEntry {
    pub call: Arc<dyn Call>,
    pub content: Content,
    /// What comes before the names of its members in the batch, as in `/items/0`.
    pub place: String,
    /// Where its JSON is in the body, if it is there as it stands.
    pub span: Option<Range<usize>>,
}

/// The one thing that a write replaces or removes. Any number of such writes to it are one effect.
pub struct WrittenResource {
    pub name: String,
    /// The members that name it. `None` if the URL does.
    pub named_by: Option<String>,
    pub change: ResourceChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceChange {
    Put,
    /// It is refused if the resource exists.
    Create,
    /// It is refused if the resource is gone.
    Delete,
    /// It succeeds even then.
    Clear,
}

/// Why a call may be repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harmless {
    /// GET, HEAD or OPTIONS.
    Read,
    Token,
    /// It only asks for data. The text says how that is known, as in "a GraphQL query".
    Query(&'static str),
    /// Its definition says so.
    ReadOnlyTool,
    Model,
    /// It tells a monitor about the program, and is no part of its work.
    Telemetry,
    /// `--harmless` names it.
    Declared,
    /// It would be a write, but `--submit` leaves it out.
    LeftOut,
}
