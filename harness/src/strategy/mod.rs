//! The client strategies. They have no sockets, no wall clock and no printing: only a [`Client`].

mod agentic;
mod catalog;
mod client;
mod file;
mod policy;
mod retry;

pub use agentic::Agentic;
pub use catalog::Catalog;
pub use client::{Client, DemoKey, Entry, Fetched, KeySource, Status};
pub use policy::{Approval, KeyScope, Policy, SideEffects};
use retrylab_mock_service::Micros;

use crate::model::outcome::{Ending, Reason};
use crate::model::profile::Action;
use crate::model::trace::Step;

pub const MAX_RESTARTS: u32 = 10;

/// Anything that tries to get one ticket written.
pub trait Behaviour {
    /// One life of the client, from its start to its claim.
    async fn run<C: Client>(&self, client: &mut C) -> Result<Ending<C::Id>, C::Halt>;
}

#[derive(Clone, Debug)]
pub struct Strategy {
    /// As in `--strategy` and `[expect.NAME]`.
    pub name: String,
    /// Its name in a table.
    pub label: String,
    pub summary: String,
    /// Where it was read from, unless it is built in.
    pub file: Option<std::path::PathBuf>,
    pub algorithm: Algorithm,
}

#[derive(Clone, Debug)]
pub enum Algorithm {
    Retry(Policy),
    Agentic(Box<Agentic>),
}

impl Strategy {
    /// What to pass to `--strategy` to get it again.
    pub fn argument(&self) -> String {
        self.file.as_ref().map_or_else(|| self.name.clone(), |file| file.display().to_string())
    }

    /// The profile's action, for the strategies that leave a receipt.
    pub fn action(&self) -> Option<&Action> {
        match &self.algorithm {
            Algorithm::Retry(_) => None,
            Algorithm::Agentic(agentic) => Some(&agentic.action),
        }
    }

    /// The longest that it waits at a stretch of its own accord.
    pub fn longest_wait(&self) -> Micros {
        match &self.algorithm {
            Algorithm::Retry(policy) => policy.timeout.max(policy.backoff.longest(policy.attempts)),
            Algorithm::Agentic(agentic) => {
                agentic.action.recovery.timeout.max(agentic.action.recovery.check_delay)
            }
        }
    }
}

impl Behaviour for Strategy {
    async fn run<C: Client>(&self, client: &mut C) -> Result<Ending<C::Id>, C::Halt> {
        match &self.algorithm {
            Algorithm::Retry(policy) => {
                Ok(Ending::unproven(retry::run(&self.name, policy, client).await?, client.now()))
            }
            Algorithm::Agentic(agentic) => agentic.run(client).await,
        }
    }
}

/// The client died, and will be started again.
#[derive(Debug)]
pub struct Crash {
    pub downtime: Micros,
}

/// Starts the strategy again after each crash, as a process supervisor would.
pub async fn supervise<C: Client<Halt = Crash>>(behaviour: &impl Behaviour, client: &mut C) -> Ending<C::Id> {
    let mut restarts = 0;
    let ending = loop {
        match behaviour.run(client).await {
            Ok(ending) => break ending,
            Err(_) if restarts == MAX_RESTARTS => {
                break Ending::unproven(Reason::TooManyRestarts, client.now());
            }
            Err(Crash { downtime }) => {
                restarts += 1;
                client.stay_down(downtime).await;
                client.note(|| Step::Restarted { downtime });
            }
        }
    };
    client.note(|| Step::Ended(ending.reason));
    ending
}
