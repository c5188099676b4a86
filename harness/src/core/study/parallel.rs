//! Spreads independent jobs over the cores. It is the core's only use of threads.

#[cfg(feature = "native")]
use rayon::prelude::*;

use crate::core::error::Result;

/// Does `work` for each of `jobs`. The results are in the order of the jobs, however they were run.
pub fn map<Job: Sync, Done: Send>(
    jobs: &[Job],
    work: impl Fn(&Job) -> Result<Done> + Send + Sync,
) -> Result<Vec<Done>> {
    // Jobs differ much in size, so each is handed out on its own.
    #[cfg(feature = "native")]
    let jobs = jobs.par_iter().with_max_len(1);
    #[cfg(not(feature = "native"))]
    let jobs = jobs.iter();
    jobs.map(work).collect()
}
