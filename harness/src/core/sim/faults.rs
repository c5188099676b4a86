//! Where a simulated call gets its fault from.

use retrylab_mock_service::{CallId, Micros, Plan, Script};

use super::{SimKey, WriteChange};

/// Whoever picks the next fault: a file, a search or a seeded draw.
pub trait Faults {
    fn plan(&mut self, call: CallId) -> Plan;

    /// Tells what the submit under this key did while its client was waiting.
    fn submitted(&mut self, _key: Option<SimKey>, _sent_at: Micros, _writes: WriteChange) {}
}

impl Faults for Script {
    fn plan(&mut self, call: CallId) -> Plan {
        match self.fire(call) {
            Some(fault) => fault.plan(),
            None => Plan::HEALTHY,
        }
    }
}
