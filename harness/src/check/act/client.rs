//! The [`ClientIo`] of `act`: real calls, the wall clock, and a ledger on disk.

use std::time::Duration;

use retrylab_mock_service::{CallCounter, CallKind, Micros};
use serde_json::{Value, json};

use super::ledger::{Ledger, Terms};
use super::{Mode, SETUP_TIMEOUT, Watcher, unused_id};
use crate::check::wire::http::{Caller, unix_time};
use crate::core::error::Error;
use crate::core::model::profile::{Action, Receipt, Route};
use crate::core::model::random::{Dice, Purpose, unpredictable};
use crate::core::model::trace::{Answer, Step};
use crate::core::strategy::{ClientIo, Entry, Fetched, KeySource, Status};

pub(super) enum ActHalt {
    /// Nothing has been sent.
    Unsent(Error),
    Crash,
}

pub(super) struct ActClient<'a, W> {
    pub request_id: String,
    pub action: &'a Action,
    pub terms: Terms,
    pub caller: Caller,
    pub ledger: Ledger,
    pub entry: Option<Entry<String>>,
    pub receipt: Option<Value>,
    pub counter: CallCounter,
    pub mode: Mode,
    pub watcher: &'a mut W,
}

impl<W: Watcher> ActClient<'_, W> {
    fn announce(&mut self, kind: CallKind, route: &Route, id: Option<&String>) {
        let call = self.counter.count(kind);
        self.note(|| Step::sent(call, route, id));
    }
}

impl<W: Watcher> ClientIo for ActClient<'_, W> {
    type Id = String;
    type Resource = Value;
    type Halt = ActHalt;

    async fn submit(
        &mut self,
        route: &Route,
        key: Option<&String>,
        timeout: Micros,
    ) -> Result<Answer, ActHalt> {
        // Saving may have waited for the ledger, and the connection may not have lasted that long.
        if self.mode == Mode::Careful
            && let Err(error) = self.caller.connect(SETUP_TIMEOUT).await
        {
            self.ledger.withdraw().map_err(|stuck| {
                let message = format!(
                    "{}. Nothing was sent, but the ID cannot be used again: {}",
                    error.message, stuck.message
                );
                ActHalt::Unsent(Error::new(message).help("use a new request ID"))
            })?;
            return Err(ActHalt::Unsent(unused_id(error)));
        }
        self.announce(CallKind::Submit, route, key);
        let answer = self.caller.submit(route, key, timeout).await;
        if self.mode == (Mode::Adapter { crash_after_submit: true }) {
            Err(ActHalt::Crash)
        } else {
            Ok(answer)
        }
    }

    async fn status(
        &mut self,
        route: &Route,
        id: &String,
        timeout: Micros,
    ) -> Result<Fetched<Status<String>>, ActHalt> {
        self.announce(CallKind::Status, route, Some(id));
        Ok(self.caller.status(route, id, timeout).await)
    }

    async fn read(&mut self, route: &Route, id: &String, timeout: Micros) -> Result<Fetched<Value>, ActHalt> {
        self.announce(CallKind::Read, route, Some(id));
        Ok(self.caller.read(route, id, timeout).await)
    }

    fn now(&self) -> Micros {
        unix_time()
    }

    async fn sleep(&mut self, span: Micros) {
        tokio::time::sleep(Duration::from_micros(span)).await;
    }

    fn key(&mut self, _: KeySource) -> String {
        self.request_id.clone()
    }

    fn random(&self) -> f64 {
        Dice::new(unpredictable(), 0).roll(0, Purpose::Jitter)
    }

    fn asked_delay(&self) -> Option<Micros> {
        self.caller.retry_after
    }

    fn recall(&self) -> Option<Entry<String>> {
        self.entry.clone()
    }

    fn save(&mut self, entry: &Entry<String>) -> Result<(), ActHalt> {
        if let Some(ending) = &entry.ending {
            let receipt = json!(Receipt::new(self.action, &entry.request_id, ending, 0));
            // The request is in the ledger already, so losing its receipt cannot lead to a second submit.
            if let Err(error) = self.ledger.save_receipt(&receipt.to_string()) {
                let warning = Error::new(format!(
                    "the request was sent, and its receipt was not saved: {}",
                    error.message
                ));
                self.watcher.warn(&warning.help("keep the receipt that is printed. With this ledger and ID, another run only checks again; with a new one it would submit again"));
            }
            self.receipt = Some(receipt);
        } else {
            self.ledger
                .insert(&self.terms, entry.saved_at)
                .map_err(|error| ActHalt::Unsent(unused_id(error)))?;
        }
        self.entry = Some(entry.clone());
        Ok(())
    }

    fn note(&mut self, step: impl FnOnce() -> Step) {
        self.watcher.step(unix_time(), &step());
    }
}
