//! The six probes that need a command. Each makes the first request go wrong at one exact point,
//! and then retries its key as a client would.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::count::{CALM, POLL};
use super::request::Write;
use super::session::Session;
use crate::check::server::judge::{Exchange, KeyRecovery, Probe, ProbeFinding, Sent, Trap};
use crate::core::error::{Error, Result};
use crate::core::model::trace::Answer;

const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
/// However long the patience, about this many retries fill it.
const RETRIES: u32 = 25;

pub(super) async fn run(probe: Probe, session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    session.revive(write.trial).await?;
    let first = match probe {
        Probe::HeldEffect => hold_and_retry(session, write).await?,
        Probe::KilledBeforeEffect => kill_in_handler(session, write, Trap::HoldRequest).await?,
        Probe::KilledAfterEffect => kill_in_handler(session, write, Trap::HoldReply).await?,
        Probe::DownstreamError => send_into(session, write, Trap::Refuse).await?,
        Probe::DownstreamReplyLost => send_into(session, write, Trap::LoseReply).await?,
        _ => restart_when_done(session, write).await?,
    };
    let deadline = Instant::now() + session.patience();

    // A client that was told of a success never retries, so its effect has to come without one.
    if first.succeeded() && session.count(write.trial, 1).await? == 0 {
        return Ok(
            KeyRecovery { probe, first: &first, last: None, last_says_done: false, effects: 0 }.finding()
        );
    }
    let (mut last, mut last_says_done) = retry(session, write, Instant::now() + session.patience()).await?;
    // A 503 may be about the server, and not about this key.
    if last.status() == Some(503) && !last.repeats(&first) {
        session.wait_until_serving().await?;
        (last, last_says_done) = retry(session, write, Instant::now() + session.patience()).await?;
    }
    let mut effects = session.count(write.trial, (last.succeeded() || last_says_done).into()).await?;

    // A server that has lost track of its write may send it again by itself, well after the retry.
    if !matches!(probe, Probe::HeldEffect | Probe::Restart) {
        while effects <= 1 && Instant::now() < deadline {
            sleep(10 * POLL).await;
            effects = session.count_now(write.trial).await?;
        }
        session.watch_until = Instant::now();
    }
    Ok(KeyRecovery { probe, first: &first, last: Some(&last), last_says_done, effects }.finding())
}

fn pause(session: &Session<'_>) -> Duration {
    SHORTEST_PAUSE.max(session.patience() / RETRIES)
}

/// Retries until the key succeeds, has two effects, or is out of time. Returns the last reply, and
/// whether it [says that the key is done](Session::says_done).
async fn retry(session: &mut Session<'_>, write: &Write, deadline: Instant) -> Result<(Exchange, bool)> {
    loop {
        let is_last = Instant::now() >= deadline;
        let reply = session.send(Sent::Later, write).await?;
        let says_done = session.says_done(&reply).await;
        let effects = session.count_now(write.trial).await?;
        // A retry that has waited out its timeout has had all the time that there is.
        let is_out_of_time =
            is_last || (matches!(reply.answer, Answer::Nothing(_)) && Instant::now() >= deadline);
        if reply.succeeded() || (says_done && effects > 0) || effects > 1 || is_out_of_time {
            return Ok((reply, says_done));
        }
        sleep_until(deadline.min(Instant::now() + pause(session))).await;
    }
}

/// Sets the trap, and sends the first request. Returns its reply to come, and the wait for the trap.
async fn set_off<'a>(
    session: &mut Session<'a>,
    write: &Write,
    trap: Trap,
) -> Result<(impl Future<Output = Exchange> + use<'a>, impl Future<Output = Result<()>> + use<>)> {
    let outgoing = session.prepare(Sent::First, write).await?;
    let Some(downstream) = &session.downstream else { return Err(Error::new("it needs a command after --")) };
    downstream.set_trap(trap);
    let longest = Duration::from_micros(session.target.timeout) + session.patience();
    let sprung = timeout(longest, downstream.sprung());
    let no_write =
        |_| Error::new("the server made no write to the stand-in, so the probe had nothing to disturb");
    // The reply may be held for all of the patience, on top of the time that it takes anyway.
    Ok((outgoing.send_until(sleep(2 * longest)), async move { sprung.await.map_err(no_write) }))
}

fn take_trap_away(session: &Session<'_>) {
    if let Some(downstream) = &session.downstream {
        downstream.let_go();
    }
}

async fn send_into(session: &mut Session<'_>, write: &Write, trap: Trap) -> Result<Exchange> {
    let (reply, sprung) = set_off(session, write, trap).await?;
    let (first, sprung) = tokio::join!(reply, sprung);
    take_trap_away(session);
    sprung.map(|()| first)
}

async fn restart_when_done(session: &mut Session<'_>, write: &Write) -> Result<Exchange> {
    let first = session.first(write).await?;
    if session.count(write.trial, 1).await? == 0 {
        return Err(Error::new("the first request made no write, so there was nothing to restart after"));
    }
    session.restart(write.trial).await?;
    Ok(first)
}

async fn kill_in_handler(session: &mut Session<'_>, write: &Write, trap: Trap) -> Result<Exchange> {
    let (reply, sprung) = set_off(session, write, trap).await?;
    let in_handler = async {
        sprung.await?;
        // A server that answers before its work is done gets the time to do so.
        sleep(CALM).await;
        session.restart(write.trial).await
    };
    let (first, killed) = tokio::join!(reply, in_handler);
    take_trap_away(session);
    killed.map(|()| first)
}

async fn hold_and_retry(session: &mut Session<'_>, write: &Write) -> Result<Exchange> {
    let (reply, sprung) = set_off(session, write, Trap::HoldReply).await?;
    let meanwhile = async {
        let retried = retry_while_held(session, write, sprung).await;
        take_trap_away(session);
        retried
    };
    let (first, retried) = tokio::join!(reply, meanwhile);
    retried.map(|()| first)
}

async fn retry_while_held(
    session: &mut Session<'_>,
    write: &Write,
    sprung: impl Future<Output = Result<()>>,
) -> Result<()> {
    sprung.await?;
    let deadline = Instant::now() + session.patience();
    while Instant::now() < deadline && session.count_now(write.trial).await? <= 1 {
        session.revive(write.trial).await?;
        let longest = deadline + Duration::from_micros(session.target.timeout);
        let mut retry = pin!(session.prepare(Sent::Again, write).await?.send_until(sleep_until(longest)));
        // A server may make the retry wait for the first request, which waits for us.
        if tokio::time::timeout_at(deadline, retry.as_mut()).await.is_err() {
            take_trap_away(session);
            retry.await;
        }
        sleep_until(deadline.min(Instant::now() + pause(session))).await;
    }
    Ok(())
}
