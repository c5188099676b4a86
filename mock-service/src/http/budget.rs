//! One budget of memory for all that the servers of this process hold for their clients.
//!
//! As it fills, large bodies are refused first, then new calls, and at last new connections have to
//! wait. So small calls are answered for as long as possible. What is left of 256 MiB is for
//! the program itself, and for the one request that is being parsed.

use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;

const MIB: usize = 1 << 20;
/// The part of the budget that large bodies may take together, however empty it is.
const MAX_BODY_BYTES: usize = 48 * MIB;
/// What one full store takes. A process with several, as in a check, counts no more than this for
/// them, because stores do not shrink, and would leave no room for good.
const MAX_STORE_BYTES: usize = 136 * MIB;
/// A body up to this size counts as a part of its connection.
pub(super) const SMALL_BODY_BYTES: usize = 8 << 10;

static FOR_BODIES: AtomicUsize = AtomicUsize::new(0);
static FOR_STORES: AtomicUsize = AtomicUsize::new(0);
static FOR_THE_REST: AtomicUsize = AtomicUsize::new(0);

/// What memory is wanted for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// A large request or reply.
    Body,
    /// A connection to the service behind a proxy.
    Upstream,
    /// A call that is being held or handled.
    Call,
    /// A client's connection.
    Connection,
    /// Tickets and keys. They have limits of their own, and are never refused.
    Store,
}

impl Need {
    /// How full the budget may be once this need is met.
    fn ceiling(self) -> usize {
        match self {
            Self::Body | Self::Upstream => 160 * MIB,
            Self::Call => 176 * MIB,
            Self::Connection => 192 * MIB,
            Self::Store => usize::MAX,
        }
    }
}

/// A part of the budget. Dropping it gives that back.
#[derive(Debug)]
pub struct Share {
    need: Need,
    bytes: usize,
}

impl Share {
    pub(super) fn empty(need: Need) -> Self {
        Self { need, bytes: 0 }
    }

    /// `None` if there is no room.
    pub fn take(need: Need, bytes: usize) -> Option<Self> {
        let mut share = Self::empty(need);
        share.resize(bytes).then_some(share)
    }

    /// Returns false, and stays as it was, if there is no room.
    pub(super) fn resize(&mut self, bytes: usize) -> bool {
        let before = self.bytes;
        let is_small = self.need == Need::Body && bytes <= SMALL_BODY_BYTES;
        self.count(if is_small { 0 } else { bytes });
        let [bodies, stores, rest] =
            [&FOR_BODIES, &FOR_STORES, &FOR_THE_REST].map(|it| it.load(Ordering::Relaxed));
        let is_over = bodies + stores.min(MAX_STORE_BYTES) + rest > self.need.ceiling()
            || (self.need == Need::Body && bodies > MAX_BODY_BYTES);
        if self.bytes > before && is_over {
            self.count(before);
            return false;
        }
        true
    }

    /// Bytes that keep this share until the last copy of them is gone.
    pub(super) fn attach(self, bytes: Vec<u8>) -> Bytes {
        struct Counted(Vec<u8>, #[expect(dead_code, reason = "dropping it frees the share")] Share);

        impl AsRef<[u8]> for Counted {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        if self.bytes == 0 { bytes.into() } else { Bytes::from_owner(Counted(bytes, self)) }
    }

    fn count(&mut self, bytes: usize) {
        // The addition wraps around, so this serves for a share that shrinks too.
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        let taken = match self.need {
            Need::Body => &FOR_BODIES,
            Need::Store => &FOR_STORES,
            Need::Upstream | Need::Call | Need::Connection => &FOR_THE_REST,
        };
        taken.fetch_add(change, Ordering::Relaxed);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.count(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bodies_are_refused_before_calls_and_full_stores_leave_room_for_both() {
        let _stores = Share::take(Need::Store, 1000 * MIB).unwrap();
        let body = Share::take(Need::Body, 20 * MIB).unwrap();
        assert!(Share::take(Need::Body, 5 * MIB).is_none());
        assert!(Share::take(Need::Body, SMALL_BODY_BYTES).is_some());
        assert!(Share::take(Need::Call, 5 * MIB).is_some());
        drop(body);
        assert!(Share::take(Need::Body, 5 * MIB).is_some());
    }
}
