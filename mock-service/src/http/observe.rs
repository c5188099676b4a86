//! What a gateway tells whoever is watching.

use crate::{CallId, Event, Micros};

/// Receives each observation with its time and its call, as it happens.
pub type Observer = Box<dyn Fn(Micros, CallId, Observation) + Send + Sync>;

/// Something that the gateway saw.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Observation {
    /// A client sent a call.
    Arrived(Arrival),
    /// The network or the service did something with it.
    Happened(Event),
    /// The client was sent a reply with this status and `Retry-After`.
    Answered(u16, Option<Micros>),
    /// The client closed the connection while a fault held its call. Only a gateway with patience sees this.
    HungUp,
}

/// A request, without its query, its body or any header but the key: those may hold credentials.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Arrival {
    /// The HTTP method.
    pub method: String,
    /// The path.
    pub path: String,
    /// The idempotency key, without quotes.
    pub key: Option<String>,
    /// Equal, within one process, for requests that ask for the same thing.
    pub fingerprint: u64,
}
