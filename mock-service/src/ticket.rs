//! A ticket, which is what a submit writes.

use std::fmt;

/// A ticket's number, shown as `T-0001`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TicketId(pub(crate) u64);

impl TicketId {
    #[cfg(feature = "http")]
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let id = Self(text.strip_prefix("T-")?.parse().ok()?);
        if id.to_string() == text { Some(id) } else { None }
    }
}

impl fmt::Display for TicketId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "T-{:04}", self.0)
    }
}

/// The effect that must not happen twice.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ticket<K, I> {
    /// Its own ID.
    pub id: TicketId,
    /// The key of the submit that made it.
    pub request: Option<K>,
    /// What that submit asked for.
    pub input: I,
}
