//! Plain HTTP APIs, which differ only in where they take their key.

use super::call::{Call, Protocol};

pub(super) const PROTOCOL: Protocol = Protocol {
    // The first is that of Stripe and of the IETF's draft, and the last is from OASIS Repeatable Requests.
    key_headers: &["Idempotency-Key", "X-Idempotency-Key", "PayPal-Request-Id", "Repeatability-Request-ID"],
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
