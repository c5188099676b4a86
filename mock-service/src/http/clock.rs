//! The real clock, with a way to jump over a client's downtime.

use std::pin::Pin;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::Micros;

/// The time as one call meets it, where that is not on the real clock.
pub trait Pace: Send + Sync {
    /// The time now.
    fn now(&self) -> Micros;

    /// Holds the call, whose fault asks for `span`.
    fn wait(&self, span: Micros) -> Pin<Box<dyn Future<Output = ()> + Send + '_>>;
}

#[derive(Debug, Default)]
struct ClockState {
    skipped: Micros,
    alarms: Vec<Micros>,
}

/// Time since the clock was made, plus all that was skipped.
#[derive(Debug)]
pub struct Clock {
    started: Instant,
    state: watch::Sender<ClockState>,
}

/// Takes its alarm off the clock when the sleeper wakes or is dropped.
struct Alarm<'a>(&'a Clock, Micros);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        self.0.state.send_modify(|state| {
            if let Some(position) = state.alarms.iter().position(|due| *due == self.1) {
                state.alarms.swap_remove(position);
            }
        });
    }
}

impl Clock {
    pub(crate) fn start() -> Self {
        Self { started: Instant::now(), state: watch::Sender::default() }
    }

    /// The time now.
    pub fn now(&self) -> Micros {
        (self.started.elapsed().as_micros() as Micros).saturating_add(self.state.borrow().skipped)
    }

    /// Waits until `span` has passed or was skipped.
    pub async fn sleep(&self, span: Micros) {
        let due = self.now().saturating_add(span);
        self.state.send_modify(|state| state.alarms.push(due));
        let _alarm = Alarm(self, due);
        let mut changes = self.state.subscribe();
        while let Some(left @ 1..) = due.checked_sub(self.now()) {
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                () = tokio::time::sleep(Duration::from_micros(left)) => {}
            }
        }
    }

    /// Moves forward by `span`, letting each sleeper on the way run at its own time.
    pub(crate) async fn skip(&self, span: Micros) {
        let target = self.now().saturating_add(span);
        loop {
            let next = self.state.borrow().alarms.iter().copied().filter(|due| *due <= target).min();
            let gap = next.unwrap_or(target).saturating_sub(self.now());
            self.state.send_modify(|state| state.skipped = state.skipped.saturating_add(gap));
            let Some(due) = next else { return };
            let _ = self.state.subscribe().wait_for(|state| !state.alarms.contains(&due)).await;
        }
    }
}
