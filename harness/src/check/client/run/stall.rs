//! Notices when a busy machine has kept retrylab from answering a call.
//!
//! The client may then have timed out, and so met another fault than the one that its run is named for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use retrylab_mock_service::http::Gateway;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

const TICK: Duration = Duration::from_millis(50);
/// Few clients have a shorter timeout.
const STALL: Duration = Duration::from_millis(700);

/// It watches until it is dropped.
pub(super) struct StallWatch {
    has_delayed_a_call: Arc<AtomicBool>,
    _task: JoinSet<()>,
}

impl StallWatch {
    pub fn start(gateway: &Arc<Gateway>) -> Self {
        let has_delayed_a_call = Arc::new(AtomicBool::new(false));
        let (flag, gateway) = (Arc::clone(&has_delayed_a_call), Arc::clone(gateway));
        let (mut since, mut calls) = (Instant::now(), gateway.calls());
        let mut task = JoinSet::new();
        task.spawn(async move {
            loop {
                sleep(TICK).await;
                if since.elapsed() > STALL {
                    // A call that has waited is read within the next tick. A run that ends sooner stays suspect.
                    flag.store(true, Ordering::Relaxed);
                    sleep(TICK).await;
                    if gateway.calls() > calls {
                        return;
                    }
                    flag.store(false, Ordering::Relaxed);
                }
                (since, calls) = (Instant::now(), gateway.calls());
            }
        });
        Self { has_delayed_a_call, _task: task }
    }

    pub fn has_delayed_a_call(&self) -> bool {
        self.has_delayed_a_call.load(Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use retrylab_mock_service::http::GatewayOptions;

    use super::*;
    use crate::system::runtime::block_on;

    #[test]
    fn a_stall_makes_a_run_suspect_until_it_is_clear_that_no_call_was_waiting() {
        let watching = async {
            let watch = StallWatch::start(&Gateway::new(GatewayOptions::default()));
            assert!(!watch.has_delayed_a_call());
            std::thread::sleep(STALL);
            for is_suspect in [true, false] {
                while watch.has_delayed_a_call() != is_suspect {
                    tokio::task::yield_now().await;
                }
            }
            Ok(())
        };
        block_on(async { tokio::time::timeout(Duration::from_secs(60), watching).await.unwrap() }).unwrap();
    }
}
