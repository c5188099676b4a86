//! Stops cleanly on Ctrl-C, SIGTERM, SIGHUP and SIGQUIT.

use std::sync::Once;
use std::time::Duration;

use crate::core::error::{Error, ErrorKind, Result};
use crate::system::exit::Exit;
use crate::system::runtime::{self, signal};

/// How long the main thread gets to stop by itself, and to remove its temporary folders.
const TIME_TO_STOP: Duration = Duration::from_secs(1);

/// Runs `work`. On a signal it is dropped. Either way, no process that it started is left.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    static WATCHER: Once = Once::new();
    WATCHER.call_once(watch_for_signals);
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

/// The main thread sees no signal while it judges a run, or writes a report that nobody reads. And once
/// there is a handler, the system does not end the process either. So a thread of its own does.
fn watch_for_signals() {
    let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() else { return };
    let signal = {
        let _context = runtime.enter();
        signal()
    };
    #[cfg(target_os = "linux")]
    let orphans = super::process::orphans::Orphans::adopt();
    let _ = std::thread::Builder::new().spawn(move || {
        runtime.block_on(signal);
        std::thread::sleep(TIME_TO_STOP);
        #[cfg(target_os = "linux")]
        drop(orphans);
        std::process::exit(Exit::Interrupted as i32);
    });
}
