//! Disturbs the steps of a worker's jobs, one job at a time. Nobody retries but the queue.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::trap::{self, ATTEMPTS};
use crate::check::effects::{CALM, Lag, Wait};
use crate::check::server::judge::{Disturbance, ProbeFinding, ProbeStep, StepFault, StepResult};
use crate::check::server::run::launch::UserServer;
use crate::check::server::run::request::Write;
use crate::check::server::run::session::Session;
use crate::core::error::{Error, Result};
use crate::core::input::word::clip;

/// A worker may tell its queue of a job only on the next turn of a loop. Celery's takes up to a second.
const TIME_TO_ACKNOWLEDGE: Duration = Duration::from_millis(1_500);
const NO_LIMIT: Duration = Duration::from_secs(u32::MAX as u64);

pub(super) async fn disturb_each(session: &mut Session<'_>, disturbances: Vec<Disturbance>) -> Result<()> {
    for disturbance in disturbances {
        let result = match bring_to_step(session, disturbance).await? {
            Some(write) => {
                let finding = follow_up(session, &write, disturbance.fault).await?;
                StepResult::new(disturbance, Some(write.trial), finding)
            }
            None => trap::never_came(session, disturbance),
        };
        session.steps_of_probe.push(result);
        session.meter.advance(1);
        // A write without a marker belongs to this job only until the next one begins.
        if session.has_unmarked_write() {
            sweep(session).await?;
        }
    }
    Ok(())
}

/// Adds a job, and returns it once its step has met the fault.
async fn bring_to_step(session: &mut Session<'_>, disturbance: Disturbance) -> Result<Option<Write>> {
    for _ in 0..ATTEMPTS {
        // If the worker has ended in the meantime, that is down to the job before this one.
        let latest = session.journal.trials().len() - 1;
        session.revive(latest).await?;
        let write = session.begin_aside();
        session.introduce(&write).await?;
        let has_met_it = trap::set(session, &write, disturbance);
        session.enqueue(&write).await?;
        if timeout(time_for_a_job(session), has_met_it).await.is_ok() {
            return Ok(Some(write));
        }
        // Whatever keeps the step from coming may not outlive the process.
        trap::take_back(session);
        session.restart(&[]).await?;
        if session.has_unmarked_write() {
            wait_for_job(session, write.trial, time_for_a_job(session)).await?;
        }
    }
    Ok(None)
}

/// It allows for a worker that is only just starting.
fn time_for_a_job(session: &Session<'_>) -> Duration {
    2 * session.start_time + session.patience() + Duration::from_micros(session.target.timeout)
}

/// Returns what it saw of the worker itself.
async fn follow_up(session: &mut Session<'_>, write: &Write, fault: StepFault) -> Result<ProbeFinding> {
    let (trial, mut longest) = (write.trial, session.patience());
    let mut finding = ProbeFinding::Passed;
    let mut second = None;
    match fault {
        StepFault::Kill | StepFault::KillBefore => {
            sleep(TIME_TO_ACKNOWLEDGE).await;
            session.restart(&[trial]).await?;
            longest += session.start_time;
        }
        StepFault::Race => {
            second = session.server.as_ref().map(UserServer::twin);
            if let Some(second) = &mut second {
                finding = race(session, trial, second).await?;
            }
        }
        StepFault::Cut | StepFault::Refuse => {}
    }
    let watch_until = Instant::now() + longest;
    if !wait_for_job(session, trial, longest).await? {
        session.journal.note(trial, ProbeStep::NoEffect(session.target.terms.patience));
    }
    session.until_quiet().await;
    if let Some(mut second) = second {
        // Killing it sooner would be a fault of its own.
        sleep(TIME_TO_ACKNOWLEDGE).await;
        second.kill().await?;
    }
    // A worker may end over the fault just after the job has had its effects.
    sleep(CALM).await;
    session.revive(trial).await?;
    session.watch_until = watch_until;
    Ok(finding)
}

/// Runs the second worker while the step is held, and then lets that go.
async fn race(session: &Session<'_>, trial: usize, second: &mut UserServer<'_>) -> Result<ProbeFinding> {
    let held_at = Instant::now();
    // It starts only now, because some workers look for overdue jobs only as they start.
    sleep(TIME_TO_ACKNOWLEDGE).await;
    session.journal.note(trial, ProbeStep::SecondWorker);
    second.start().await?;
    let long_enough = async {
        // Another system shows no rest, so there the first worker's time to start has to do.
        tokio::join!(second.until_at_rest(), sleep(session.start_time));
        sleep(TIME_TO_ACKNOWLEDGE).await;
        sleep_until(held_at + session.patience()).await;
    };
    // A count may have to wait for a lock that the held job has, or fail on it.
    let count = async || Ok(session.count_whole(trial).await.unwrap_or(0));
    let (until_twice, lag) = (Wait::until_reached(2, NO_LIMIT), Lag::default());
    tokio::select! {
        biased;
        _ = until_twice.run(&lag, count) => {}
        () = long_enough => {}
    }

    session.journal.note(trial, ProbeStep::LetGo);
    session.let_go();
    if second.is_running() {
        return Ok(ProbeFinding::Passed);
    }
    let stderr = session.target.secrets.hide_in_log(&second.stderr());
    let last_words = stderr
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .map(|line| format!(" with `{}`", clip(line.trim(), 200)));
    Ok(ProbeFinding::Untested(format!(
        "the second worker ended by itself{}, so there was no race; two have to be able to run at once, with no fixed port or PID file",
        last_words.unwrap_or_default()
    )))
}

/// Returns whether the job has had all its effects within `longest`.
async fn wait_for_job(session: &mut Session<'_>, trial: usize, longest: Duration) -> Result<bool> {
    let count = async || {
        session.revive(trial).await?;
        session.count_whole(trial).await
    };
    Ok(Wait::until_reached(1, longest).run(&Lag::default(), count).await? > 0)
}

/// Gives every job its last chance to come back, and fails unless the worker still does its jobs.
///
/// Some workers look for overdue jobs only as they start, or once in minutes, as Celery does on Redis.
pub(in crate::check::server::run) async fn sweep(session: &mut Session<'_>) -> Result<()> {
    sleep_until(session.watch_until).await;
    session.restart(&[]).await?;
    if session.has_unmarked_write() {
        sleep(session.start_time + TIME_TO_ACKNOWLEDGE).await;
    }
    let write = session.begin_aside();
    session.enqueue(&write).await?;
    if !wait_for_job(session, write.trial, time_for_a_job(session)).await? {
        return Err(
            Error::new("after the faults, the worker did not do a plain job either").help("see its stderr")
        );
    }
    sleep(session.lag.calm(session.patience()).max(TIME_TO_ACKNOWLEDGE)).await;
    session.watch_until = Instant::now();
    Ok(())
}
