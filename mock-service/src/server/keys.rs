//! The key store: which idempotency keys the service knows, and what became of each.

use std::collections::VecDeque;

use hashbrown::HashTable;

use crate::{Input, Key, Limits, Micros, TicketId};

#[derive(Clone, Copy, Debug)]
pub(crate) enum KeyState {
    Running,
    Accepted,
    Failed,
    Finished(TicketId),
}

#[derive(Debug)]
pub(crate) struct KeyRecord<K, I> {
    key: K,
    expires_at: Micros,
    pub input: I,
    pub state: KeyState,
}

/// Names one claim of a key. The same key claimed again, after it was lost, gets another.
pub(crate) type Claim = u64;

/// Keys expire in the order they were claimed, so the records form a queue.
#[derive(Debug)]
pub(crate) struct KeyStore<K, I> {
    records: VecDeque<KeyRecord<K, I>>,
    /// The claim at the front of `records`.
    oldest: Claim,
    /// Claims before this one went with a lost store.
    remembered_from: Claim,
    /// Holds only the low half of each claim, which keeps a busy store's index in the CPU cache.
    index: HashTable<u32>,
    heap_bytes: usize,
    peak: usize,
}

/// The place in `records` of the claim whose low half is `indexed`.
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

    pub fn reset(&mut self) {
        self.records.clear();
        self.index.clear();
        self.oldest = 0;
        self.remembered_from = 0;
        self.heap_bytes = 0;
        self.peak = 0;
    }

    pub fn get(&self, key: &K) -> Option<&KeyRecord<K, I>> {
        self.find(key).map(|position| &self.records[position])
    }

    fn find(&self, key: &K) -> Option<usize> {
        let position = |indexed: &u32| position(self.oldest, *indexed);
        self.index.find(key.hash_code(), |indexed| self.records[position(indexed)].key == *key).map(position)
    }

    /// Records a key that is not in the store.
    pub fn claim(&mut self, now: Micros, key: K, input: I, state: KeyState, limits: &Limits) -> Claim {
        let claim = self.claimed();
        let hash = key.hash_code();
        self.heap_bytes += key.heap_bytes() + input.heap_bytes();
        let expires_at = now.saturating_add(limits.key_retention);
        self.records.push_back(KeyRecord { key, expires_at, input, state });
        self.index.insert_unique(hash, claim as u32, |indexed| {
            self.records[position(self.oldest, *indexed)].key.hash_code()
        });
        while self.records.len() > limits.max_keys || self.heap_bytes > limits.max_store_bytes {
            self.drop_oldest();
        }
        self.peak = self.peak.max(self.records.len());
        claim
    }

    /// Records the ticket that the write under `claim` made. A key that is gone is not brought back.
    pub fn finish(&mut self, claim: Claim, key: &K, input: &I, ticket: TicketId) {
        if claim >= self.oldest {
            if let Some(record) = self.records.get_mut((claim - self.oldest) as usize) {
                record.state = KeyState::Finished(ticket);
            }
            return;
        }
        if claim < self.remembered_from {
            return;
        }
        // The claim expired while its write ran. If a retry has claimed the key again since, this
        // ticket answers that retry.
        let Some(position) = self.find(key) else { return };
        let later = &mut self.records[position];
        if matches!(later.state, KeyState::Running) && later.input == *input {
            later.state = KeyState::Finished(ticket);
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
        let Some(KeyRecord { key, input, .. }) = self.records.pop_front() else { return };
        let indexed = self.oldest as u32;
        if let Ok(entry) = self.index.find_entry(key.hash_code(), |other| *other == indexed) {
            entry.remove();
        }
        self.heap_bytes -= key.heap_bytes() + input.heap_bytes();
        self.oldest += 1;
    }
}
