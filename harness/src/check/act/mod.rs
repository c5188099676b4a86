//! `act`: the `agentic` strategy against a real service, with a ledger that survives a real crash.

mod arguments;
mod client;
mod documents;
mod ledger;

pub use self::arguments::Arguments;

use std::path::PathBuf;

pub use documents::Location;
use hyper::HeaderMap;
use retrylab_mock_service::{CallCounter, Micros, SECOND};
use serde_json::Value;

use self::client::{ActClient, ActHalt};
use self::ledger::{Ledger, Saved, Terms};
use crate::check::wire::http::{Caller, Endpoint};
use crate::core::error::{Error, Result};
use crate::core::input::Source;
use crate::core::model::profile::same_json;
use crate::core::model::trace::Step;
use crate::core::strategy::{Agentic, Client, ClientIo, Entry, Fleet};

pub const MAX_INPUT_BYTES: usize = 16 << 10;
/// For connecting and for fetching documents, before the profile's own timeout is of use.
const SETUP_TIMEOUT: Micros = 10 * SECOND;

pub struct Request {
    pub profile: Location,
    /// Without it, the document that the profile names is fetched.
    pub openapi: Option<Source>,
    pub action: Option<String>,
    pub input: Source,
    pub request_id: String,
    pub ledger: PathBuf,
    /// For the profile's origin alone.
    pub headers: HeaderMap,
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Connects before it saves a new request, so that a server that is down does not use the ID up.
    Careful,
    /// For the compatibility runner, which wants a receipt whatever happens, or a crash.
    Adapter { crash_after_submit: bool },
}

/// Whoever is told what `act` does, as it happens.
pub trait Watcher {
    /// Another process holds the ledger.
    fn waiting(&mut self);
    fn warn(&mut self, warning: &Error);
    fn step(&mut self, at: Micros, step: &Step);
}

/// Returns the receipt, or `None` after a crash that was asked for.
pub async fn act(request: Request, watcher: &mut impl Watcher) -> Result<Option<Value>> {
    let input = check(&request)?;
    let ledger = Ledger::open(&request.ledger, &request.request_id, || watcher.waiting())?;
    let saved = ledger.find()?;
    let (action, terms) =
        documents::resolve(&request, &input, saved.as_ref().map(|saved| &saved.terms), watcher).await?;
    let origin = Endpoint::parse("the profile's origin", &action.origin)?;
    let mut caller = Caller::new(origin, request.input.text.trim().to_owned().into(), request.headers);
    if let Some(saved) = &saved {
        check_same(&request.request_id, &saved.terms, &terms)?;
        if let Some(receipt) = final_receipt(saved).map_err(|cause| ledger.damaged(&cause))? {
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
        watcher,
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

/// Checks the request ID and the input, and returns the input as JSON.
fn check(request: &Request) -> Result<Value> {
    let id = &request.request_id;
    if !(8..=128).contains(&id.len())
        || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    {
        return Err(Error::new("the request ID must be 8 to 128 letters, digits, `_` or `-`"));
    }
    let input = request.input.json_value()?;
    if !input.is_object() {
        return Err(Error::new("the input must be a JSON object"));
    }
    Ok(input)
}

fn same_document(left: &str, right: &str) -> bool {
    match (serde_json::from_str(left), serde_json::from_str(right)) {
        (Ok(left), Ok(right)) => same_json(&left, &right),
        _ => false,
    }
}

fn check_same(request_id: &str, saved: &Terms, now: &Terms) -> Result<()> {
    let parts = [
        ("another origin", saved.origin == now.origin),
        ("another action", saved.action_id == now.action_id),
        ("other input", same_document(&saved.input, &now.input)),
        ("another profile", same_document(&saved.profile, &now.profile)),
        ("another OpenAPI document", same_document(&saved.openapi, &now.openapi)),
    ];
    let Some((what, _)) = parts.iter().find(|(_, is_same)| !is_same) else { return Ok(()) };
    let error = Error::new(format!("the request ID {request_id} was already used with {what}"));
    Err(error.help("to resume that request, give the same as before; the ledger has copies. A new ID submits again, so keep that for a new action"))
}

/// A saved receipt that no further check can change.
fn final_receipt(saved: &Saved) -> serde_json::Result<Option<Value>> {
    let receipt: Option<Value> = saved.receipt.as_deref().map(serde_json::from_str).transpose()?;
    Ok(receipt.filter(|receipt| receipt["outcome"] == "succeeded" || receipt["outcome"] == "failed"))
}
