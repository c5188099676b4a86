//! The ways to make an idempotency key, and the keys that the demo client makes.

use std::fmt::{self, Display};

use crate::core::input::words;

words! {
    /// Which submits share an idempotency key.
    KeyScope "key scope" {
        None = "none",
        PerAttempt = "per-attempt",
        Numbered = "numbered",
        PerCall = "per-call",
        Intent = "intent",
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
}

/// A key of the demo client. It is no string, so that the lab can keep millions of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DemoKey {
    Fresh(u16),
    Numbered(u16),
    Intent,
    /// The key of some other client's request.
    Stranger,
}

impl DemoKey {
    /// `fresh_keys` counts the fresh keys made so far, across restarts.
    pub fn make(source: KeySource, fresh_keys: &mut u16) -> Self {
        match source {
            KeySource::Fresh => {
                *fresh_keys += 1;
                Self::Fresh(*fresh_keys)
            }
            KeySource::Numbered(attempt) => Self::Numbered(attempt),
            KeySource::Intent => Self::Intent,
        }
    }
}

impl Display for DemoKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fresh(serial) => write!(out, "demo-request-{serial:04}"),
            Self::Numbered(attempt) => write!(out, "order-42-try-{attempt}"),
            Self::Intent => out.write_str("order-42-ticket"),
            Self::Stranger => out.write_str("another-request"),
        }
    }
}
