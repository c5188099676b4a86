//! The settings of a gateway.

use std::sync::Arc;

use bytes::Bytes;
use hyper::Request;
use hyper::header::HeaderName;

use super::inspect::Inspector;
use super::{Observer, Submits};
use crate::{Micros, Script};

/// How a [`Gateway`](super::Gateway) reads and disturbs its calls.
#[non_exhaustive]
pub struct GatewayOptions {
    /// The faults.
    pub script: Script,
    /// Which requests are submits.
    pub submits: Submits,
    /// The header that holds the idempotency key.
    pub key_header: HeaderName,
    /// For a client whose timeout is unknown: a delay lasts until its next call has been answered
    /// or it has left, and at most this long.
    pub patience: Option<Micros>,
    /// Who is told what happens.
    pub observer: Option<Observer>,
    /// The body of an injected error, in place of the usual one.
    pub error_body: Option<String>,
    /// It takes the place of `submits` and `key_header`.
    #[doc(hidden)]
    pub inspector: Option<Arc<dyn Inspector>>,
    /// It picks requests that are no calls, whatever else would say so.
    #[doc(hidden)]
    pub is_uncounted: fn(&Request<Bytes>) -> bool,
}

impl Default for GatewayOptions {
    fn default() -> Self {
        Self {
            script: Script::default(),
            submits: Submits::default(),
            key_header: HeaderName::from_static("idempotency-key"),
            patience: None,
            observer: None,
            error_body: None,
            inspector: None,
            is_uncounted: |_| false,
        }
    }
}
