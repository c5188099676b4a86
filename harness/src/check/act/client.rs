//! Runs the strategy with a [`ClientIo`] of real calls, the wall clock, and a ledger on disk.

use std::time::Duration;

use retrylab_mock_service::{CallCounter, CallKind, Micros};
use serde_json::{Value, json};

use super::documents;
use super::ledger::{Ledger, Terms};
use super::request::{Mode, Request, SETUP_TIMEOUT};
use super::terminal::Terminal;
use crate::check::wire::http::{Caller, Endpoint, unix_time};
use crate::core::error::{Error, Result};
use crate::core::model::profile::{Action, Receipt, Route};
use crate::core::model::random::{Dice, Purpose, unpredictable};
use crate::core::model::trace::{Answer, Step};
use crate::core::report::formats::diagnostic;
use crate::core::strategy::{Agentic, Client, ClientIo, Entry, Fetched, Fleet, KeySource, Status};
use crate::system::output::say;

/// Returns the receipt, or `None` after a crash that was asked for.
pub async fn act(request: Request, terminal: &mut Terminal) -> Result<Option<Value>> {
    let input = request.checked_input()?;
    let ledger = Ledger::open(&request.ledger, &request.request_id)?;
    let saved = ledger.find()?;
    let (action, terms) =
        documents::resolve(&request, &input, saved.as_ref().map(|saved| &saved.terms)).await?;
    let origin = Endpoint::parse("the profile's origin", &action.origin)?;
    let mut caller = Caller::new(origin, request.input.text.trim().to_owned().into(), request.headers);
    if let Some(saved) = &saved {
        saved.check_same(&request.request_id, &terms)?;
        if let Some(receipt) = saved.final_receipt().map_err(|cause| ledger.damaged(&cause))? {
            return Ok(Some(receipt));
        }
    } else if request.mode == Mode::Careful {
        caller.connect(SETUP_TIMEOUT).await.map_err(unused_id)?;
    }

    let strategy = Agentic::new(action);
    let entry = saved.map(|saved| Entry {
        request_id: request.request_id.clone(),
        saved_at: saved.saved_at,
        submits: 1,
        ending: None,
    });
    let mut client = ActClient {
        mode: request.mode,
        request_id: request.request_id,
        action: &strategy.action,
        counter: CallCounter::default(),
        receipt: None,
        caller,
        ledger,
        terms,
        entry,
        terminal,
    };
    match strategy.run(&mut Client::new(&mut client, &Fleet::default())).await {
        Ok(ending) => client.note(|| Step::Ended(ending.reason)),
        Err(ActHalt::Crash) => {}
        Err(ActHalt::Unsent(error)) => return Err(error),
    }
    Ok(client.receipt)
}

fn unused_id(error: Error) -> Error {
    Error {
        message: format!("{}. Nothing was sent, and the request ID is still unused", error.message),
        ..error
    }
}

enum ActHalt {
    /// Nothing has been sent.
    Unsent(Error),
    Crash,
}

struct ActClient<'a> {
    request_id: String,
    action: &'a Action,
    terms: Terms,
    caller: Caller,
    ledger: Ledger,
    entry: Option<Entry<String>>,
    receipt: Option<Value>,
    counter: CallCounter,
    mode: Mode,
    terminal: &'a mut Terminal,
}

impl ActClient<'_> {
    fn announce(&mut self, kind: CallKind, route: &Route, id: Option<&String>) {
        let call = self.counter.count(kind);
        self.note(|| Step::sent(call, route, id));
    }
}

impl ClientIo for ActClient<'_> {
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

    /// A profile declares no search, so there is no path to ask.
    async fn search(&mut self, _: Micros) -> Result<Fetched<Option<String>>, ActHalt> {
        Ok(Fetched::Other(Answer::status(404)))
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
                let warning = warning.help("keep the receipt that is printed. With this ledger and ID, another run only checks again; with a new one it would submit again");
                say(&diagnostic::render_warning(&warning));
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
        self.terminal.step(&step());
    }
}
