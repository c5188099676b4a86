//! Runs your own retry code through lost replies and crashes, in `cargo test`, on a virtual clock.
//!
//! Your function gets [`Tickets`], a ticket service behind a faulty network. It creates one ticket, and
//! returns what it believes as a [`Claim`]. A [`Harness`] holds that claim against the tickets that were
//! really written.
//!
//! ```
//! use std::time::Duration;
//!
//! use retrylab_test::{Claim, Harness, Tickets, Verdict};
//! use tokio::time::{sleep, timeout};
//! use tower::ServiceExt;
//!
//! async fn create(tickets: Tickets) -> Claim {
//!     for _ in 0..3 {
//!         let request = http::Request::post("/tickets")
//!             .header("Idempotency-Key", tickets.intent_id())
//!             .body(r#"{"subject": "Printer on fire"}"#.to_owned())
//!             .unwrap();
//!         match timeout(Duration::from_secs(1), tickets.clone().oneshot(request)).await {
//!             Ok(Ok(reply)) if reply.status() == 201 => return Claim::Success,
//!             _ => sleep(Duration::from_secs(3_600)).await,
//!         }
//!     }
//!     Claim::Unknown
//! }
//!
//! let harness = Harness::new("mine", create);
//! let run = harness.scenario("response-lost");
//! assert_eq!((run.tickets(), run.calls(), run.verdict()), (1, 2, Verdict::Ok));
//! if let Some(run) = harness.explore(3).shortest(Verdict::Duplicate) {
//!     panic!("{run}");
//! }
//! ```
//!
//! # What your function may do
//!
//! - Wait with `tokio::time`, and spawn with `tokio::spawn`. The clock is paused, and jumps to the next timer.
//!   Sockets and other threads are out of its sight.
//! - It needs a timeout. A slow or late call lands at twice the time that the client waited for it, so a
//!   client that never gives up waits for ever.
//! - A crash drops its future and all that it has spawned, and calls it again. So keep no state outside it,
//!   and make a key from [`Tickets::intent_id`].
//! - A task that outlives the claim gets another week, and its calls count. A panic in any task fails the test.
//! - Random jitter changes no snapshot by itself, because a snapshot has no waits. But it can change whether a
//!   retry comes before a late write or after it, and a search then stops with a message. Turn jitter off or
//!   seed it. Random keys are fine.
#![warn(missing_docs)]

mod files;
mod harness;
mod life;
mod network;
mod panics;
#[cfg(feature = "reqwest-middleware")]
mod reqwest_layer;
mod results;
mod search;
mod tickets;

pub use harness::Harness;
pub use results::{Claim, Explored, Run, Verdict};
pub use tickets::Tickets;
