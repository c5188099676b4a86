//! The idempotency key store.

use std::collections::VecDeque;

use hashbrown::HashTable;

use crate::{Input, Key, Limits, Micros, TicketId};

#[derive(Clone, Copy, Debug)]
pub(crate) enum State {
    Running,
    Accepted,
    Failed,
    Finished(TicketId),
}

#[derive(Debug)]
pub(crate) struct Record<K, I> {
    key: K,
    expires_at: Micros,
    pub input: I,
    pub state: State,
}

/// Names one claim of a key. The same key claimed again, after it was lost, gets another.
pub(crate) type Claim = u64;

/// Keys expire in the order they were claimed, so the records form a queue.
#[derive(Debug)]
pub(crate) struct KeyStore<K, I> {
    records: VecDeque<Record<K, I>>,
    /// The claim at the front of `records`.
    oldest: Claim,
    /// Claims before this one went with a lost store.
    remembered_from: Claim,
    /// Holds only the low half of each claim, which keeps a busy store's index in the CPU cache.
    index: HashTable<u32>,
    heap_bytes: usize,
    peak: usize,
}

fn position(oldest: Claim, indexed: u32) -> usize {
    indexed.wrapping_sub(oldest as u32) as usize
}

impl<K: Key, I: Input> KeyStore<K, I> {
    pub fn new() -> Self {
        Self {
            records: VecDeque::new(),
            oldest: 0,
            remembered_from: 0,
            index: HashTable::new(),
            heap_bytes: 0,
            peak: 0,
        }
    }

    pub fn get(&self, key: &K) -> Option<&Record<K, I>> {
        self.find(key).map(|position| &self.records[position])
    }

    fn find(&self, key: &K) -> Option<usize> {
        let position = |indexed: &u32| position(self.oldest, *indexed);
        self.index.find(key.hash_code(), |indexed| self.records[position(indexed)].key == *key).map(position)
    }

    /// Records a key that is not in the store.
    pub fn claim(&mut self, now: Micros, key: K, input: I, state: State, limits: &Limits) -> Claim {
        let claim = self.claimed();
        let hash = key.hash_code();
        self.heap_bytes += key.heap_bytes() + input.heap_bytes();
        let expires_at = now.saturating_add(limits.key_retention);
        self.records.push_back(Record { key, expires_at, input, state });
        self.index.insert_unique(hash, claim as u32, |indexed| {
            self.records[position(self.oldest, *indexed)].key.hash_code()
        });
        while self.records.len() > limits.max_keys || self.heap_bytes > limits.max_store_bytes {
            self.drop_oldest();
        }
        self.peak = self.peak.max(self.records.len());
        claim
    }

    /// Never brings a key back. A claim that expired while it ran answers a later claim of the same
    /// request; one that was forgotten does nothing.
    pub fn finish(&mut self, claim: Claim, key: &K, input: &I, ticket: TicketId) {
        let position = match claim.checked_sub(self.oldest) {
            Some(position) => Some(position as usize),
            None if claim < self.remembered_from => None,
            None => self.find(key).filter(|&position| {
                let later = &self.records[position];
                matches!(later.state, State::Running) && later.input == *input
            }),
        };
        if let Some(record) = position.and_then(|position| self.records.get_mut(position)) {
            record.state = State::Finished(ticket);
        }
    }

    /// Returns whether any key was dropped.
    pub fn expire(&mut self, now: Micros) -> bool {
        let oldest = self.oldest;
        while self.records.front().is_some_and(|record| record.expires_at <= now) {
            self.drop_oldest();
        }
        self.oldest != oldest
    }

    pub fn forget(&mut self) {
        while !self.records.is_empty() {
            self.drop_oldest();
        }
        self.remembered_from = self.oldest;
    }

    pub fn claimed(&self) -> u64 {
        self.oldest + self.records.len() as u64
    }

    pub fn peak(&self) -> usize {
        self.peak
    }

    fn drop_oldest(&mut self) {
        let Some(Record { key, input, .. }) = self.records.pop_front() else { return };
        let indexed = self.oldest as u32;
        if let Ok(entry) = self.index.find_entry(key.hash_code(), |other| *other == indexed) {
            entry.remove();
        }
        self.heap_bytes -= key.heap_bytes() + input.heap_bytes();
        self.oldest += 1;
    }
}
