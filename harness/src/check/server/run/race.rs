//! The probe `concurrent`: volleys of ten copies of one request, each volley under a new key.
//!
//! A race between a look-up and a claim may be a millisecond wide, and one volley seldom hits that.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::probes::{LONG_ENOUGH_TO_OVERLAP, OVERLAP, count, nothing_counted};
use super::request::{Outgoing, Write};
use super::session::Session;
use crate::check::server::judge::{Exchange, ProbeFinding, ProbeStep, Sent, Trap};
use crate::core::error::Result;

const AT_ONCE: usize = 10;
/// A race that one volley in five hits gets through this many about once in 7,000 checks.
const USUAL_VOLLEYS: u32 = 40;
/// Unless the user has chosen their number, no volley starts after this long.
const USUAL_TIME: Duration = Duration::from_secs(10);
/// The stand-in holds the handler in this many volleys. The others look for a race before the claim.
const HELD_VOLLEYS: u32 = 3;
/// A server with a short queue of connections accepts the last ones only once it has served the first.
const WAIT_FOR_CONNECTIONS: Duration = Duration::from_millis(250);

pub(super) async fn concurrent(session: &mut Session<'_>) -> Result<ProbeFinding> {
    let target = session.target;
    let volleys = target.rounds.unwrap_or(if target.url.is_loopback() { USUAL_VOLLEYS } else { 1 });
    let started = Instant::now();
    let mut overlapped = session.downstream.is_some();
    let mut warning = None;
    let mut last = None;
    for number in 1..=volleys {
        let write = session.begin(&target.body, 1);
        let replies = volley(session, &write, number <= HELD_VOLLEYS).await?;
        let any_succeeded = replies.iter().any(Exchange::succeeded);
        match session.count_until(write.trial, any_succeeded.into()).await? {
            2.. => return Ok(ProbeFinding::RacedIntoDuplicates),
            // The list has filled its page, or a rate limit has set in. The count of a volley is good
            // if the next one still showed.
            0 if number > 2 => {
                session.tell(write.trial - 1);
                return Ok(ProbeFinding::TooFewVolleys);
            }
            0 => return Err(nothing_counted(session)),
            1 => {}
        }

        overlapped |= replies.iter().any(Exchange::is_busy)
            || replies
                .iter()
                .filter(|reply| reply.succeeded())
                .all(|reply| reply.took >= LONG_ENOUGH_TO_OVERLAP);
        // The first volley warms the server up, so its errors are forgiven.
        let has_errors = replies.iter().any(|reply| matches!(reply.status(), None | Some(500..)));
        if has_errors && (number > 1 || volleys == 1) {
            warning.get_or_insert((write.trial, ProbeFinding::ErrorsUnderLoad));
        } else if session.different_ids(write.trial) > 1 && !target.is_webhook {
            warning.get_or_insert((write.trial, ProbeFinding::RepeatNotReplayed));
        }
        last = Some(write);
        if target.rounds.is_none() && number >= HELD_VOLLEYS && started.elapsed() >= USUAL_TIME {
            break;
        }
    }

    let Some(last) = last else { return Err(nothing_counted(session)) };
    match count(session, &last, 1).await {
        Ok(2..) => return Ok(ProbeFinding::RacedIntoDuplicates),
        Ok(_) => {}
        Err(_) if volleys > 1 => return Ok(ProbeFinding::TooFewVolleys),
        Err(error) => return Err(error),
    }
    if let Some((trial, finding)) = warning {
        session.tell(trial);
        return Ok(finding);
    }
    Ok(if overlapped { ProbeFinding::Passed } else { ProbeFinding::NoOverlap })
}

async fn volley(session: &mut Session<'_>, write: &Write, is_held: bool) -> Result<Vec<Exchange>> {
    session.revive(write.trial).await?;
    let outgoing = session.prepare(Sent::AtOnce, write).await?;
    session.journal.note(write.trial, ProbeStep::Volley(AT_ONCE));
    let mut replies = match &session.downstream {
        Some(downstream) if is_held => {
            downstream.set_trap(Trap::HoldReply);
            let hold = async {
                let _ = timeout(session.patience(), downstream.sprung()).await;
                sleep(OVERLAP).await;
                downstream.let_go();
            };
            tokio::join!(send_together(&outgoing), hold).0
        }
        _ => send_together(&outgoing).await,
    };
    replies.sort_by_key(|reply| (reply.status(), reply.id.clone()));
    for reply in &replies {
        session.journal.note(write.trial, ProbeStep::Got(reply.clone()));
    }
    Ok(replies)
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
