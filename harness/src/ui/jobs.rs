//! Runs the API's work so that a slow request holds up no quick one, and unwanted work stops.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Semaphore;

use crate::meter::Meter;

/// A job waits only for others of its own size.
#[derive(Clone, Copy)]
pub(super) enum Size {
    Instant,
    Ordinary,
    /// It may hold hundreds of megabytes.
    Large,
}

static INSTANT: Semaphore = Semaphore::const_new(8);
static ORDINARY: Semaphore = Semaphore::const_new(16);
static LARGE: Semaphore = Semaphore::const_new(2);

/// Shared by a job and its request. The request's copy is dropped when its client hangs up.
#[derive(Clone, Default)]
pub(super) struct Interest(Arc<AtomicBool>);

impl Drop for Interest {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Meter for Interest {
    fn is_abandoned(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// `None` if the system would not run it.
pub(super) async fn run<T: Send + 'static>(
    size: Size,
    work: impl FnOnce(&Interest) -> T + Send + 'static,
) -> Option<T> {
    let lane = match size {
        Size::Instant => &INSTANT,
        Size::Ordinary => &ORDINARY,
        Size::Large => &LARGE,
    };
    let place = lane.acquire().await.ok()?;
    let of_request = Interest::default();
    let of_job = of_request.clone();
    let job = tokio::task::spawn_blocking(move || {
        let _place = place;
        // In rayon's shared pool, a long search would make the others wait.
        let threads = rayon::ThreadPoolBuilder::new().num_threads(2).build().ok()?;
        Some(threads.install(|| work(&of_job)))
    });
    job.await.ok()?
}
