//! What a run under load looked like over time, and whether the service recovered.

use retrylab_mock_service::{MILLISECOND, Micros, SECOND};

use crate::core::sim::Demand;

/// When the timeline has this many stretches, each two become one.
const MAX_STRETCHES: usize = 600;
const RECOVERY_WINDOW: Micros = 5 * SECOND;

/// The sums over [`Load::stride`] seconds.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub calls: u64,
    pub succeeded: u64,
    /// The length of the queue at its end.
    pub waiting: u64,
}

#[derive(Clone, Debug)]
pub struct Load {
    pub timeline: Vec<Stretch>,
    /// The seconds in each stretch.
    pub stride: u64,
    pub last_arrival: Micros,
    /// When the stall or the burst is over. `None` if the arrivals meet neither.
    pub event_end: Option<Micros>,
    pub demand: Demand,
    /// The actions that arrived in the last five seconds of arrivals, and those of them that succeeded.
    pub last_actions: u64,
    pub last_successes: u64,
    pub(super) answered: u64,
    successes_in_stretch: u64,
}

impl Load {
    pub(super) fn new(last_arrival: Micros, event_end: Option<Micros>) -> Self {
        Self {
            timeline: Vec::new(),
            stride: 1,
            last_arrival,
            event_end,
            demand: Demand::default(),
            last_actions: 0,
            last_successes: 0,
            answered: 0,
            successes_in_stretch: 0,
        }
    }

    pub(super) fn add_answer(&mut self, arrival: Micros, succeeded: bool) {
        self.answered += 1;
        self.successes_in_stretch += u64::from(succeeded);
        if arrival + RECOVERY_WINDOW > self.last_arrival {
            self.last_actions += 1;
            self.last_successes += u64::from(succeeded);
        }
    }

    /// Ends a stretch, and returns how long the next one lasts.
    pub(super) fn end_stretch(&mut self, demand: Demand) -> Micros {
        self.timeline.push(Stretch {
            calls: demand.calls - self.demand.calls,
            succeeded: std::mem::take(&mut self.successes_in_stretch),
            waiting: demand.waiting as u64,
        });
        self.demand = demand;
        if self.timeline.len() == MAX_STRETCHES {
            self.timeline = self.timeline.chunks(2).map(Stretch::joined).collect();
            self.stride *= 2;
        }
        self.stride * SECOND
    }

    /// Whether the service is well at the end: it has recovered from the event, or keeps up without one.
    /// Patient clients may all succeed while the queue grows, so their successes are not enough.
    pub fn ends_well(&self) -> bool {
        10 * self.last_successes >= 9 * self.last_actions && self.has_drained()
    }

    /// Whether the queue was empty at some point in the last quarter of the arrivals after the event.
    /// A healthy queue is often not empty at one given moment, such as the very end.
    pub fn has_drained(&self) -> bool {
        let since = self.event_end.unwrap_or(0).min(self.last_arrival);
        let span = ((self.last_arrival - since) / 4).max(RECOVERY_WINDOW);
        let from = self.last_arrival.saturating_sub(span).max(since);
        let stretches = &self.timeline[self.stretch_at(from).min(self.last_stretch())..=self.last_stretch()];
        stretches.iter().any(|stretch| stretch.waiting == 0)
    }

    /// Whether the last actions, by which recovery is judged, include some that met the event itself.
    pub fn ends_too_soon(&self) -> bool {
        self.event_end.is_some_and(|end| self.last_arrival < end + RECOVERY_WINDOW)
    }

    /// The length of the queue as the arrivals end. After that, any queue drains.
    pub fn last_waiting(&self) -> u64 {
        self.timeline[self.last_stretch()].waiting
    }

    fn stretch_at(&self, time: Micros) -> usize {
        ((time / (self.stride * SECOND)) as usize).min(self.timeline.len() - 1)
    }

    /// The last one that ends while actions still arrive, unless that would be before the event is over.
    fn last_stretch(&self) -> usize {
        let of_event = self.event_end.map_or(0, |end| self.stretch_at(end.min(self.last_arrival)));
        self.stretch_at(self.last_arrival).saturating_sub(1).max(of_event)
    }

    /// How long a write waited for a worker, on average.
    pub fn mean_wait_ms(&self) -> f64 {
        self.demand.total_wait as f64 / self.demand.writes.max(1) as f64 / MILLISECOND as f64
    }
}

impl Stretch {
    pub fn joined(parts: &[Self]) -> Self {
        Self {
            calls: parts.iter().map(|part| part.calls).sum(),
            succeeded: parts.iter().map(|part| part.succeeded).sum(),
            waiting: parts.last().map_or(0, |last| last.waiting),
        }
    }
}
