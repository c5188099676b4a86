//! The probe `concurrent`: volleys of ten copies of one request, each volley under a new key.
//!
//! A race between a look-up and a claim may be a millisecond wide, and one volley seldom hits that.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::request::{Outgoing, Write};
use super::session::Session;
use crate::check::server::judge::volleys::Volleys;
use crate::check::server::judge::{Exchange, ProbeFinding, ProbeStep, Sent};
use crate::core::error::Result;

/// How long a handler is held so that other requests meet it. Any useful lease is longer.
pub(super) const OVERLAP: Duration = Duration::from_millis(200);
const AT_ONCE: usize = 10;
/// A race that one volley in five hits gets through this many about once in 7,000 checks.
const USUAL_VOLLEYS: u32 = 40;
/// Unless the user has chosen their number, no volley starts after this long.
const USUAL_TIME: Duration = Duration::from_secs(10);
/// The handler is held in this many volleys. The others look for a race before the claim.
const HELD_VOLLEYS: u32 = 3;
/// A server with a short queue of connections accepts the last ones only once it has served the first.
const WAIT_FOR_CONNECTIONS: Duration = Duration::from_millis(250);

pub(super) async fn concurrent(session: &mut Session<'_>) -> Result<ProbeFinding> {
    let (finding, shown) = volleys(session).await?.finding()?;
    session.trials_of_probe[shown..].rotate_left(1);
    Ok(finding)
}

/// Stops at the first volley that does not make one effect.
async fn volleys(session: &mut Session<'_>) -> Result<Volleys> {
    let target = session.target;
    let most = target.rounds.unwrap_or(if target.request.url.is_loopback() { USUAL_VOLLEYS } else { 1 });
    let started = Instant::now();
    let mut stories = Vec::new();
    let (effects, was_cut_short) = loop {
        let number = stories.len() as u32 + 1;
        let write = session.begin(&target.request.body, 1);
        let any_succeeded = volley(session, &write, number <= HELD_VOLLEYS).await?;
        let effects = session.count_until(write.trial, any_succeeded.into()).await?;
        stories.push(session.journal.trials()[write.trial].story.clone());
        if effects != 1 {
            break (Ok(effects), true);
        }
        let is_out_of_time =
            target.rounds.is_none() && number >= HELD_VOLLEYS && started.elapsed() >= USUAL_TIME;
        if number == most || is_out_of_time {
            break (session.count(write.trial, 1).await, false);
        }
    };
    Ok(Volleys {
        stories,
        effects,
        was_cut_short,
        source: target.source(),
        holds_handlers: session.holds_handlers(),
        is_webhook: target.request.is_webhook,
    })
}

/// Returns whether any copy succeeded.
async fn volley(session: &mut Session<'_>, write: &Write, is_held: bool) -> Result<bool> {
    session.revive(write.trial).await?;
    let outgoing = session.prepare(Sent::AtOnce, write).await?;
    session.journal.note(write.trial, ProbeStep::Volley(AT_ONCE));
    let held = if is_held { session.hold_handler(write) } else { None };
    let mut replies = match held {
        Some(in_handler) => {
            let hold = async {
                let _ = timeout(session.patience(), in_handler).await;
                sleep(OVERLAP).await;
                session.let_go();
            };
            tokio::join!(send_together(&outgoing), hold).0
        }
        None => send_together(&outgoing).await,
    };
    replies.sort_by_key(|reply| (reply.status(), reply.id.clone()));
    for reply in &replies {
        session.journal.note(write.trial, ProbeStep::Got(reply.clone()));
    }
    Ok(replies.iter().any(Exchange::succeeded))
}

/// The connections are made first, so that the requests leave together.
async fn send_together(outgoing: &Outgoing<'_>) -> Vec<Exchange> {
    let connected = watch::Sender::new(0);
    let copies = (0..AT_ONCE).map(async |_| {
        let connection = outgoing.connect().await;
        connected.send_modify(|count| *count += 1);
        let _ =
            timeout(WAIT_FOR_CONNECTIONS, connected.subscribe().wait_for(|count| *count == AT_ONCE)).await;
        outgoing.exchange(connection, sleep(Duration::from_micros(outgoing.target.timeout))).await
    });
    join_all(copies).await
}
