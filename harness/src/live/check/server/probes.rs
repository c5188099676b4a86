//! The seven probes. Each sends a bounded number of requests.

use std::time::Duration;

use tokio::time::sleep;

use super::session::{Session, Write};
use crate::error::{Error, Result};
use crate::model::trace::{Answer, NoAnswer};
use crate::study::server_check::{Exchange, Probe, ProbeFinding, Sent};

const AT_ONCE: usize = 10;
const LATER_TRIES: u32 = 5;
/// A handler that is quicker than this may be done before the next request has reached it.
const LONG_ENOUGH_TO_OVERLAP: Duration = Duration::from_millis(20);

pub(super) async fn run(probe: Probe, session: &mut Session<'_>) -> Result<ProbeFinding> {
    let write = Write::new(&session.target.body);
    match probe {
        Probe::Repeat => repeat(session, &write).await,
        Probe::Concurrent => concurrent(session, &write).await,
        Probe::OtherBody => other_body(session, &write).await,
        Probe::Disconnect => disconnect(session, &write).await,
        Probe::TwoKeys => two_keys(session, &write).await,
        Probe::OtherUser if session.target.other_user.is_empty() => {
            Ok(ProbeFinding::NotAsked("--other-user-header"))
        }
        Probe::OtherUser => other_user(session, &write).await,
        Probe::CrashAfterWrite => match &session.target.crash_body {
            Some(template) => crash_after_write(session, &Write::new(template)).await,
            None => Ok(ProbeFinding::NotAsked("--crash-body")),
        },
    }
}

/// Counts the effects of writes that succeeded. If there are none, the count cannot be trusted.
async fn count(session: &mut Session<'_>, writes: &[&Write]) -> Result<u64> {
    match session.count(writes).await? {
        0 => Err(nothing_counted(session)),
        effects => Ok(effects),
    }
}

fn nothing_counted(session: &Session<'_>) -> Error {
    match session.target.effects {
        Some(_) => Error::new("no effect was counted"),
        None => Error::new("no reply had the ID of a new item").help("add --list-url or --count-cmd"),
    }
}

/// Fails if the service gave no verdict on the request at all.
fn answered(exchange: Exchange) -> Result<Exchange> {
    match exchange.status() {
        None => Err(Error::new("the second request got no answer")),
        Some(429) => Err(Error::new("the second request was rate limited")),
        Some(_) => Ok(exchange),
    }
}

async fn repeat(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    let first = session.first(write).await?;
    let second = session.send(Sent::Again, write).await?;
    if count(session, &[write]).await? > 1 {
        return Ok(ProbeFinding::WroteAgain);
    }
    let second = answered(second)?;
    Ok(if second.succeeded() && second.id == first.id {
        ProbeFinding::Passed
    } else {
        ProbeFinding::RepeatNotReplayed
    })
}

async fn concurrent(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    let replies = session.send_at_once(AT_ONCE, write).await?;
    let overlapped = replies.iter().any(Exchange::is_busy)
        || replies.iter().filter(|reply| reply.succeeded()).all(|reply| reply.took >= LONG_ENOUGH_TO_OVERLAP);
    Ok(match count(session, &[write]).await? {
        2.. => ProbeFinding::RacedIntoDuplicates,
        _ if replies.iter().any(|reply| matches!(reply.status(), None | Some(500..))) => {
            ProbeFinding::ErrorsUnderLoad
        }
        _ if session.different_ids() > 1 => ProbeFinding::RepeatNotReplayed,
        _ if overlapped => ProbeFinding::Passed,
        _ => ProbeFinding::NoOverlap,
    })
}

async fn other_body(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    session.first(write).await?;
    let mut other = Write::new(&session.target.body);
    other.key.clone_from(&write.key);
    let second = session.send(Sent::OtherBody, &other).await?;
    if count(session, &[write, &other]).await? > 1 {
        return Ok(ProbeFinding::RanOtherBody);
    }
    Ok(match answered(second)?.status() {
        Some(200..=299) => ProbeFinding::ReplayedForOtherBody,
        Some(422) => ProbeFinding::Passed,
        _ => ProbeFinding::RefusedWithout422,
    })
}

