//! The probes that disturb each step of a request or a job in turn.
//!
//! - Each disturbance gets a trial of its own, under a new key.
//! - A trial begins only when the one before it has come to its step. So a statement without a marker,
//!   such as `begin`, can be told from that of any other trial.
//! - A step that does not come was not tested, and is inconclusive.
//!
//! For example, `killed-at-each-step` holds one request at `begin`, a second at `insert into orders` and a
//! third at `commit`. It kills the server once, starts it again, and retries the three keys side by side.

mod round;
mod server;
mod trap;
mod worker;

pub(super) use self::worker::sweep;
use super::session::Session;
use crate::check::server::judge::{Probe, ProbeFinding};
use crate::core::error::{Error, Result};

/// It leaves a result for each step in the session. They are judged once late effects have had their time.
pub(super) async fn run(probe: Probe, session: &mut Session<'_>) -> Result<ProbeFinding> {
    let disturbances = session.steps.disturbances(probe);
    if disturbances.is_empty() {
        let error =
            Error::new(format!("the {} took no step that retrylab can see", session.target.program()));
        return Err(error.help("name the variable with its database's URL in --database. SQLite has no socket, so its steps cannot be reached"));
    }
    session.meter.begin(&format!("the steps of {probe}"), disturbances.len() as u64);
    let result = if session.target.enqueue.is_some() {
        worker::disturb_each(session, disturbances).await
    } else {
        server::disturb_each(session, disturbances).await
    };
    session.let_go();
    session.relays.put_down();
    session.steps_of_probe.sort_by_key(|result| (result.disturbance.step, result.disturbance.fault));
    result.map(|()| ProbeFinding::Passed)
}
