//! The service and its faults as a server that runs until it is interrupted.

use std::time::Duration;

use retrylab_mock_service::Script;

use crate::input::duration::LONGEST;
use crate::live::http::FaultyService;

/// How long an upstream service gets to finish its calls at the end.
const LAST_CALLS: Duration = Duration::from_secs(2);

pub struct Served {
    /// `None` behind `--upstream`.
    pub tickets: Option<u64>,
    pub calls: u64,
    pub script: Script,
}

pub async fn until(service: &FaultyService, stop: impl Future<Output = ()>) -> Served {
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
    Served { tickets: service.tickets_written(), calls: gateway.calls(), script: gateway.script() }
}
