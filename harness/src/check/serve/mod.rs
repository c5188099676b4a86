//! Keeps the service and its faults up until it is told to stop.

mod arguments;
pub mod faulty_service;
mod flags;
mod report;
pub mod strategies;

pub use self::arguments::Arguments;

use std::time::Duration;

use self::faulty_service::FaultyService;
use crate::core::input::duration::LONGEST;

/// How long an upstream service gets to finish its calls at the end.
const LAST_CALLS: Duration = Duration::from_secs(2);

/// Returns once `stop` is ready and late work has landed, so that the service's counts are final.
pub async fn until(service: &FaultyService, stop: impl Future<Output = ()>) {
    let gateway = &service.gateway;
    let crashes = async {
        // The client is not ours to kill, so a crash only closes its connection and moves the clock.
        loop {
            gateway.client_left(gateway.crash().await).await;
        }
    };
    tokio::select! {
        biased;
        () = stop => {}
        () = crashes => {}
    }
    let land_late_work = async {
        gateway.client_left(LONGEST).await;
        gateway.idle().await;
    };
    let _ = tokio::time::timeout(LAST_CALLS, land_late_work).await;
}
