//! The list of the protocols.

use std::sync::Arc;

use super::call::{Call, Incoming, Protocol};

/// The first one that recognises a request has it.
pub(super) const PROTOCOLS: &[Protocol] = &[
    super::aws::PROTOCOL,
    super::json_rpc::PROTOCOL,
    super::graphql::PROTOCOL,
    super::oauth::PROTOCOL,
    super::models::PROTOCOL,
    super::path_rpc::PROTOCOL,
    super::rest::PROTOCOL,
];

pub fn recognise(request: &Incoming) -> Arc<dyn Call> {
    match PROTOCOLS.iter().find_map(|protocol| (protocol.recognise)(request)) {
        Some(call) => call,
        None => Arc::new(super::rest::Plain),
    }
}
