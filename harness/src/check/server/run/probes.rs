//! The probes that any server can be given. Each sends a bounded number of requests.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::request::Write;
use super::session::{PlainRepeat, Session};
use super::{race, recovery};
use crate::check::server::judge::identity::{is_worded_like, mentions};
use crate::check::server::judge::{EffectSource, Exchange, KeyRecovery, Probe, ProbeFinding, Sent, Trap};
use crate::check::wire::template;
use crate::core::error::{Error, Result};
use crate::core::model::trace::{Answer, NoAnswer};

/// A handler that is quicker than this may be done before the next request has reached it.
pub(super) const LONG_ENOUGH_TO_OVERLAP: Duration = Duration::from_millis(20);
/// How long the stand-in holds a handler so that other requests meet it. Any useful lease is longer.
pub(super) const OVERLAP: Duration = Duration::from_millis(200);

pub(super) async fn run(probe: Probe, session: &mut Session<'_>) -> Result<ProbeFinding> {
    let target = session.target;
    let body = match probe {
        Probe::OtherBody | Probe::OtherUser if target.is_webhook => {
            return Ok(ProbeFinding::NotRun("not for webhooks"));
        }
        Probe::OtherBody if !target.body.contains(template::MARKER) => {
            return Ok(ProbeFinding::NotRun("needs {marker} in --body"));
        }
        Probe::OtherBody | Probe::TwoKeys | Probe::OtherUser if !target.has_key() => {
            return Ok(ProbeFinding::NotRun("needs {key} in --args"));
        }
        Probe::OtherUser if target.other_user.is_empty() => {
            return Ok(ProbeFinding::NotRun("needs --other-user-header"));
        }
        Probe::CrashAfterWrite => target.crash_body.as_ref().ok_or("needs --crash-body"),
        Probe::FailBeforeWrite => target.fail_body.as_ref().ok_or("needs --fail-body"),
        Probe::Concurrent => return race::concurrent(session).await,
        _ => Ok(&target.body),
    };
    let write = match body {
        Ok(body) => session.begin(body, probe.effects_allowed()),
        Err(why) => return Ok(ProbeFinding::NotRun(why)),
    };
    match probe {
        Probe::Repeat => repeat(session, &write).await,
        Probe::OtherBody => other_body(session, &write).await,
        Probe::Disconnect => disconnect(session, &write).await,
        Probe::TwoKeys => two_keys(session, &write).await,
        Probe::OtherUser => other_user(session, &write).await,
        Probe::CrashAfterWrite => crash_after_write(session, &write).await,
        Probe::FailBeforeWrite => fail_before_write(session, &write).await,
        _ => recovery::run(probe, session, &write).await,
    }
}

/// Counts the effects of writes that succeeded. If there are none, the count cannot be trusted.
pub(super) async fn count(session: &mut Session<'_>, write: &Write, due: u64) -> Result<u64> {
    match session.count(write.trial, due).await? {
        0 => Err(nothing_counted(session)),
        effects => Ok(effects),
    }
}

