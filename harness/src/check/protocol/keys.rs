//! The one list of the names under which an idempotency key travels. Each protocol brings its own.

use super::call::Incoming;
use super::known::PROTOCOLS;

/// Most services only log these. So they count as a key only where a tool declares them as a parameter.
const IF_DECLARED: [&str; 7] = [
    "request_id",
    "x_request_id",
    "request_key",
    "request_token",
    "request_uuid",
    "client_request_id",
    "client_mutation_id",
];

/// The headers that hold a key. Those of plain HTTP come first, since they are the most usual.
pub fn headers() -> impl Iterator<Item = &'static str> {
    PROTOCOLS.iter().rev().flat_map(|protocol| protocol.key_headers).copied()
}

/// Whether a member of this name holds a key in any request.
pub fn is_key_member(name: &str) -> bool {
    PROTOCOLS.iter().flat_map(|protocol| protocol.key_members).any(|known| is_same_name(known, name))
}

/// A member that holds a key in this request, though it would not in any other.
pub fn own_member(request: &Incoming) -> Option<&'static str> {
    PROTOCOLS.iter().find_map(|protocol| (protocol.own_key_member)(request))
}

/// Whether a header, a member or a tool's parameter of this name may hold a key.
pub fn may_be_key(name: &str) -> bool {
    speaks_of_keys(name)
        || is_key_member(name)
        || headers().chain(IF_DECLARED).any(|known| is_same_name(known, name))
}

/// Whether a name, or a sentence, is about idempotency in so many words.
pub fn speaks_of_keys(text: &str) -> bool {
    let text = text.to_lowercase().replace(['_', '-'], "");
    text.contains("idempoten") || text.contains("dedup")
}

fn is_same_name(left: &str, right: &str) -> bool {
    letters(left).eq(letters(right))
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
}
