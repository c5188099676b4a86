//! A service with limits: only so many writes run at once, and the others wait in order of arrival.
//!
//! A write's length is known when it arrives, and nothing overtakes it. So its start is worked out
//! then too, and the world knows at once whether its client will time out.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;

use retrylab_mock_service::Micros;

/// `None` is no limit.
#[derive(Clone, Debug)]
pub struct Capacity {
    pub workers: Option<u32>,
    pub queue: Option<u32>,
    /// No write starts during this time.
    pub stall: Option<Range<Micros>>,
}

/// What the workers have been asked to do so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    /// All calls that were sent, lost ones too.
    pub calls: u64,
    pub writes: u64,
    /// The time that all writes together spend in the queue.
    pub total_wait: u128,
    pub waiting: usize,
    pub most_waiting: usize,
}

pub(super) struct QueuedWrite {
    pub start: Micros,
    pub end: Micros,
    /// Its slot among the world's calls.
    pub slot: u32,
}

pub(super) struct Workers {
    capacity: Capacity,
    /// When each busy worker will have done all that it has been given.
    free_at: BinaryHeap<Reverse<Micros>>,
    /// These stay off the agenda until they start, which keeps it short in a storm.
    queue: VecDeque<QueuedWrite>,
    pub demand: Demand,
}

impl Workers {
    pub fn new(capacity: Capacity) -> Self {
        Self { capacity, free_at: BinaryHeap::new(), queue: VecDeque::new(), demand: Demand::default() }
    }

    /// When a write that arrives now would start.
    pub fn next_start(&mut self, now: Micros) -> Micros {
        while self.free_at.peek().is_some_and(|Reverse(at)| *at <= now) {
            self.free_at.pop();
        }
        let start = match self.free_at.peek() {
            Some(Reverse(at)) if self.are_all_busy() => *at,
            _ => now,
        };
        match &self.capacity.stall {
            Some(stall) if stall.contains(&start) => stall.end,
            _ => start,
        }
    }

    pub fn is_queue_full(&self) -> bool {
        self.capacity.queue.is_some_and(|limit| self.queue.len() >= limit as usize)
    }

    fn are_all_busy(&self) -> bool {
        self.capacity.workers.is_some_and(|count| self.free_at.len() >= count as usize)
    }

    /// Gives the write to the worker that is free first, and queues it unless it starts now.
    pub fn take(&mut self, now: Micros, write: QueuedWrite) {
        if self.are_all_busy() {
            self.free_at.pop();
        }
        if self.capacity.workers.is_some() {
            self.free_at.push(Reverse(write.end));
        }
        self.demand.writes += 1;
        self.demand.total_wait += u128::from(write.start - now);
        if write.start > now {
            self.queue.push_back(write);
            self.demand.waiting += 1;
            self.demand.most_waiting = self.demand.most_waiting.max(self.demand.waiting);
        }
    }

    pub fn first_in_queue(&self) -> Option<&QueuedWrite> {
        self.queue.front()
    }

    pub fn start_first_in_queue(&mut self) -> Option<QueuedWrite> {
        let write = self.queue.pop_front()?;
        self.demand.waiting -= 1;
        Some(write)
    }
}
