//! The events to come, by time and then in the order they were scheduled.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use retrylab_mock_service::Micros;

pub(super) struct Agenda<T> {
    heap: BinaryHeap<Reverse<Item<T>>>,
    scheduled: u64,
}

struct Item<T> {
    /// The time in the high half, and the order of scheduling in the low half.
    rank: u128,
    event: T,
}

impl<T> Agenda<T> {
    pub fn new() -> Self {
        Self { heap: BinaryHeap::new(), scheduled: 0 }
    }

    pub fn push(&mut self, at: Micros, event: T) {
        self.scheduled += 1;
        self.heap.push(Reverse(Item { rank: u128::from(at) << 64 | u128::from(self.scheduled), event }));
    }

    pub fn is_clear_until(&self, at: Micros) -> bool {
        self.heap.peek().is_none_or(|Reverse(first)| (first.rank >> 64) as Micros > at)
    }

    pub fn pop(&mut self) -> Option<(Micros, T)> {
        self.heap.pop().map(|Reverse(item)| ((item.rank >> 64) as Micros, item.event))
    }
}

impl<T> Ord for Item<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank.cmp(&other.rank)
    }
}

impl<T> PartialOrd for Item<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Item<T> {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl<T> Eq for Item<T> {}
