//! Lets only a few commands start at a time.
//!
//! A run needs a core while its program loads, and mostly waits after that. If all started together,
//! each would load slowly, the longest runs too, and a client with a short timeout might miss a reply.

use std::time::Duration;

use retrylab_mock_service::http::Gateway;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

/// A command that takes longer to make its first call may be asleep, and must not hold up the others.
const LONGEST_TURN: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(4);

/// One turn for each core. They are given in the order in which they are asked for.
pub struct Turns(Semaphore);

pub(super) struct Turn<'a> {
    _permit: Option<SemaphorePermit<'a>>,
}

impl Default for Turns {
    fn default() -> Self {
        Self(Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)))
    }
}

impl Turns {
    pub(super) async fn take(&self) -> Turn<'_> {
        Turn { _permit: self.0.acquire().await.ok() }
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
            let _ = timeout(LONGEST_TURN, first_call).await;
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
