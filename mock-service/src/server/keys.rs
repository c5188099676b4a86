//! The key store: which idempotency keys the service knows, and what became of each.
//!
//! Keys expire in the order they were claimed, so their records form a queue. To find a key, each
//! hash bucket names its newest claim, and each record names the claim before it in its bucket. A
//! search follows these links until it reaches a claim that has left the queue.
//!
//! So an expired key needs no removal from an index. With a general hash table, that removal and
//! its cache misses took a fifth of the time of a large simulation.

use std::collections::VecDeque;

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
    earlier_in_bucket: ClaimNumber,
    pub input: I,
    pub state: KeyState,
}

/// Names one claim of a key. The same key claimed again, after it was lost, gets another.
pub(crate) type ClaimNumber = u64;

/// Stands where a bucket has no claim. No real claim gets this far.
const NO_CLAIM: ClaimNumber = ClaimNumber::MAX;
const FEWEST_BUCKETS: usize = 4;

#[derive(Debug)]
pub(crate) struct KeyStore<K, I> {
    records: VecDeque<KeyRecord<K, I>>,
    /// The claim at the front of `records`.
    oldest: ClaimNumber,
    /// Claims before this one were wiped by the fault `forget-keys`.
    remembered_from: ClaimNumber,
    /// Its length is a power of two, and never less than that of `records`.
    newest_in_bucket: Vec<ClaimNumber>,
    heap_bytes: usize,
    peak: usize,
}

impl<K: Key, I: Input> KeyStore<K, I> {
    pub fn new() -> Self {
        Self {
            records: VecDeque::new(),
            oldest: 0,
            remembered_from: 0,
            newest_in_bucket: vec![NO_CLAIM; FEWEST_BUCKETS],
            heap_bytes: 0,
            peak: 0,
        }
    }

    pub fn reset(&mut self) {
        self.records.clear();
        self.newest_in_bucket.fill(NO_CLAIM);
        self.oldest = 0;
        self.remembered_from = 0;
        self.heap_bytes = 0;
        self.peak = 0;
    }

    pub fn get(&self, key: &K) -> Option<&KeyRecord<K, I>> {
        self.find(key).map(|position| &self.records[position])
    }

    /// The place of the key's record in `records`.
    #[inline]
    fn find(&self, key: &K) -> Option<usize> {
        let mut claim = self.newest_in_bucket[self.bucket(key)];
        while (self.oldest..self.claimed()).contains(&claim) {
            let position = (claim - self.oldest) as usize;
            if self.records[position].key == *key {
                return Some(position);
            }
            claim = self.records[position].earlier_in_bucket;
        }
        None
    }

    fn bucket(&self, key: &K) -> usize {
        key.hash_code() as usize & (self.newest_in_bucket.len() - 1)
    }

    /// Makes `claim` the newest of its bucket, and returns the one that was.
    fn link(&mut self, bucket: usize, claim: ClaimNumber) -> ClaimNumber {
        std::mem::replace(&mut self.newest_in_bucket[bucket], claim)
    }

    fn double_buckets(&mut self) {
        self.newest_in_bucket = vec![NO_CLAIM; 2 * self.newest_in_bucket.len()];
        for position in 0..self.records.len() {
            let bucket = self.bucket(&self.records[position].key);
            self.records[position].earlier_in_bucket = self.link(bucket, self.oldest + position as u64);
        }
    }

    /// Records a key that is not in the store.
    pub fn claim(&mut self, now: Micros, key: K, input: I, state: KeyState, limits: &Limits) -> ClaimNumber {
        if self.records.len() == self.newest_in_bucket.len() {
            self.double_buckets();
        }
        let claim = self.claimed();
        let earlier_in_bucket = self.link(self.bucket(&key), claim);
        self.heap_bytes += key.heap_bytes() + input.heap_bytes();
        let expires_at = now.saturating_add(limits.key_retention);
        self.records.push_back(KeyRecord { key, expires_at, earlier_in_bucket, input, state });
        while self.records.len() > limits.max_keys || self.heap_bytes > limits.max_store_bytes {
            self.drop_oldest();
        }
        self.peak = self.peak.max(self.records.len());
        claim
    }

    /// Records the ticket that the write under `claim` made. A key that is gone is not brought back.
    pub fn finish(&mut self, claim: ClaimNumber, key: &K, input: &I, ticket: TicketId) {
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
        self.heap_bytes -= key.heap_bytes() + input.heap_bytes();
        self.oldest += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Debug, PartialEq, Eq)]
    struct Colliding(u64);

    impl Key for Colliding {
        fn hash_code(&self) -> u64 {
            self.0 / 3 * 8
        }

        fn stranger() -> Self {
            Self(u64::MAX)
        }
    }

    #[test]
    fn the_store_knows_the_same_keys_as_a_plain_list() {
        const KEYS: u64 = 61;
        let limits = Limits { key_retention: 70, max_keys: 40, ..Limits::default() };
        let mut store = KeyStore::<Colliding, ()>::new();
        let mut list: Vec<(u64, Micros)> = Vec::new();
        for now in 0..3_000 {
            if now % 701 == 700 {
                store.forget();
                list.clear();
            } else if now == 1_500 {
                store.reset();
                list.clear();
            }
            store.expire(now);
            list.retain(|(_, claimed_at)| claimed_at + limits.key_retention > now);
            let key = (now * now / 7 + now / 3) % KEYS;
            if store.get(&Colliding(key)).is_none() {
                store.claim(now, Colliding(key), (), KeyState::Running, &limits);
                list.push((key, now));
                list.drain(..list.len().saturating_sub(limits.max_keys));
            }
            for key in 0..KEYS {
                let listed = list.iter().find(|(listed, _)| *listed == key);
                let stored =
                    store.get(&Colliding(key)).map(|record| record.expires_at - limits.key_retention);
                assert_eq!(stored, listed.map(|(_, claimed_at)| *claimed_at), "key {key} at {now}");
            }
        }
        assert_eq!(store.peak(), limits.max_keys);
    }
}
