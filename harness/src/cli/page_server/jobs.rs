//! Runs the API's work so that memory is bounded, a slow request holds up no quick one, and unwanted
//! work stops.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Semaphore;

use crate::core::api::Workload;
use crate::core::study::meter::Meter;

// Each workload has its own room, so a job waits only for other jobs of the same workload.
static INSTANT_JOBS: Semaphore = Semaphore::const_new(4);
static ORDINARY_MEGABYTES: Semaphore = Semaphore::const_new(Workload::MAX_ORDINARY_MEGABYTES as usize);
static LARGE_JOBS: Semaphore = Semaphore::const_new(1);

/// Tells a running job whether its request has been dropped.
#[derive(Clone, Default)]
struct Cancellation(Arc<AtomicBool>);

impl Meter for Cancellation {
    fn is_abandoned(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// hyper drops a request's future when its client hangs up, and this guard goes with it.
struct CancelOnDrop(Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        let Cancellation(is_cancelled) = &self.0;
        is_cancelled.store(true, Ordering::Relaxed);
    }
}

/// Returns `None` if the system would not run the work.
pub(super) async fn run<T: Send + 'static>(
    workload: Workload,
    work: impl FnOnce(&dyn Meter) -> T + Send + 'static,
) -> Option<T> {
    let (room, share, threads) = match workload {
        Workload::Instant => (&INSTANT_JOBS, 1, 1),
        Workload::Ordinary { megabytes } => (&ORDINARY_MEGABYTES, megabytes, Workload::ORDINARY_THREADS),
        Workload::Large => (&LARGE_JOBS, 1, 1),
    };
    let permit = room.acquire_many(share).await.ok()?;
    let cancellation = Cancellation::default();
    let _guard = CancelOnDrop(cancellation.clone());
    let job = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        // In rayon's shared pool, a long search would make the others wait.
        let threads = rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok()?;
        Some(threads.install(|| work(&cancellation)))
    });
    job.await.ok()?
}
