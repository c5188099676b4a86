//! The ticket service that retrylab's clients talk to, and the faults that come between them.
//!
//! [`Service`] is synchronous and is handed the time. A [`Script`] picks a [`Fault`] for a call, and
//! the fault becomes a [`Plan`]. One interpreter acts the plan out, whichever transport drives it:
//! retrylab's simulator on a virtual clock, or the `http` module on real sockets.
//!
//! Only `http` does I/O. It is behind the default feature of that name, and without it the crate
//! builds for WebAssembly.
//!
//! For example, this is the plan of a lost reply:
//!
//! ```
//! use retrylab_mock_service::{Fate, Fault, FaultKind};
//!
//! let plan = Fault::new(FaultKind::LoseResponse).plan();
//! // The service gets the request once, and the client gets a closed connection.
//! assert_eq!((plan.deliveries, plan.fate), (1, Fate::Closed));
//! ```
#![warn(missing_docs)]

mod call;
// retrylab's simulator needs this module, but it is no part of the stable API.
#[doc(hidden)]
pub mod delivery;
mod event;
mod fault;
mod fault_kind;
#[cfg(feature = "http")]
pub mod http;
mod plan;
mod script;
mod server;
mod ticket;

pub use call::{Call, CallCounter, CallId, CallKind, Input, Key, Progress, Reply};
pub use event::Event;
pub use fault::Fault;
pub use fault_kind::FaultKind;
pub use plan::{Fate, Plan};
pub use script::{Calls, Rule, Script};
// The designs are for retrylab itself, and no part of the stable API.
#[doc(hidden)]
pub use server::design;
pub use server::{Begun, Limits, Service, Work};
pub use ticket::{Ticket, TicketId};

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
