//! The service and its faults on real sockets. Run it on a current-thread tokio runtime.
//!
//! A [`Gateway`] plays the network: it numbers the calls, picks their faults and acts them out.
//! Behind it stands a [`Backend`], which is a [`TicketApi`] or a proxy to some other service.

mod activity;
mod body;
// retrylab needs the hidden modules, but they are no part of the stable API.
#[doc(hidden)]
pub mod budget;
mod clock;
mod gateway;
#[doc(hidden)]
pub mod inspect;
#[doc(hidden)]
pub mod interim;
mod listen;
mod lock;
mod observe;
mod options;
mod request;
mod ticket_api;
mod ticket_json;
mod undelivered;
mod visit;

pub use body::{Body, BodyError, full, problem, respond};
#[doc(hidden)]
pub use body::{respond_with_text, respond_within_room};
pub use clock::Clock;
pub use gateway::Gateway;
pub use listen::{Hangup, accept, read_body};
#[doc(hidden)]
pub use lock::lock;
/// Another name for [`Observation`], which programs written against the first release use.
pub use observe::Observation as Sighting;
pub use observe::{Arrival, Observation, Observer};
pub use options::GatewayOptions;
pub use request::Submits;
pub use ticket_api::{ApiOptions, TicketApi};
pub use visit::{Backend, Visit};
