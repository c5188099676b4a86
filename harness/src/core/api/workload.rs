//! How much a question takes, so that a server can bound its memory and keep the quick ones quick.

use crate::core::error::Result;
use crate::core::study::lab::{LabRun, Settings, most_bytes};

/// A run with more actions takes long enough to be in the way of others.
const MAX_ORDINARY_ACTIONS: u32 = 50_000;

#[derive(Clone, Copy)]
pub enum Workload {
    Instant,
    /// On [`Self::ORDINARY_THREADS`] threads it holds no more than this.
    Ordinary {
        megabytes: u32,
    },
    /// On each thread that it is given, it may hold [`Self::LARGE_MEGABYTES`].
    Large,
}

impl Workload {
    pub const ORDINARY_THREADS: usize = 2;
    pub const MAX_ORDINARY_MEGABYTES: u32 = 128;
    pub const LARGE_MEGABYTES: u32 = 256;
    /// A search holds little, however long it runs. No ordinary job counts as less than this.
    const LEAST_MEGABYTES: u32 = 8;
    pub(super) const SEARCH: Self = Self::Ordinary { megabytes: Self::LEAST_MEGABYTES };

    pub(super) fn of_runs(runs: &[Settings]) -> Result<Self> {
        for settings in runs {
            LabRun::check_fits(settings)?;
        }
        let largest = runs.iter().map(most_bytes).fold(0.0, f64::max);
        let megabytes = (largest * Self::ORDINARY_THREADS as f64 / 1e6).ceil() as u32;
        let is_long = runs.iter().any(|settings| settings.actions > MAX_ORDINARY_ACTIONS);
        if is_long || megabytes > Self::MAX_ORDINARY_MEGABYTES {
            return Ok(Self::Large);
        }
        Ok(Self::Ordinary { megabytes: megabytes.max(Self::LEAST_MEGABYTES) })
    }
}
