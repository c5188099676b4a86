//! The ticket service that retrylab's clients talk to, and the faults that come between them.
//!
//! [`Service`] is synchronous and is handed the time. A [`Script`] picks a [`Fault`] for a call,
//! the fault becomes a [`Plan`], and a transport acts the plan out: retrylab's simulator on a
//! virtual clock, or [`http`] on real sockets.
#![warn(missing_docs)]

mod call;
mod event;
mod fault;
pub mod http;
mod keys;
mod plan;
mod script;
mod service;
mod tickets;

pub use call::{Call, CallCounter, CallId, CallKind, Input, Key, Progress, Reply};
pub use event::Event;
pub use fault::{Fault, FaultKind};
pub use plan::{Fate, Plan};
pub use script::{Calls, Rule, Script};
pub use service::{Begun, Limits, Service, Work};
pub use tickets::{Ticket, TicketId};

/// An instant or a span of time, in microseconds.
pub type Micros = u64;
/// One millisecond.
pub const MILLISECOND: Micros = 1_000;
/// One second.
pub const SECOND: Micros = 1_000 * MILLISECOND;
/// One minute.
pub const MINUTE: Micros = 60 * SECOND;
/// One hour.
pub const HOUR: Micros = 60 * MINUTE;

/// The service's Agentic profile.
pub const PROFILE: &str = include_str!("../documents/agentic.json");
/// The OpenAPI document that [`PROFILE`] refers to.
pub const OPENAPI: &str = include_str!("../documents/openapi.json");
