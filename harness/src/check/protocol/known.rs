//! The list of the protocols.

use std::sync::Arc;

use super::call::{Call, Incoming, Protocol, WrittenResource};

/// The first one that recognises a request has it.
pub(super) const PROTOCOLS: &[Protocol] = &[
    super::dynamodb::PROTOCOL,
    super::aws::PROTOCOL,
    super::sentry::PROTOCOL,
    super::json_rpc::PROTOCOL,
    super::graphql::PROTOCOL,
    super::oauth::PROTOCOL,
    super::models::PROTOCOL,
    super::path_rpc::PROTOCOL,
    super::rest::PROTOCOL,
    super::google::PROTOCOL,
];

pub fn recognise(request: &Incoming) -> Arc<dyn Call> {
    match PROTOCOLS.iter().find_map(|protocol| (protocol.recognise)(request)) {
        Some(call) => call,
        None => Arc::new(super::rest::Plain),
    }
}

/// What `request` replaces or removes. `call` is what it was recognised as.
pub fn resource(call: &dyn Call, request: &Incoming) -> Option<WrittenResource> {
    call.resource(request).or_else(|| super::rest::resource(request))
}
