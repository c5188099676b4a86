//! How a service keeps its idempotency keys. Every design is the same service under another policy.

use crate::Micros;

/// The choices that decide whether a repeated key can write twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Design {
    /// Where the keys are kept.
    pub keys: KeyStorage,
    /// Whether a key is marked as running before its write. Otherwise it is only looked up.
    pub claim: bool,
    /// When a key gets its result.
    pub record: Recording,
    /// What a handler that fails does with its key.
    pub on_error: OnError,
    /// The age at which a running claim may be taken over. It has to be more than zero.
    pub lease: Option<Micros>,
    /// What a submit does when it takes a claim over.
    pub takeover: Takeover,
}

impl Design {
    /// The design that no crash and no race can make write twice for one key.
    pub const TRANSACTIONAL: Self = Self {
        keys: KeyStorage::Durable,
        claim: true,
        record: Recording::WithWrite,
        on_error: OnError::Release,
        lease: None,
        takeover: Takeover::Rerun,
    };

    /// Whether it ever searches the tickets for a key.
    pub fn looks_for_tickets(&self) -> bool {
        self.takeover != Takeover::Rerun
    }
}

/// Where the keys are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyStorage {
    /// They outlive a crash.
    Durable,
    /// They are lost in a crash.
    Memory,
    /// They are ignored.
    None,
}

/// When a key gets its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recording {
    /// The result and the ticket commit together.
    WithWrite,
    /// The result is a second write, and a failure can come between the two.
    AfterWrite,
}

/// What a handler that fails does with its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnError {
    /// The key is new again.
    Release,
    /// The error becomes the key's result.
    Store,
    /// The key stays marked as running.
    Keep,
}

/// What a submit does when it takes a claim over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takeover {
    /// It writes.
    Rerun,
    /// It replays a ticket that has the key, and writes only if there is none.
    LookFirst,
    /// It looks first too, and the write of the earlier holder can no longer land.
    Fence,
}
