//! Amazon Web Services: the JSON protocol, the query protocol and S3.

use std::sync::Arc;

use http::Method;
use serde_json::Value;

use super::call::{Call, Harmless, Incoming, Protocol};
use super::content::Syntax;
use super::verbs::harmless_by_name;

pub(super) const PROTOCOL: Protocol = Protocol {
    recognise,
    key_members: &[
        "ClientRequestToken",
        "ClientToken",
        "MessageDeduplicationId",
        "CallerReference",
        "CreatorRequestId",
        "CreationToken",
    ],
    ..Protocol::DEFAULT
};

#[derive(Debug)]
enum AwsCall {
    /// The value of `X-Amz-Target`.
    Target(String),
    /// The `Action` in a form or a query. These older services answer in XML.
    Action(String),
    /// A PUT or a DELETE to S3, whose clients take a body in the reply for an error.
    Object,
}

fn recognise(request: &Incoming) -> Option<Arc<dyn Call>> {
    let form_action =
        if request.content.syntax == Syntax::Form { request.content.text("/Action") } else { None };
    if request.headers.contains_key("x-amz-content-sha256")
        && matches!(*request.method, Method::PUT | Method::DELETE)
    {
        Some(Arc::new(AwsCall::Object))
    } else if let Some(target) = request.headers.get("x-amz-target") {
        Some(Arc::new(AwsCall::Target(String::from_utf8_lossy(target.as_bytes()).into_owned())))
    } else {
        Some(Arc::new(AwsCall::Action(form_action.or(request.content.text("?Action"))?.to_owned())))
    }
}

impl Call for AwsCall {
    fn name(&self) -> Option<String> {
        match self {
            Self::Target(name) | Self::Action(name) => Some(name.clone()),
            Self::Object => None,
        }
    }

    fn harmless(&self) -> Option<Harmless> {
        harmless_by_name(&self.name()?)
    }

    fn success(&self, ticket: Value) -> String {
        match self {
            Self::Target(_) => ticket.to_string(),
            Self::Action(action) => xml(action, ticket["id"].as_str().unwrap_or_default()),
            Self::Object => String::new(),
        }
    }

    fn harmless_reply(&self, _serial: u64) -> Option<String> {
        match self {
            Self::Target(_) => None,
            Self::Action(_) | Self::Object => Some(self.success(Value::Null)),
        }
    }
}

fn xml(action: &str, id: &str) -> String {
    format!(
        "<{action}Response><{action}Result><MessageId>{id}</MessageId></{action}Result></{action}Response>"
    )
}