pub(super) fn nothing_counted(session: &Session<'_>) -> Error {
    match session.target.source() {
        EffectSource::ReplyIds => {
            Error::new("no reply had the ID of a new item").help("add --list-url or --count-cmd")
        }
        EffectSource::Counter | EffectSource::StandIn => Error::new("no effect was counted"),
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

impl Session<'_> {
    async fn send_twice(&mut self, write: &Write) -> Result<(Exchange, Exchange)> {
        let first = self.first(write).await?;
        // A server that answers first is still at work until its effect is there.
        self.count_until(write.trial, 1).await?;
        let second = self.send(Sent::Again, write).await?;
        self.plain_repeat =
            Some(PlainRepeat { first: first.clone(), second: second.clone(), trial: write.trial });
        Ok((first, second))
    }

    /// What `repeat` saw. If it has not run, its two requests are sent now.
    async fn learn_plain_repeat(&mut self) -> Option<&PlainRepeat> {
        if self.plain_repeat.is_none() {
            let write = self.begin_aside(&self.target.body, 1);
            self.send_twice(&write).await.ok()?;
            self.count_now(write.trial).await.ok()?;
        }
        self.plain_repeat.as_ref()
    }

    /// Whether even a plain repeat writes again at once. That is then the cause of every duplicate.
    pub async fn ignores_keys(&mut self) -> bool {
        let Some(trial) = self.learn_plain_repeat().await.map(|repeat| repeat.trial) else { return false };
        self.recount(trial).await && !self.trial(trial).rose_late
    }

    /// Whether `reply` is the 409 with which this server answers a key that has finished.
    pub async fn says_done(&mut self, reply: &Exchange) -> bool {
        let is_webhook = self.target.is_webhook;
        if reply.status() != Some(409) {
            return false;
        }
        let Some(PlainRepeat { first, second, .. }) = self.learn_plain_repeat().await else { return false };
        // The sender of a webhook reads no ID from the reply, so a receiver need not give one.
        second.status() == Some(409)
            && (is_webhook || first.id.as_ref().is_some_and(|id| mentions(second, id)))
            && is_worded_like(reply, second, first.id.as_deref())
    }
}

async fn repeat(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    let (first, second) = session.send_twice(write).await?;
    if count(session, write, 1).await? > 1 {
        return Ok(ProbeFinding::WroteAgain);
    }
    let second = answered(second)?;
    Ok(if second.succeeded() && (second.id == first.id || session.target.is_webhook) {
        ProbeFinding::Passed
    } else if session.says_done(&second).await {
        ProbeFinding::ConflictWhenDone
    } else {
        ProbeFinding::RepeatNotReplayed
    })
}

async fn other_body(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    let first = session.first(write).await?;
    let second = session.send(Sent::OtherBody, &write.with_other_marker()).await?;
    if count(session, write, 1).await? > 1 {
        return Ok(ProbeFinding::RanOtherBody);
    }
    let second = answered(second)?;
    Ok(match second.status() {
        Some(200..=299) => ProbeFinding::ReplayedForOtherBody,
        // A 303 to anywhere else may lead to an error page.
        Some(303) if second.location == first.location => ProbeFinding::ReplayedForOtherBody,
        Some(422) => ProbeFinding::Passed,
        _ if second.tool_reply.is_some() => ProbeFinding::Passed,
        _ => ProbeFinding::RefusedWithout422,
    })
}

async fn disconnect(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    session.revive(write.trial).await?;
    let (hanging_up, again) =
        (session.prepare(Sent::HungUp, write).await?, session.prepare(Sent::Again, write).await?);
    let (first, at_once) = if let Some(downstream) = &session.downstream {
        downstream.set_trap(Trap::HoldReply);
        let in_handler = timeout(Duration::from_micros(session.target.timeout), downstream.sprung());
        let first = hanging_up.send_until(async { drop(in_handler.await) }).await;
        let let_go = async {
            sleep(OVERLAP).await;
            downstream.let_go();
        };
        (first, tokio::join!(again.send(), let_go).0)
    } else {
        let hold = (session.write_time / 3).max(Duration::from_millis(2));
        (hanging_up.send_until(async { sleep(hold).await }).await, again.send().await)
    };
    let (later, says_done) = retry_later(session, write).await?;
    let has_answer = later.succeeded() || says_done;
    let hung_up = first.answer == Answer::Nothing(NoAnswer::TimedOut);
    let is_countable = session.target.source() != EffectSource::ReplyIds;
    Ok(match session.count(write.trial, has_answer.into()).await? {
        2.. => ProbeFinding::WroteAgain,
        0 if has_answer && is_countable => ProbeFinding::RetrySkipped,
        _ if says_done => ProbeFinding::ConflictWhenDone,
        _ if later.answer == Answer::Nothing(NoAnswer::Unreachable) => return Err(unreachable()),
        _ if is_stuck(&later) && !at_once.succeeded() && !first.succeeded() => ProbeFinding::KeyStuck,
        _ if !later.succeeded() => ProbeFinding::RepeatNotReplayed,
        0 => return Err(nothing_counted(session)),
        _ if session.downstream.is_some() || (hung_up && at_once.is_busy()) => ProbeFinding::Passed,
        _ if !hung_up || session.write_time < LONG_ENOUGH_TO_OVERLAP => ProbeFinding::NoOverlap,
        _ if !is_countable => ProbeFinding::FirstWriteUnseen,
        _ => ProbeFinding::Passed,
    })
}

fn unreachable() -> Error {
    Error::new("the server took no more connections").help("see whether it has crashed")
}

async fn two_keys(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    session.first(write).await?;
    let second = answered(session.send(Sent::OtherKey, &write.with_other_key()).await?)?;
    Ok(match count(session, write, 1 + u64::from(second.succeeded())).await? {
        1 => ProbeFinding::SecondKeyIgnored,
        2 => ProbeFinding::Passed,
        _ => ProbeFinding::WroteAgain,
    })
}

async fn other_user(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    let first = session.first(write).await?;
    session.count_until(write.trial, 1).await?;
    // A list may show each user only their own items.
    let theirs_before = session.count_as_other_user(write).await;
    let second = answered(session.send(Sent::OtherUser, write).await?)?;
    let effects = count(session, write, 1).await?;
    let theirs = theirs_before.zip(session.count_as_other_user(write).await);
    // A 303 to anywhere else may lead to a sign-in page.
    let is_refused =
        !second.succeeded() || (second.status() == Some(303) && second.location != first.location);
    Ok(match second.status() {
        _ if second.succeeded() && (effects > 1 || theirs.is_some_and(|(before, after)| after > before)) => {
            ProbeFinding::Passed
        }
        Some(401) => return Err(Error::new("the other user got 401").help("check --other-user-header")),
        _ if is_refused => ProbeFinding::KeysSharedByUsers,
        _ if session.different_ids(write.trial) > 1 => ProbeFinding::OtherWriteUnseen,
        _ => ProbeFinding::ReplayedToOtherUser,
    })
}

async fn crash_after_write(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    let first = session.send(Sent::First, write).await?;
    let is_countable = session.target.source() != EffectSource::ReplyIds;
    if !first.has_failed() {
        return Err(Error::new("--crash-body did not make the handler fail"));
    }
    if is_countable && session.count_until(write.trial, 1).await? == 0 {
        return Err(Error::new("--crash-body made the handler fail, but left no write behind"));
    }
    let at_once = session.send(Sent::Again, write).await?;
    let (later, says_done) = retry_later(session, write).await?;
    let is_replayed = later.repeats(&first);
    Ok(match session.count(write.trial, 1).await? {
        2.. => ProbeFinding::RanAgainAfterFailure,
        _ if later.answer == Answer::Nothing(NoAnswer::Unreachable) => return Err(unreachable()),
        _ if is_stuck(&later) && !says_done && !is_replayed && !at_once.succeeded() => ProbeFinding::KeyStuck,
        _ if is_countable => ProbeFinding::Passed,
        _ => {
            return Err(Error::new("a failed request has no ID, so its write cannot be seen")
                .help("add --list-url or --count-cmd"));
        }
    })
}

async fn fail_before_write(session: &mut Session<'_>, write: &Write) -> Result<ProbeFinding> {
    let first = session.send(Sent::First, write).await?;
    if !first.succeeded() && !first.has_failed() {
        return Err(Error::new("--fail-body was refused, so the handler did not fail")
            .help("it has to get a 5xx, or no answer"));
    }
    let before_retry = if first.succeeded() {
        session.count_until(write.trial, 1).await?
    } else {
        session.count_now(write.trial).await?
    };
    if before_retry > 0 {
        return Err(Error::new("--fail-body did not make the handler fail before its write"));
    }
    let at_once = session.send(Sent::Again, write).await?;
    let (last, last_says_done) = if at_once.succeeded() {
        (at_once, false)
    } else {
        retry_until(session, write, Exchange::succeeded).await?
    };
    let effects = session.count(write.trial, (last.succeeded() || last_says_done).into()).await?;
    if session.target.source() == EffectSource::ReplyIds && (last.succeeded() || last_says_done) {
        return Err(Error::new("a reply cannot show whether the retry really wrote")
            .help("add --list-url or --count-cmd"));
    }
    Ok(KeyRecovery {
        probe: Probe::FailBeforeWrite,
        first: &first,
        last: Some(&last),
        last_says_done,
        effects,
    }
    .finding())
}

fn is_stuck(exchange: &Exchange) -> bool {
    exchange.is_busy() || matches!(exchange.status(), None | Some(429 | 503))
}

async fn retry_later(session: &mut Session<'_>, write: &Write) -> Result<(Exchange, bool)> {
    retry_until(session, write, |reply| !is_stuck(reply) || reply.status().is_none()).await
}

/// Retries once earlier work must have ended, and twice more while patience lasts. Returns the last
/// reply, and whether it [says that the key is done](Session::says_done).
async fn retry_until(
    session: &mut Session<'_>,
    write: &Write,
    is_final: fn(&Exchange) -> bool,
) -> Result<(Exchange, bool)> {
    let half = session.patience() / 2;
    let mut waits = [half, half].into_iter();
    sleep(2 * session.write_time + Duration::from_millis(100)).await;
    loop {
        let reply = session.send(Sent::Later, write).await?;
        let says_done = session.says_done(&reply).await;
        // A server may word "done" and "busy" alike, so only an effect shows which it means.
        let is_done = says_done && session.count_now(write.trial).await? > 0;
        match waits.next() {
            Some(wait) if !is_final(&reply) && !is_done => sleep(wait).await,
            _ => return Ok((reply, says_done)),
        }
    }
}
