//! What the reader of any protocol gives back.

use crate::check::store::exchange::StoreExchange;

/// A client that is further ahead of its database than this is no longer followed.
pub const MAX_PENDING: usize = 1 << 16;

/// A reply whose last byte is in the chunk at hand.
#[derive(Debug)]
pub struct EndedReply {
    /// Where its bytes are in that chunk.
    pub start: usize,
    pub end: usize,
    pub exchange: StoreExchange,
}

/// The bytes are not of the protocol, or cannot be followed in bounded memory.
#[derive(Debug)]
pub struct NotUnderstood;
