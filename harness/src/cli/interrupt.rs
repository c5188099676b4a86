//! Stops cleanly on Ctrl-C, SIGTERM, SIGHUP and SIGQUIT.

use crate::error::{Error, ErrorKind, Result};
use crate::live::check::Orphans;

/// Listens from the call on, not only from the first poll, so that no early signal is missed.
#[cfg(unix)]
pub fn signal() -> impl Future<Output = ()> {
    use tokio::signal::unix::{SignalKind, signal};
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()];
    let mut listeners: Vec<_> = kinds.into_iter().filter_map(|kind| signal(kind).ok()).collect();
    std::future::poll_fn(move |context| {
        let has_come = listeners.iter_mut().any(|listener| listener.poll_recv(context).is_ready());
        if has_come { std::task::Poll::Ready(()) } else { std::task::Poll::Pending }
    })
}

#[cfg(not(unix))]
pub async fn signal() {
    let _ = tokio::signal::ctrl_c().await;
}

/// Runs `work`. On a signal it is dropped. Either way, no process that it started is left.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let _orphans = Orphans::adopt();
    crate::live::http::block_on(async {
        tokio::select! {
            biased;
            () = signal() => Err(Error { kind: ErrorKind::Interrupted, ..Error::new("interrupted") }),
            result = work => result,
        }
    })
}
