//! The six probes that need a command. Each makes the first request go wrong at one exact point,
//! and then retries its key as a client would.

use std::pin::pin;
use std::time::Duration;

use retrylab_mock_service::{Fault, FaultKind, Plan};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::downstream::HOLD_REPLY;
use super::request::Write;
use super::session::Session;
use crate::check::effects::{CALM, Wait};
use crate::check::server::judge::rules::ObservedKey;
use crate::check::server::judge::{Exchange, Sent};
use crate::core::error::{Error, Result};
use crate::core::model::trace::Answer;

const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
/// However long the patience, about this many retries fill it.
const RETRIES: u32 = 25;

#[derive(PartialEq)]
pub(super) enum KillPoint {
    BeforeEffect,
    AfterEffect,
}

pub(super) async fn held_effect(session: &mut Session<'_>) -> Result<ObservedKey> {
    let (write, first) = disturb_first(session, HOLD_REPLY, retry_while_held).await?;
    retry(session, &write, first).await
}

pub(super) async fn restart(session: &mut Session<'_>) -> Result<ObservedKey> {
    let write = session.begin(&session.target.request.body, 1);
    let first = session.first(&write).await?;
    if session.count(write.trial, 1).await? == 0 {
        return Err(Error::new("the first request made no write, so there was nothing to restart after"));
    }
    session.restart(&[write.trial]).await?;
    retry(session, &write, first).await
}

pub(super) async fn killed(session: &mut Session<'_>, point: KillPoint) -> Result<ObservedKey> {
    // The server is the stand-in's client.
    let mut crash = Fault::new(FaultKind::CrashClient);
    crash.before_send = point == KillPoint::BeforeEffect;
    let kill = async |session: &mut Session<'_>, write: &Write| {
        // A server that answers before its work is done gets the time to do so.
        sleep(CALM).await;
        session.restart(&[write.trial]).await
    };
    let (write, first) = disturb_first(session, crash.plan(), kill).await?;
    retry_and_watch(session, &write, first).await
}

pub(super) async fn failed_call(session: &mut Session<'_>, fault: FaultKind) -> Result<ObservedKey> {
    let (write, first) = disturb_first(session, Fault::new(fault).plan(), async |_, _| Ok(())).await?;
    retry_and_watch(session, &write, first).await
}

/// Sends a new request, whose first write gets `plan`. As soon as it has, `meanwhile` runs, and after
/// that any hold ends. Returns the request and its reply.
async fn disturb_first(
    session: &mut Session<'_>,
    plan: Plan,
    meanwhile: impl AsyncFnOnce(&mut Session<'_>, &Write) -> Result<()>,
) -> Result<(Write, Exchange)> {
    let write = session.begin(&session.target.request.body, 1);
    session.revive(write.trial).await?;
    let outgoing = session.prepare(Sent::First, &write).await?;
    let Some(downstream) = &session.downstream else { return Err(Error::new("it needs a command after --")) };
    let longest = Duration::from_micros(session.target.timeout) + session.patience();
    let disturbed = timeout(longest, downstream.disturb(plan));
    let in_handler = async {
        let result = match disturbed.await {
            Ok(()) => meanwhile(session, &write).await,
            Err(_) => Err(Error::new(
                "the server made no write to the stand-in, so the probe had nothing to disturb",
            )),
        };
        session.let_go();
        result
    };
    // The reply may be held for all of the patience, on top of the time that it takes anyway.
    let (first, result) = tokio::join!(outgoing.send_until(sleep(2 * longest)), in_handler);
    result.map(|()| (write, first))
}

async fn retry_while_held(session: &mut Session<'_>, write: &Write) -> Result<()> {
    let deadline = Instant::now() + session.patience();
    while Instant::now() < deadline && session.count_now(write.trial).await? <= 1 {
        session.revive(write.trial).await?;
        let longest = deadline + Duration::from_micros(session.target.timeout);
        let mut retry = pin!(session.prepare(Sent::Again, write).await?.send_until(sleep_until(longest)));
        // A server may make the retry wait for the first request, which waits for us.
        if timeout_at(deadline, retry.as_mut()).await.is_err() {
            session.let_go();
            retry.await;
        }
        pause(session, deadline).await;
    }
    Ok(())
}

/// A server that has lost track of its write may send it again by itself, well after the retry.
async fn retry_and_watch(session: &mut Session<'_>, write: &Write, first: Exchange) -> Result<ObservedKey> {
    let started = Instant::now();
    let mut observed = retry(session, write, first).await?;
    if observed.effects > 0 || !observed.first.succeeded() {
        let patience_left = session.patience().saturating_sub(started.elapsed());
        observed.effects = session.wait_for_count(write.trial, Wait::until_reached(2, patience_left)).await?;
        session.watch_until = Instant::now();
    }
    Ok(observed)
}

async fn retry(session: &mut Session<'_>, write: &Write, first: Exchange) -> Result<ObservedKey> {
    // A client that was told of a success never retries, so its effect has to come without one.
    if first.succeeded() {
        let observed = session.observe(write, first.clone(), first.clone(), 1).await?;
        if observed.effects == 0 {
            return Ok(observed);
        }
    }
    let mut last = retry_patiently(session, write).await?;
    // A 503 may be about the server, and not about this key.
    if last.status() == Some(503) && !last.repeats(&first) {
        wait_until_serving(session).await?;
        last = retry_patiently(session, write).await?;
    }
    session.observe_retried(write, first, last).await
}

/// Retries until the key succeeds, has two effects, or is out of time. Returns the last reply.
async fn retry_patiently(session: &mut Session<'_>, write: &Write) -> Result<Exchange> {
    let deadline = Instant::now() + session.patience();
    loop {
        let is_last = Instant::now() >= deadline;
        let reply = session.send_later(write).await?;
        let effects = session.count_now(write.trial).await?;
        // A retry that has waited out its timeout has had all the time that there is.
        let is_out_of_time =
            is_last || (matches!(reply.answer, Answer::Nothing(_)) && Instant::now() >= deadline);
        if reply.succeeded() || (session.says_done(&reply) && effects > 0) || effects > 1 || is_out_of_time {
            return Ok(reply);
        }
        pause(session, deadline).await;
    }
}

async fn pause(session: &Session<'_>, deadline: Instant) {
    sleep_until(deadline.min(Instant::now() + between_retries(session))).await;
}

pub(super) fn between_retries(session: &Session<'_>) -> Duration {
    SHORTEST_PAUSE.max(session.patience() / RETRIES)
}

/// Waits until a new key succeeds. A server may open its port some time before it can work.
pub(super) async fn wait_until_serving(session: &mut Session<'_>) -> Result<()> {
    let deadline = Instant::now() + Duration::from_micros(session.target.timeout);
    loop {
        let write = session.begin_aside();
        if session.send(Sent::First, &write).await?.succeeded() {
            return session.count_until(write.trial, 1).await.map(drop);
        }
        if Instant::now() >= deadline {
            return Err(Error::new("the server refuses new keys too")
                .help("if it is slow to warm up, raise --timeout"));
        }
        sleep(Duration::from_millis(500)).await;
    }
}
