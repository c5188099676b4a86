//! Runs strategies on a virtual clock, with typed calls and no I/O.
//!
//! The [`World`] owns the service, the calls in flight and the events to come. A client is a future
//! that holds none of these. It leaves what it wants to wait for in the [`Mailbox`] and suspends.
//! The world does the work, and resumes the client when its reply or its time has come.
//!
//! Time jumps from one event to the next, so no waker and no runtime are needed. Events that are due
//! at the same instant run in the order in which they were scheduled.
//!
//! For example, when `blind` waits 500 ms before its second attempt, the world finds nothing else due,
//! sets the clock to 0.5 s and resumes it at once. [`run`] is the whole loop for one client.

mod agenda;
mod call;
mod client;
mod faults;
mod ids;
mod mailbox;
mod message;
#[cfg(test)]
mod tests;
mod workers;
mod world;

use std::cell::RefCell;
use std::pin::pin;

pub use client::{Lasting, SimClient};
pub use faults::Faults;
pub use ids::{ClientId, SimId, SimKey, SimSubject};
pub use mailbox::Mailbox;
pub use message::WriteChange;
use retrylab_mock_service::{Micros, SECOND};
pub use workers::{Capacity, Demand};
pub use world::{Stalled, World};

use crate::core::model::conduct::{Conduct, worst_ending};
use crate::core::model::outcome::{Ending, Tally};
use crate::core::model::random::{DEFAULT_SEED, Dice};
use crate::core::model::trace::Step;
use crate::core::strategy::restart::run_through_crashes;
use crate::core::strategy::{Behaviour, ClientIo, DemoAction};

/// The Unix time at which virtual time starts: 2026-01-01T00:00:00Z.
pub const EPOCH: Micros = 1_767_225_600 * SECOND;

/// What is left of a run of one client.
pub struct Finished<F> {
    pub tally: Tally,
    pub ending: Ending<SimId>,
    /// The ID in the ledger, if the client saved one.
    pub request_id: Option<SimId>,
    pub faults: F,
}

impl<F> Finished<F> {
    fn new(world: &World<'_>, Lasting { faults, action }: Lasting<F>, ending: Ending<SimId>) -> Self {
        let tickets = world.service().tickets_written();
        Self {
            tally: Tally { tickets, calls: action.calls(), outcome: ending.outcome(), job: None },
            ending,
            request_id: action.ledger.map(|entry| entry.request_id),
            faults,
        }
    }
}

/// Runs one client alone in `world`, from time zero until all late work has landed.
pub fn run<F: Faults>(
    world: &mut World<'_>,
    behaviour: &impl Behaviour,
    faults: F,
) -> Result<Finished<F>, Stalled> {
    world.reset();
    let mut client = SimClient::new(world.mailbox(), 0, Dice::new(DEFAULT_SEED, 0), Lasting::new(faults));
    let ending = {
        let mut future = pin!(run_through_crashes(behaviour, &mut client));
        loop {
            if let Some(ending) = world.resume(0, future.as_mut())? {
                break ending;
            }
            world.next_client().ok_or(Stalled)?;
        }
    };
    world.finish_remaining_calls();
    Ok(Finished::new(world, client.lasting, ending))
}

/// The same for a client that may start more than once, or reword its request.
pub fn run_with<F: Faults>(
    conduct: Conduct,
    world: &mut World<'_>,
    behaviour: &impl Behaviour,
    faults: F,
) -> Result<Finished<F>, Stalled> {
    world.reset();
    let mailbox = world.mailbox();
    let lasting = RefCell::new(Lasting { faults, action: DemoAction::new(conduct.rewords) });
    let mut copies = Vec::new();
    for index in 0..conduct.copies {
        world.wake_after(conduct.apart * Micros::from(index), index.into());
        let mut client = SimClient::new(mailbox, 0, Dice::new(DEFAULT_SEED, 0), &lasting);
        copies.push(Box::pin(async move {
            if conduct.copies > 1 {
                client.note(|| Step::CopyStarted(index + 1));
            }
            run_through_crashes(behaviour, &mut client).await
        }));
    }
    let mut endings = vec![None; copies.len()];
    while let Some(index) = world.next_client() {
        if conduct.copies > 1 {
            mailbox.note(|| Step::TurnOf(index as u8 + 1));
        }
        endings[index as usize] = world.resume(index, copies[index as usize].as_mut())?;
    }
    drop(copies);
    let endings: Vec<_> = endings.into_iter().collect::<Option<_>>().ok_or(Stalled)?;
    let ending = worst_ending(endings, world.service().tickets_written()).ok_or(Stalled)?;
    Ok(Finished::new(world, lasting.into_inner(), ending))
}
