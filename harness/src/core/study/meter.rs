//! Progress reports from a long search or lab run. The caller decides whether and how they are shown.

use crate::core::error::{Error, Result};

pub trait Meter: Sync {
    /// A new stretch of `total` units begins.
    fn begin(&self, _label: &str, _total: u64) {}

    fn advance(&self, _units: u64) {}

    /// Whether nobody will read the result any more.
    fn is_abandoned(&self) -> bool {
        false
    }

    fn stop_if_abandoned(&self) -> Result<()> {
        if self.is_abandoned() { Err(Error::new("the run was abandoned")) } else { Ok(()) }
    }
}

/// The meter of work that nobody watches.
pub struct NoMeter;

impl Meter for NoMeter {}
