//! The one loop that starts a client again, as a process supervisor would.
//!
//! It serves a strategy that a fault has crashed, the lab's agent that issues its action once more,
//! and a user's command that `check-client` has killed.

use retrylab_mock_service::Micros;

use super::{Behaviour, ClientIo};
use crate::core::model::outcome::{Ending, Reason};
use crate::core::model::trace::Step;

pub const MAX_RESTARTS: u32 = 10;

/// Something that can be run from its start more than once.
pub trait Restartable {
    type End;

    async fn run_once(&mut self) -> Stopped<Self::End>;

    /// Lets the downtime go by, and gets ready for the next run.
    async fn prepare_restart(&mut self, downtime: Micros);
}

/// Why one run of a [`Restartable`] stopped.
pub enum Stopped<End> {
    Ended(End),
    ToRestart { downtime: Micros },
}

/// Runs `client` until it ends. Returns `None` if it has not after [`MAX_RESTARTS`] restarts.
pub async fn supervise<R: Restartable>(client: &mut R) -> Option<R::End> {
    let mut restarts = 0;
    loop {
        match client.run_once().await {
            Stopped::Ended(end) => return Some(end),
            Stopped::ToRestart { .. } if restarts == MAX_RESTARTS => return None,
            Stopped::ToRestart { downtime } => client.prepare_restart(downtime).await,
        }
        restarts += 1;
    }
}

/// A fault has killed the client, which will be started again after `downtime`.
#[derive(Clone, Copy, Debug)]
pub struct Crash {
    pub downtime: Micros,
}

/// Runs a strategy to its claim, and starts it again with only its ledger after each crash.
pub async fn run_through_crashes<C: ClientIo<Halt = Crash>>(
    behaviour: &impl Behaviour,
    client: &mut C,
) -> Ending<C::Id> {
    let ending = match supervise(&mut CrashingClient { behaviour, client }).await {
        Some(ending) => ending,
        None => Ending::unproven(Reason::TooManyRestarts, client.now()),
    };
    client.note(|| Step::Ended(ending.reason));
    ending
}

struct CrashingClient<'a, B, C> {
    behaviour: &'a B,
    client: &'a mut C,
}

impl<B: Behaviour, C: ClientIo<Halt = Crash>> Restartable for CrashingClient<'_, B, C> {
    type End = Ending<C::Id>;

    async fn run_once(&mut self) -> Stopped<Self::End> {
        match self.behaviour.run(self.client).await {
            Ok(ending) => Stopped::Ended(ending),
            Err(Crash { downtime }) => Stopped::ToRestart { downtime },
        }
    }

    async fn prepare_restart(&mut self, downtime: Micros) {
        self.client.stay_down(downtime).await;
        self.client.note(|| Step::Restarted { downtime });
    }
}
