//! The key store: which idempotency keys the service knows, and what became of each.
//!
//! Keys expire in the order they were claimed, so their records form a queue. To find a key, each
//! hash bucket names its newest claim, and each record names the claim before it in its bucket. A
//! search follows these links until it reaches a claim that has left the queue.
//!
//! So an expired key needs no removal from an index. With a general hash table, that removal and
//! its cache misses took a fifth of the time of a large simulation. A released key is not removed
//! either: its record is marked, and a later claim stands in front of it.

use std::collections::VecDeque;

use crate::{Input, Key, Limits, Micros, TicketId};

#[derive(Clone, Copy, Debug)]
pub(crate) enum KeyState {
    /// The time is when its holder claimed it or took it over.
    Running {
        since: Micros,
    },
    /// It is marked as running, but its holder has failed or died.
    Stuck {
        since: Micros,
    },
    Accepted,
    Rejected,
    /// Its result is a stored 500.
    Errored,
    Finished(TicketId),
}

#[derive(Debug)]
pub(crate) struct KeyRecord<K, I> {
    key: K,
    expires_at: Micros,
    earlier_in_bucket: ClaimNumber,
    is_released: bool,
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
    /// Claims before this one were wiped by `forget-keys`, or by a crash.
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

    /// Its entries, and the bytes that they point to.
    #[cfg(feature = "http")]
    pub fn size(&self) -> (usize, usize) {
        (self.records.len(), self.heap_bytes)
    }

    /// A key that was stored after its write can be past its time and still wait to leave the queue.
    #[inline]
    pub fn get(&self, now: Micros, key: &K) -> Option<(ClaimNumber, &KeyRecord<K, I>)> {
        let position = self.find(key)?;
        let record = &self.records[position];
        if record.is_released || record.expires_at <= now {
            None
        } else {
            Some((self.oldest + position as u64, record))
        }
    }

    /// The index of the key's newest record in `records`.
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
        self.records.push_back(KeyRecord {
            key,
            expires_at,
            earlier_in_bucket,
            is_released: false,
            input,
            state,
        });
        while self.records.len() > limits.max_keys || self.heap_bytes > limits.max_store_bytes {
            self.drop_oldest();
        }
        self.peak = self.peak.max(self.records.len());
        claim
    }

    /// Records a key whether or not it is in the store, and keeps it from `arrival`.
    pub fn overwrite(&mut self, arrival: Micros, key: K, input: I, state: KeyState, limits: &Limits) {
        let expires_at = arrival.saturating_add(limits.key_retention);
        match self.find(&key).map(|position| &mut self.records[position]) {
            Some(known) if known.input == input => (known.expires_at, known.state) = (expires_at, state),
            _ => {
                self.claim(arrival, key, input, state, limits);
            }
        }
    }

    /// The record of a claim, unless that was released, lost or dropped.
    fn held(&mut self, claim: ClaimNumber) -> Option<&mut KeyRecord<K, I>> {
        let record = self.records.get_mut(claim.checked_sub(self.oldest)? as usize)?;
        if record.is_released { None } else { Some(record) }
    }

    pub fn set(&mut self, claim: ClaimNumber, state: KeyState) {
        if let Some(record) = self.held(claim) {
            record.state = state;
        }
    }

    pub fn release(&mut self, claim: ClaimNumber) {
        if let Some(record) = self.held(claim) {
            record.is_released = true;
        }
    }

    /// Releases every key that is marked as running, and returns whether there was one.
    pub fn release_unfinished(&mut self) -> bool {
        let mut found = false;
        for record in self.records.iter_mut().filter(|record| !record.is_released) {
            if matches!(record.state, KeyState::Running { .. } | KeyState::Stuck { .. }) {
                record.is_released = true;
                found = true;
            }
        }
        found
    }

    /// Notes that the holders of all running keys are gone, and returns whether there was one.
    pub fn abandon_running(&mut self) -> bool {
        let mut found = false;
        for record in self.records.iter_mut().filter(|record| !record.is_released) {
            if let KeyState::Running { since } = record.state {
                record.state = KeyState::Stuck { since };
                found = true;
            }
        }
        found
    }

    /// Records the ticket that the write under `claim` made, and returns whether a key now has it.
    /// A key that is gone is not brought back.
    pub fn finish(&mut self, claim: ClaimNumber, key: &K, input: &I, ticket: TicketId) -> bool {
        if let Some(record) = self.held(claim) {
            record.state = KeyState::Finished(ticket);
            return true;
        }
        if !(self.remembered_from..self.oldest).contains(&claim) {
            return false;
        }
        // The claim expired while its write ran. If a retry has claimed the key again since, this
        // ticket answers that retry.
        let Some(position) = self.find(key) else { return false };
        let later = &mut self.records[position];
        let answers_it =
            matches!(later.state, KeyState::Running { .. }) && !later.is_released && later.input == *input;
        if answers_it {
            later.state = KeyState::Finished(ticket);
        }
        answers_it
    }

    /// Returns whether any key was dropped that had not been released.
    pub fn expire(&mut self, now: Micros) -> bool {
        let mut dropped = false;
        while let Some(record) = self.records.front()
            && record.expires_at <= now
        {
            dropped |= !record.is_released;
            self.drop_oldest();
        }
        dropped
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
            if store.get(now, &Colliding(key)).is_none() {
                store.claim(now, Colliding(key), (), KeyState::Accepted, &limits);
                list.push((key, now));
                list.drain(..list.len().saturating_sub(limits.max_keys));
            }
            for key in 0..KEYS {
                let listed = list.iter().find(|(listed, _)| *listed == key);
                let stored = store
                    .get(now, &Colliding(key))
                    .map(|(_, record)| record.expires_at - limits.key_retention);
                assert_eq!(stored, listed.map(|(_, claimed_at)| *claimed_at), "key {key} at {now}");
            }
        }
        assert_eq!(store.peak(), limits.max_keys);
    }
}