async fn disconnect(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    let hold = (session.write_time / 3).max(Duration::from_millis(2));
    let first = session.send_for(hold.as_micros() as u64, Sent::HungUp, write).await?;
    let at_once = session.send(Sent::Again, write).await?;
    let later = retry_later(session, write).await?;
    let hung_up = first.answer == Answer::Nothing(NoAnswer::TimedOut);
    Ok(match session.count(&[write]).await? {
        2.. => ProbeFinding::WroteAgain,
        _ if is_stuck(&later) && !at_once.succeeded() => ProbeFinding::KeyStuck,
        _ if !later.succeeded() => ProbeFinding::RepeatNotReplayed,
        0 => return Err(nothing_counted(session)),
        _ if hung_up && at_once.is_busy() => ProbeFinding::Passed,
        _ if !hung_up || session.write_time < LONG_ENOUGH_TO_OVERLAP => ProbeFinding::NoOverlap,
        _ if session.target.effects.is_none() => ProbeFinding::FirstWriteUnseen,
        _ => ProbeFinding::Passed,
    })
}

async fn two_keys(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    session.first(write).await?;
    let mut twin = write.clone();
    twin.key = Write::new("").key;
    answered(session.send(Sent::OtherKey, &twin).await?)?;
    Ok(match count(session, &[write]).await? {
        1 => ProbeFinding::SecondKeyIgnored,
        2 => ProbeFinding::Passed,
        _ => ProbeFinding::WroteAgain,
    })
}

async fn other_user(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    session.first(write).await?;
    count(session, &[write]).await?;
    // A list may show each user only their own items.
    let theirs_before = session.count_as_other_user(write).await;
    let second = answered(session.send(Sent::OtherUser, write).await?)?;
    let effects = count(session, &[write]).await?;
    let theirs = theirs_before.zip(session.count_as_other_user(write).await);
    Ok(match second.status() {
        Some(200..=299) if effects > 1 || theirs.is_some_and(|(before, after)| after > before) => {
            ProbeFinding::Passed
        }
        Some(200..=299) if session.different_ids() > 1 => ProbeFinding::OtherWriteUnseen,
        Some(200..=299) => ProbeFinding::ReplayedToOtherUser,
        Some(401) => return Err(Error::new("the other user got 401").help("check --other-user-header")),
        _ => ProbeFinding::KeysSharedByUsers,
    })
}

async fn crash_after_write(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    let first = session.send(Sent::First, write).await?;
    let is_counted = session.target.effects.is_some();
    if !matches!(first.status(), None | Some(500..)) {
        return Err(Error::new("--crash-body did not make the handler fail"));
    }
    if is_counted && session.count(&[write]).await? == 0 {
        return Err(Error::new("--crash-body made the handler fail, but left no write behind"));
    }
    let at_once = session.send(Sent::Again, write).await?;
    let later = retry_later(session, write).await?;
    let is_replayed = later.status().is_some() && later.status() == first.status();
    Ok(match session.count(&[write]).await? {
        2.. => ProbeFinding::RanAgainAfterFailure,
        _ if is_stuck(&later) && !is_replayed && !at_once.succeeded() => ProbeFinding::KeyStuck,
        _ if is_counted => ProbeFinding::Passed,
        _ => {
            return Err(Error::new("a failed request has no ID, so its write cannot be seen")
                .help("add --list-url or --count-cmd"));
        }
    })
}

fn is_stuck(exchange: &Exchange) -> bool {
    exchange.is_busy() || matches!(exchange.status(), None | Some(429 | 503))
}

/// Retries once earlier work must have ended, and then until the key is free or patience runs out.
async fn retry_later(session: &mut Session<'_>, write: &Write) -> Result<Exchange> {
    sleep(2 * session.write_time + Duration::from_millis(100)).await;
    let mut reply = session.send(Sent::Later, write).await?;
    for _ in 1..LATER_TRIES {
        if !is_stuck(&reply) || reply.status().is_none() {
            break;
        }
        sleep(Duration::from_micros(session.target.patience) / (LATER_TRIES - 1)).await;
        reply = session.send(Sent::Later, write).await?;
    }
    Ok(reply)
}
