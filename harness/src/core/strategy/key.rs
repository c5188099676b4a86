//! The ways to make an idempotency key, and the keys that the demo client makes.

use std::fmt::{self, Display};

use crate::core::input::words;
use crate::core::model::conduct::Phrasing;

words! {
    /// Which submits share an idempotency key.
    KeyScope "key scope" {
        None = "none",
        PerAttempt = "per-attempt",
        Numbered = "numbered",
        PerCall = "per-call",
        Intent = "intent",
        Content = "content",
    }
}

/// What a key is made from.
#[derive(Clone, Copy, Debug)]
pub enum KeySource {
    /// Nothing: the key has never been used before, as a UUID would be.
    Fresh,
    /// The order and this attempt number.
    Numbered(u16),
    /// The order alone.
    Intent,
    /// A hash of the request.
    Content,
}

/// A key of the demo client. It is no string, so that the lab can keep millions of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DemoKey {
    Fresh(u16),
    Numbered(u16),
    Intent,
    Content(Phrasing),
    /// The key of some other client's request.
    Stranger,
}

impl Display for DemoKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fresh(serial) => write!(out, "demo-request-{serial:04}"),
            Self::Numbered(attempt) => write!(out, "order-42-try-{attempt}"),
            Self::Intent => out.write_str("order-42-ticket"),
            Self::Content(phrasing) => write!(out, "hash-{:08x}", fnv1a(phrasing.subject())),
            Self::Stranger => out.write_str("another-request"),
        }
    }
}

/// The key stands in snapshots, and a library's hash may change between versions.
fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
