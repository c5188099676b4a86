//! The [`ClientIo`] of `act`: real calls, the wall clock, and a ledger on disk.

use std::time::Duration;

use retrylab_mock_service::{CallCounter, CallKind, Micros};
use serde_json::{Value, json};

use super::Watcher;
use crate::error::Error;
use crate::live::http::{Caller, unix_time};
use crate::live::ledger::{Ledger, Terms};
use crate::model::profile::{Action, Receipt, Route};
use crate::model::random::{Dice, Purpose, unpredictable};
use crate::model::trace::{Answer, Step};
use crate::strategy::{ClientIo, Entry, Fetched, KeySource, Status};

pub(super) enum ActHalt {
    Ledger(Error),
    Crash,
}

pub(super) struct ActClient<'a, W> {
    pub request_id: String,
    pub action: &'a Action,
    pub terms: Terms,
    pub caller: Caller,
    pub ledger: Ledger,
    pub entry: Option<Entry<String>>,
    /// Set once it is in the ledger.
    pub receipt: Option<Value>,
    pub counter: CallCounter,
    pub crash_after_submit: bool,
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
        self.announce(CallKind::Submit, route, key);
        let answer = self.caller.submit(route, key, timeout).await;
        if self.crash_after_submit { Err(ActHalt::Crash) } else { Ok(answer) }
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

    fn recall(&self) -> Option<Entry<String>> {
        self.entry.clone()
    }

    fn save(&mut self, entry: &Entry<String>) -> Result<(), ActHalt> {
        if let Some(ending) = &entry.ending {
            let receipt = json!(Receipt::new(self.action, &entry.request_id, ending, 0));
            self.ledger.save_receipt(&receipt.to_string()).map_err(ActHalt::Ledger)?;
            self.receipt = Some(receipt);
        } else {
            self.ledger.insert(&self.terms, entry.saved_at).map_err(ActHalt::Ledger)?;
        }
        self.entry = Some(entry.clone());
        Ok(())
    }

    fn note(&mut self, step: impl FnOnce() -> Step) {
        self.watcher.step(unix_time(), &step());
    }
}
