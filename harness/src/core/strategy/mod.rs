//! The client strategies. Start with these three, which run when no other is asked for:
//!
//! | Read | When the reply to "create a ticket" is lost, it… |
//! |---|---|
//! | [`blind`] | asks again under a new key, and gets a second ticket |
//! | [`idempotent`] | asks again under the same key, and gets the first ticket back |
//! | [`agentic`] | never asks again, but looks the request up and reads the ticket back |
//!
//! The first two share the loop in [`retry`]. [`others`] has the eight further built-in strategies.
//!
//! A strategy has no socket, no clock and no terminal. It sees only a [`Client`], so the same code
//! runs in the simulator and over real HTTP.

mod agentic;
mod blind;
mod idempotent;

mod approval;
mod catalog;
mod client;
mod demo;
mod file;
mod fleet;
mod io;
mod key;
mod others;
pub mod restart;
mod retry;
mod settings;

use std::path::PathBuf;

pub use agentic::Agentic;
pub use approval::Approval;
pub use catalog::Catalog;
pub use client::Client;
pub use demo::DemoAction;
pub use fleet::{Fleet, RetryBudget, SharedBreaker};
pub use io::{ClientIo, Entry, Fetched, Status};
pub use key::{DemoKey, KeyScope, KeySource};
pub use retry::{Jitter, Policy, SideEffects};
use retrylab_mock_service::Micros;
pub use settings::settings;

use crate::core::model::outcome::Ending;
use crate::core::model::profile::Action;

/// Anything that tries to get one ticket written.
pub trait Behaviour {
    /// Runs the client once, from the start of its process to its claim about the ticket.
    async fn run<Io: ClientIo>(&self, io: &mut Io) -> Result<Ending<Io::Id>, Io::Halt>;
}

/// A way to get a ticket written, with the names that users know it by.
#[derive(Clone, Debug)]
pub struct Strategy {
    /// Its name in results. No other strategy of the same run has it.
    pub name: String,
    /// Its name in `[expect.NAME]`. It differs from `name` only where two files declare the same one.
    pub declared_name: String,
    /// Its name in a table.
    pub label: String,
    pub summary: String,
    /// Where it was read from, unless it is built in.
    pub file: Option<PathBuf>,
    pub algorithm: Algorithm,
    /// The share of a retry that each new action earns, if its retries have a budget.
    pub retry_budget: Option<f64>,
}

#[derive(Clone, Debug)]
pub enum Algorithm {
    Retry(Policy),
    Agentic(Box<Agentic>),
}

impl Behaviour for Strategy {
    async fn run<Io: ClientIo>(&self, io: &mut Io) -> Result<Ending<Io::Id>, Io::Halt> {
        let alone = Fleet { budget: self.retry_budget.map(RetryBudget::new), breaker: None };
        self.run_in(&alone, io).await
    }
}

impl Strategy {
    /// Runs it once, as one of the actions of `fleet`.
    pub async fn run_in<Io: ClientIo>(&self, fleet: &Fleet, io: &mut Io) -> Result<Ending<Io::Id>, Io::Halt> {
        let client = &mut Client::new(io, fleet);
        match &self.algorithm {
            Algorithm::Retry(policy) => {
                let reason = retry::run(&self.name, policy, client).await?;
                Ok(Ending::unproven(reason, client.now()))
            }
            Algorithm::Agentic(agentic) => agentic.run(client).await,
        }
    }

    fn new(name: &str, label: &str, summary: &str, algorithm: Algorithm) -> Self {
        Self {
            name: name.to_owned(),
            declared_name: name.to_owned(),
            label: label.to_owned(),
            summary: summary.to_owned(),
            file: None,
            algorithm,
            retry_budget: None,
        }
    }

    /// Two scenario files may each bring a strategy file of their own, under one name.
    pub fn is(&self, other: &Self) -> bool {
        self.name == other.name && self.file == other.file
    }

    /// What to pass to `--strategy` to get it again.
    pub fn argument(&self) -> String {
        match &self.file {
            Some(file) => file.display().to_string(),
            None => self.name.clone(),
        }
    }

    /// The profile's action, for the strategies that leave a receipt.
    pub fn action(&self) -> Option<&Action> {
        match &self.algorithm {
            Algorithm::Agentic(agentic) if agentic.reads_back => Some(&agentic.action),
            _ => None,
        }
    }

    /// The settings of its retry loop, unless it checks instead.
    pub fn policy(&self) -> Option<&Policy> {
        match &self.algorithm {
            Algorithm::Retry(policy) => Some(policy),
            Algorithm::Agentic(_) => None,
        }
    }

    /// How long it waits for the reply to a call.
    pub fn timeout(&self) -> Micros {
        match &self.algorithm {
            Algorithm::Retry(policy) => policy.timeout,
            Algorithm::Agentic(agentic) => agentic.action.recovery.timeout,
        }
    }

    /// The longest single wait that it can choose, for a reply or between two calls.
    pub fn longest_wait(&self) -> Micros {
        let between_calls = match &self.algorithm {
            Algorithm::Retry(policy) => policy.backoff.longest(policy.attempts),
            Algorithm::Agentic(agentic) => {
                agentic.action.recovery.check_delay.max(agentic.backoff.longest(agentic.max_submits))
            }
        };
        between_calls.max(self.timeout())
    }
}
