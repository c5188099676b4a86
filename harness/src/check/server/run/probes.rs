//! Which requests each probe sends, and which rule judges them. Here are the probes that any server can be given.

use std::time::Duration;

use retrylab_mock_service::FaultKind::{ErrorBeforeCommit, LoseResponse};
use tokio::time::{sleep, timeout};

use super::race::{self, OVERLAP};
use super::recovery::{self, KillPoint::*};
use super::session::Session;
use super::steps;
use crate::check::server::judge::ProbeFinding::{KeyStuck, KeyStuckAfterKill, NotRun};
use crate::check::server::judge::rules::{self, ObservedKey};
use crate::check::server::judge::{EffectSource, Exchange, Probe, ProbeFinding, Sent};
use crate::check::wire::template::MARKER;
use crate::core::error::{Error, Result};

pub(super) async fn run(probe: Probe, session: &mut Session<'_>) -> Result<ProbeFinding> {
    use Probe::*;
    let target = session.target;
    match probe {
        OtherBody | OtherUser if target.request.is_webhook => Ok(NotRun("not for webhooks")),
        OtherBody if !target.request.body.contains(MARKER) => Ok(NotRun("needs {marker} in --body")),
        OtherBody | TwoKeys | OtherUser if !target.has_key() => Ok(NotRun("needs {key} in --args")),
        OtherUser if target.request.other_user.is_empty() => Ok(NotRun("needs --other-user-header")),
        HeldEffect | KilledBeforeEffect | KilledAfterEffect | DownstreamError | DownstreamReplyLost
        | RefusedAtEachStep
            if !session.writes_downstream() =>
        {
            Ok(NotRun("no downstream write"))
        }

        Repeat => rules::repeat(&repeat(session).await?),
        Concurrent => race::concurrent(session).await,
        OtherBody => {
            let key_is_form_token = target.tool.is_none() && target.request.has_form_token();
            rules::other_body(&other_body(session).await?, key_is_form_token)
        }
        Disconnect => rules::disconnect(&disconnect(session).await?),
        TwoKeys => rules::two_keys(&two_keys(session).await?),
        OtherUser => {
            let (observed, theirs_rose) = other_user(session).await?;
            rules::other_user(&observed, theirs_rose)
        }
        CrashAfterWrite => match &target.request.crash_body {
            Some(body) => rules::crash_after_write(&crash_after_write(session, body).await?),
            None => Ok(NotRun("needs --crash-body")),
        },
        FailBeforeWrite => match &target.request.fail_body {
            Some(body) => rules::fail_before_write(&fail_before_write(session, body).await?),
            None => Ok(NotRun("needs --fail-body")),
        },

        HeldEffect => rules::recovery(&recovery::held_effect(session).await?, KeyStuck),
        Restart => rules::recovery(&recovery::restart(session).await?, KeyStuck),
        KilledBeforeEffect => {
            rules::recovery(&recovery::killed(session, BeforeEffect).await?, KeyStuckAfterKill)
        }
        KilledAfterEffect => {
            rules::recovery(&recovery::killed(session, AfterEffect).await?, KeyStuckAfterKill)
        }
        DownstreamError => {
            rules::recovery(&recovery::failed_call(session, ErrorBeforeCommit).await?, KeyStuck)
        }
        DownstreamReplyLost => {
            rules::recovery(&recovery::failed_call(session, LoseResponse).await?, KeyStuck)
        }

        KilledAtEachStep | CutAtEachStep | RacedAtEachStep | RefusedAtEachStep => {
            steps::run(probe, session).await
        }
    }
}

async fn repeat(session: &mut Session<'_>) -> Result<ObservedKey> {
    let write = session.begin(&session.target.request.body, 1);
    let (first, second) = session.send_twice(&write).await?;
    session.observe(&write, first, second, 1).await
}

async fn other_body(session: &mut Session<'_>) -> Result<ObservedKey> {
    let write = session.begin(&session.target.request.body, 1);
    let first = session.first(&write).await?;
    let second = session.send(Sent::OtherBody, &write.with_other_marker()).await?;
    session.observe(&write, first, second, 1).await
}

async fn disconnect(session: &mut Session<'_>) -> Result<ObservedKey> {
    let write = session.begin(&session.target.request.body, 1);
    session.revive(write.trial).await?;
    let hanging_up = session.prepare(Sent::HungUp, &write).await?;
    let again = session.prepare(Sent::Again, &write).await?;
    let first;
    if let Some(in_handler) = session.hold_handler(&write) {
        let in_handler = timeout(Duration::from_micros(session.target.timeout), in_handler);
        first = hanging_up.send_until(async { drop(in_handler.await) }).await;
        let let_go = async {
            sleep(OVERLAP).await;
            session.let_go();
        };
        tokio::join!(again.send(), let_go);
    } else {
        let hold = (session.write_time / 3).max(Duration::from_millis(2));
        first = hanging_up.send_until(async { sleep(hold).await }).await;
        again.send().await;
    }
    let last = session.retry_until(&write, ends_the_retries).await?;
    session.observe_retried(&write, first, last).await
}

async fn two_keys(session: &mut Session<'_>) -> Result<ObservedKey> {
    let write = session.begin(&session.target.request.body, 2);
    let first = session.first(&write).await?;
    let second = session.send(Sent::OtherKey, &write.with_other_key()).await?;
    let due = 1 + u64::from(rules::answered(&second)?.succeeded());
    session.observe(&write, first, second, due).await
}

/// Also returns whether the other user's own list has grown.
async fn other_user(session: &mut Session<'_>) -> Result<(ObservedKey, bool)> {
    let write = session.begin(&session.target.request.body, 2);
    let first = session.first(&write).await?;
    session.count_until(write.trial, 1).await?;
    let theirs_before = session.count_as_other_user(&write).await;
    let second = session.send(Sent::OtherUser, &write).await?;
    rules::answered(&second)?;
    let observed = session.observe(&write, first, second, 1).await?;
    let theirs = theirs_before.zip(session.count_as_other_user(&write).await);
    Ok((observed, theirs.is_some_and(|(before, after)| after > before)))
}

async fn crash_after_write(session: &mut Session<'_>, body: &str) -> Result<ObservedKey> {
    let write = session.begin(body, 1);
    let first = session.send(Sent::First, &write).await?;
    if !first.has_failed() {
        return Err(Error::new("--crash-body did not make the handler fail"));
    }
    if session.target.source() != EffectSource::ReplyIds && session.count_until(write.trial, 1).await? == 0 {
        return Err(Error::new("--crash-body made the handler fail, but left no write behind"));
    }
    session.send(Sent::Again, &write).await?;
    let last = session.retry_until(&write, ends_the_retries).await?;
    session.observe(&write, first, last, 1).await
}

async fn fail_before_write(session: &mut Session<'_>, body: &str) -> Result<ObservedKey> {
    let write = session.begin(body, 1);
    let first = session.send(Sent::First, &write).await?;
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
    let mut last = session.send(Sent::Again, &write).await?;
    if !last.succeeded() {
        last = session.retry_until(&write, Exchange::succeeded).await?;
    }
    session.observe_retried(&write, first, last).await
}

/// A retry that got no answer has had its time already.
fn ends_the_retries(reply: &Exchange) -> bool {
    !reply.is_undecided() || reply.status().is_none()
}
