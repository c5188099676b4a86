//! Lets only a few commands start at a time.
//!
//! A run needs a core while its program loads, and mostly waits after that. If all started together,
//! each would load slowly, the longest runs too, and a client with a short timeout might miss a reply.

use std::cell::Cell;
use std::time::Duration;

use retrylab_mock_service::http::Gateway;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

/// A command that has made no call by the end of its turn may be asleep, and must not hold up the others.
/// A turn lasts this long, or this many times the CPU time of a clean run where that is known and is more.
const SHORTEST_TURN: Duration = Duration::from_millis(200);
const TIMES_ITS_CPU: u32 = 2;
const POLL: Duration = Duration::from_millis(4);

/// One turn for each core. They are given in the order in which they are asked for.
pub struct Turns {
    permits: Semaphore,
    length: Cell<Duration>,
}

pub(super) struct Turn<'a> {
    _permit: Option<SemaphorePermit<'a>>,
    length: Duration,
}

impl Default for Turns {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { permits: Semaphore::new(cores), length: Cell::new(SHORTEST_TURN) }
    }
}

impl Turns {
    pub(super) async fn take(&self) -> Turn<'_> {
        Turn { _permit: self.permits.acquire().await.ok(), length: self.length.get() }
    }

    pub(super) fn fit_to(&self, cpu_of_a_clean_run: Duration) {
        self.length.set(SHORTEST_TURN.max(TIMES_ITS_CPU * cpu_of_a_clean_run));
    }
}

impl Turn<'_> {
    /// Does `work`, and passes the turn on once the first call has reached `gateway`.
    pub async fn start<T>(self, gateway: &Gateway, work: impl Future<Output = T>) -> T {
        let first_call = async {
            while gateway.calls() == 0 {
                sleep(POLL).await;
            }
        };
        let pass_on = async {
            let _ = timeout(self.length, first_call).await;
            drop(self);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            result = work => result,
            never = pass_on => never,
        }
    }
}
