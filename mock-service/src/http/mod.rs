//! The service and its faults on real sockets. Run it on a current-thread tokio runtime.
//!
//! A [`Gateway`] plays the network: it numbers the calls, picks their faults and acts them out.
//! Behind it stands a [`Backend`], which is a [`TicketApi`] or a proxy to some other service.
//!
//! What a fault does is decided by the one interpreter that the simulator uses too. A call's work runs
//! to its end even if its client has gone, and no client can make the process take memory without bound.
//!
//! ```no_run
//! use retrylab_mock_service::http::{ApiOptions, Gateway, GatewayOptions, TicketApi};
//!
//! # async fn serve() -> std::io::Result<()> {
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
//! let tickets = TicketApi::new("http://127.0.0.1:8080", ApiOptions::default());
//! Gateway::new(GatewayOptions::default()).serve(listener, tickets).await;
//! # Ok(())
//! # }
//! ```

mod activity;
mod body;
// retrylab needs the hidden modules, but they are no part of the stable API.
#[doc(hidden)]
pub mod budget;
mod clock;
mod gateway;
#[doc(hidden)]
pub mod in_memory;
#[doc(hidden)]
pub mod inspect;
#[doc(hidden)]
pub mod interim;
mod listen;
mod lock;
mod observe;
mod options;
mod refusal;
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
