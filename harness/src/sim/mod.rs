//! Runs strategies on a virtual clock, with typed calls and no I/O.
//!
//! A [`World`] holds the service and the events to come. Each client is a future that the caller
//! polls whenever [`World::next_wake`] names it, so no waker and no runtime are needed.

mod agenda;
mod client;
mod ids;
#[cfg(test)]
mod tests;
mod world;

use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

pub use client::SimClient;
pub use ids::{SimId, SimKey};
use retrylab_mock_service::{CallId, Limits, Micros, Plan, SECOND, Script};
pub use world::World;

use crate::model::outcome::{Ending, Tally};
use crate::model::random::{DEFAULT_SEED, Dice};
use crate::model::trace::Trace;
use crate::strategy::{Behaviour, Client, supervise};

/// The Unix time at which virtual time starts: 2026-01-01T00:00:00Z.
pub const EPOCH: Micros = 1_767_225_600 * SECOND;

/// Whoever picks the next fault: a file, a search or a seeded draw.
pub trait Faults {
    fn plan(&mut self, call: CallId) -> Plan;

    /// The service has begun to write for a submit that arrived in time, under this key.
    fn write_began(&mut self, _key: Option<SimKey>) {}
}

impl Faults for Script {
    fn plan(&mut self, call: CallId) -> Plan {
        self.fire(call).map_or(Plan::HEALTHY, |fault| fault.plan())
    }
}

pub struct Finished<F> {
    pub tally: Tally,
    pub ending: Ending<SimId>,
    /// The ID in the ledger, if the client saved one.
    pub request_id: Option<SimId>,
    pub trace: Trace,
    pub faults: F,
}

/// Runs one client against a service of its own, until all late work has landed.
pub fn run<F: Faults>(behaviour: &impl Behaviour, faults: F, keep_trace: bool) -> Finished<F> {
    let world = RefCell::new(World::new(Limits::default(), keep_trace));
    let mut client = SimClient::new(&world, 0, 0, Dice::new(DEFAULT_SEED, 0), faults);
    let ending = {
        let mut life = pin!(supervise(behaviour, &mut client));
        loop {
            if let Some(ending) = resume(life.as_mut()) {
                break ending;
            }
            world.borrow_mut().next_wake();
        }
    };
    let mut world = world.borrow_mut();
    world.next_wake();
    Finished {
        tally: Tally {
            tickets: world.service.tickets_written(),
            calls: client.calls(),
            outcome: ending.outcome(),
        },
        ending,
        request_id: client.recall().map(|entry| entry.request_id),
        trace: world.take_trace(),
        faults: client.faults,
    }
}

/// Runs a client until it sleeps or ends.
pub fn resume<T>(life: Pin<&mut impl Future<Output = T>>) -> Option<T> {
    match life.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}
