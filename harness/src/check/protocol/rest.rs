//! Plain HTTP APIs: where they take their key, and what a PUT or a DELETE writes.

use http::Method;

use super::call::{Call, Incoming, Protocol, ResourceChange, WrittenResource};
use super::words::words_of;

pub(super) const PROTOCOL: Protocol = Protocol {
    key_headers: &[
        // Stripe, and the IETF's draft.
        "Idempotency-Key",
        "X-Idempotency-Key",
        "PayPal-Request-Id",
        // OASIS Repeatable Requests.
        "Repeatability-Request-ID",
        // Standard Webhooks, and Svix, whose scheme that grew from.
        "webhook-id",
        "svix-id",
    ],
    key_members: &[
        "idempotency_key",
        "idempotency_token",
        "idempotency_id",
        "idempotence_key",
        "deduplication_id",
        "dedup_key",
    ],
    ..Protocol::DEFAULT
};

#[derive(Debug)]
pub(super) struct Plain;

impl Call for Plain {}

/// A parameter whose name ends in one of these picks the resource, as in `DELETE /items?item_id=7`.
const PICKING_WORDS: [&str; 8] = ["id", "ids", "uuid", "key", "name", "filename", "path", "number"];
/// With one of these in its name it is about the request or its sender, and may be new in a retry.
const PASSING_WORDS: [&str; 8] =
    ["request", "trace", "correlation", "attempt", "retry", "idempotency", "api", "access"];

/// RFC 9110 has PUT and DELETE act on the resource that the URL names.
pub(super) fn resource(request: &Incoming) -> Option<WrittenResource> {
    let change = match *request.method {
        Method::PUT if request.header("if-none-match") == "*" => ResourceChange::Create,
        Method::PUT => ResourceChange::Put,
        Method::DELETE => ResourceChange::Delete,
        _ => return None,
    };
    let mut name = request.path.to_owned();
    for (parameter, value) in request.content.members.iter().filter(|(name, _)| picks_the_resource(name)) {
        name += &format!("{parameter}={}", String::from_utf8_lossy(value));
    }
    Some(WrittenResource { name, named_by: None, change })
}

fn picks_the_resource(member: &str) -> bool {
    let Some(parameter) = member.strip_prefix('?') else { return false };
    let words = words_of(parameter);
    words.last().is_some_and(|last| PICKING_WORDS.contains(&&**last))
        && !words.iter().any(|word| PASSING_WORDS.contains(&&**word))
}
