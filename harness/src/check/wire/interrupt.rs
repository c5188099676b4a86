//! Stops cleanly on Ctrl-C, SIGTERM, SIGHUP and SIGQUIT.

use crate::core::error::{Error, ErrorKind, Result};
use crate::system::runtime::{self, signal};

/// Runs `work`. On a signal it is dropped. Either way, no process that it started is left.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    #[cfg(target_os = "linux")]
    let _orphans = super::process::orphans::Orphans::adopt();
    runtime::block_on(async {
        tokio::select! {
            biased;
            () = signal() => Err(Error { kind: ErrorKind::Interrupted, ..Error::new("interrupted") }),
            result = work => result,
        }
    })
}
