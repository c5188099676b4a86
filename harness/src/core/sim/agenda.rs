//! The events to come, by time and then in the order they were scheduled.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use retrylab_mock_service::Micros;

/// How many events the sorted list holds before the latest of them go to the heap.
const SOON: usize = 48;

/// Most events are due within a moment, while thousands of replays wait for minutes. A short
/// sorted list serves the first kind without their having to sift past the second.
pub(super) struct Agenda<T> {
    /// The earliest last.
    soon: Vec<Item<T>>,
    later: BinaryHeap<Reverse<Item<T>>>,
    scheduled: u64,
}

struct Item<T> {
    at: Micros,
    order: u64,
    event: T,
}

impl<T> Agenda<T> {
    pub fn new() -> Self {
        Self { soon: Vec::new(), later: BinaryHeap::new(), scheduled: 0 }
    }

    pub fn clear(&mut self) {
        self.soon.clear();
        self.later.clear();
    }

    #[inline]
    pub fn push(&mut self, at: Micros, event: T) {
        self.scheduled += 1;
        let later_ones = self.soon.partition_point(|item| item.at > at);
        self.soon.insert(later_ones, Item { at, order: self.scheduled, event });
        if self.soon.len() > SOON {
            self.later.extend(self.soon.drain(..SOON / 4).map(Reverse));
        }
    }

    pub fn is_clear_until(&self, at: Micros) -> bool {
        self.soon.last().is_none_or(|first| first.at > at)
            && self.later.peek().is_none_or(|Reverse(first)| first.at > at)
    }

    #[inline]
    pub fn pop(&mut self) -> Option<(Micros, T)> {
        let from_later =
            self.later.peek().is_some_and(|Reverse(later)| self.soon.last().is_none_or(|soon| later < soon));
        let item = if from_later { self.later.pop()?.0 } else { self.soon.pop()? };
        Some((item.at, item.event))
    }
}

impl<T> Ord for Item<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.at, self.order).cmp(&(other.at, other.order))
    }
}

impl<T> PartialOrd for Item<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Item<T> {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl<T> Eq for Item<T> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_come_by_time_and_then_in_the_order_they_were_scheduled() {
        let mut events: Vec<(Micros, u64)> = (0..1_000).map(|order| (order * 7_919 % 101, order)).collect();
        let mut agenda = Agenda::new();
        events.iter().for_each(|(at, order)| agenda.push(*at, *order));
        events.sort_unstable();
        assert_eq!(std::iter::from_fn(|| agenda.pop()).collect::<Vec<_>>(), events);
    }
}
