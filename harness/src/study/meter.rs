//! How long work says how far it has come, without knowing who shows it.

pub trait Meter: Sync {
    /// A new stretch of `total` units begins.
    fn begin(&self, _label: &str, _total: u64) {}

    fn advance(&self, _units: u64) {}

    /// Nobody will read the result, so the work may stop and return anything.
    fn is_abandoned(&self) -> bool {
        false
    }
}

/// For work that nobody watches.
impl Meter for () {}
