//! The service that a user's program calls in place of the real one.
//!
//! It takes any API: each write becomes a ticket, and a key is honoured wherever it is found, unless
//! `--keys ignored` is given. It acts out no fault of the network, which is the gateway's work, and it concludes
//! nothing. All that it sees goes to a [`Recorder`], for `check-client` or `check-server` to judge.
//!
//! ```text
//! POST /charges, Idempotency-Key: k   ->  201, ticket T-0001
//! the same again                      ->  201, T-0001 replayed, and no second effect
//! GET /customers                      ->  200 {}, recorded as an empty answer
//! ```

mod barrier;
mod batch;
pub mod flags;
mod front;
mod model;
mod record;
mod service;
mod serving;
pub mod unchanged_flags;
mod written;

pub use barrier::Barrier;
pub use batch::write_batch;
pub use model::quote;
pub use record::Recorder;
pub use serving::{Ports, Serving};
