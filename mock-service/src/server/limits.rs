//! The bounds on what the service keeps.

use crate::{HOUR, Micros};

/// What the service keeps. The oldest entries go first, and the counts stay exact.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// How long a key is kept, from its arrival.
    pub key_retention: Micros,
    /// How long a ticket is sure to stay readable.
    pub ticket_retention: Micros,
    /// The most keys held at once.
    pub max_keys: usize,
    /// The most tickets held at once.
    pub max_tickets: usize,
    /// The most heap memory for the contents of each of the two stores.
    pub max_store_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            key_retention: 24 * HOUR,
            ticket_retention: Micros::MAX,
            max_keys: 100_000,
            max_tickets: 100_000,
            max_store_bytes: 48 << 20,
        }
    }
}
