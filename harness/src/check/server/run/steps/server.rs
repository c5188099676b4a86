//! Disturbs the steps of a server's requests in rounds, several keys at a time.
//!
//! Held requests take up threads, connections and locks. Where that keeps another request from its
//! step, or a rival from the database, the rounds get narrower and those steps are tried again.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::round::{KeyRound, ProbedKey};
use super::trap::{self, ATTEMPTS};
use crate::check::effects::{CALM, Lag, Wait};
use crate::check::server::judge::{Disturbance, ProbeFinding, ProbeStep, Sent, StepFault, StepResult};
use crate::check::server::run::recovery::wait_until_serving;
use crate::check::server::run::session::Session;
use crate::core::error::Result;

/// Each key of a round may take two connections to the database.
const WIDEST_ROUND: usize = 12;
/// A request that has taken this long, and many times what a plain one takes, is waiting for something that is held.
const BLOCKED_AFTER: Duration = Duration::from_secs(1);

pub(super) async fn disturb_each(session: &mut Session<'_>, disturbances: Vec<Disturbance>) -> Result<()> {
    // This tells a 409 that means "done" from one that means "busy".
    session.learn_plain_repeat().await;
    let fault = disturbances[0].fault;
    let mut width = first_width(session, fault);
    let mut waiting = VecDeque::from(disturbances);
    let mut misses = 0;
    while let Some(&next) = waiting.front() {
        wait_until_serving(session).await?;
        let mut round = KeyRound::default();
        let batch = next_batch(session, &waiting, width);
        let dealt_with = disturb_in_turn(session, &mut round, &batch).await?;
        waiting.drain(..dealt_with);

        if dealt_with == 0 {
            // Whatever keeps the step from coming may not outlive the process.
            session.restart(&[]).await?;
            misses += 1;
            if misses == ATTEMPTS {
                session.steps_of_probe.push(trap::never_came(session, next));
                session.meter.advance(1);
                waiting.pop_front();
                misses = 0;
            }
            continue;
        }
        misses = 0;
        if round.keys.is_empty() {
            continue;
        }
        if dealt_with < batch.len() {
            width = round.keys.len();
            session.most_held = Some(width);
        }

        let finding = follow_up(session, &mut round, fault).await?;
        let is_shared = round.keys.len() > 1;
        for key in &round.keys {
            if key.was_blocked && is_shared && !session.journal.trials()[key.write.trial].has_too_many() {
                width = round.keys.len() / 2;
                waiting.push_back(key.disturbance);
                continue;
            }
            // A lock in the database that keeps all keys out would keep another instance out too.
            let is_unraced = key.was_blocked && !has_rival_got_through(session, key);
            let finding = if is_unraced { ProbeFinding::OneAtATime } else { finding.clone() };
            session.steps_of_probe.push(StepResult {
                replies: Some(key.replies(session)),
                ..StepResult::new(key.disturbance, Some(key.write.trial), finding)
            });
            session.meter.advance(1);
        }
    }
    Ok(())
}

fn first_width(session: &Session<'_>, fault: StepFault) -> usize {
    let steps = &session.steps.all;
    // In an encrypted protocol no marker shows, and the handshake of a new connection would shift the numbers.
    let is_blind = steps.iter().any(|step| step.is_unread)
        && !steps.iter().any(|step| step.is_unread && step.is_marked_statement());
    match session.most_held {
        _ if is_blind || session.has_unmarked_write() => 1,
        // Each rival needs room too.
        Some(most) if fault == StepFault::Race => (most / 2).max(1),
        Some(most) => most,
        None => WIDEST_ROUND,
    }
}

/// Work in the background goes alone. It often has one thread for all keys, so holding one would disturb the others.
fn next_batch(session: &Session<'_>, waiting: &VecDeque<Disturbance>, width: usize) -> Vec<Disturbance> {
    let is_in_handler = |disturbance: &&Disturbance| !session.steps.all[disturbance.step].is_after_reply;
    let together = waiting.iter().take(width).take_while(is_in_handler).count();
    waiting.iter().take(together.max(1)).copied().collect()
}

/// Adds a key to the round for each of `batch` that has met its fault. It stops at the first that should
/// have and did not, and returns how many came before that.
async fn disturb_in_turn<'a>(
    session: &mut Session<'a>,
    round: &mut KeyRound<'a>,
    batch: &[Disturbance],
) -> Result<usize> {
    // `--before-cmd` may need the server, so it runs while nothing is held.
    let mut writes = Vec::new();
    for _ in batch {
        let write = session.begin_aside();
        session.introduce(&write).await?;
        writes.push(write);
    }
    let reply_time = Duration::from_micros(session.target.timeout);
    let mut dealt_with = 0;
    for (&disturbance, write) in batch.iter().zip(writes) {
        let longest =
            if round.keys.is_empty() { reply_time + session.patience() } else { blocked_after(session) };
        if let Some(earlier) = round.keys.last().map(|key| key.write.trial) {
            round.during(session.revive(earlier)).await?;
        }
        let has_met_it = trap::set(session, &write, disturbance);
        round.send(session, Sent::First, &write).await?;
        round.keys.push(ProbedKey::new(disturbance, write));
        let may_be_warm_up = session.steps.may_be_warm_up(disturbance.step);
        if !round.last_key_meets(has_met_it, longest, may_be_warm_up).await {
            trap::take_back(session);
            let was_served = round.keys.pop().is_some_and(|key| key.first_succeeded());
            if !(may_be_warm_up && was_served) {
                break;
            }
            let finding = ProbeFinding::NotRun("not every request takes it");
            session.steps_of_probe.push(StepResult::new(disturbance, None, finding));
            session.meter.advance(1);
            dealt_with += 1;
            continue;
        }
        dealt_with += 1;
        // The server may go on by itself after such a fault, and its statements must not be taken for the next key's.
        if matches!(disturbance.fault, StepFault::Cut | StepFault::Refuse) {
            round.until(reply_time, |round| round.keys.last().is_some_and(|key| key.first.is_some())).await;
        }
    }
    if round.keys.len() > 1 {
        session.relays.put_down();
    } else if let Some(key) = round.keys.first() {
        // A request that did without its step may have been in hand since.
        session.relays.take_in_hand(key.write.trial);
    }
    Ok(dealt_with)
}

fn blocked_after(session: &Session<'_>) -> Duration {
    BLOCKED_AFTER.max(session.write_time.saturating_mul(10))
}

/// Does what a client would do after the fault, and waits for the effects. Returns what it saw of the server itself.
async fn follow_up<'a>(
    session: &mut Session<'a>,
    round: &mut KeyRound<'a>,
    fault: StepFault,
) -> Result<ProbeFinding> {
    let is_kill = matches!(fault, StepFault::Kill | StepFault::KillBefore);
    if is_kill {
        // A server that answers before its work is done gets the time to do so.
        round.pause(CALM).await;
        let trials = round.trials();
        round.during(session.restart(&trials)).await?;
    }
    let watch_until = Instant::now() + session.patience();
    if fault == StepFault::Race {
        race(session, round).await?;
    }

    // A client that was told of a success never retries, so its effect has to come without a retry.
    for key in &mut round.keys {
        key.wants_retry |= !key.first_succeeded();
    }
    round.retry_patiently(session).await?;
    let finding = retry_once_serving(session, round).await?;
    wait_for_effects(session, round).await?;
    if is_kill {
        // That success might have been lost on its way, though.
        for key in &mut round.keys {
            key.wants_retry =
                key.last.is_none() && session.journal.trials()[key.write.trial].whole_effects() == 1;
        }
        round.retry_patiently(session).await?;
    }

    // The race has itself watched these keys for a part of the patience.
    session.watch_until = match fault {
        StepFault::Race => watch_until.max(Instant::now() + session.lag.calm(session.patience())),
        _ => watch_until.max(session.watch_until),
    };
    if session.has_unmarked_write() {
        sleep_until(session.watch_until).await;
    }
    Ok(finding)
}

/// Has a rival retry each key while its first request is held, and then lets those go.
async fn race<'a>(session: &mut Session<'a>, round: &mut KeyRound<'a>) -> Result<()> {
    round.keys.iter_mut().for_each(|key| key.wants_retry = true);
    round.retry_until(session, Instant::now() + session.patience()).await?;
    if round.keys.iter().any(|key| key.needs_retry() && !key.is_retrying) {
        round.retry_once(session).await?;
        round.pause(CALM).await;
    }
    if round.keys.iter().any(ProbedKey::is_failing) {
        mark_blocked_rivals(session, round).await?;
    }
    // A rival may have left its work to the background.
    round.during(session.until_quiet()).await;
    for trial in round.trials() {
        session.journal.note(trial, ProbeStep::LetGo);
    }
    session.let_go();
    let all_answered =
        |round: &KeyRound| round.keys.iter().all(|key| key.first.is_some() && !key.is_retrying);
    round.until(Duration::from_micros(session.target.timeout), all_answered).await;
    Ok(())
}

/// A rival that waits may be waiting for its own key, which is right, or for room, which tests nothing.
async fn mark_blocked_rivals<'a>(session: &mut Session<'a>, round: &mut KeyRound<'a>) -> Result<()> {
    // A rival that waits for a lock in the database has begun a transaction, which may show no marker yet.
    let waiting_in_database = session.relays.unclaimed_transactions();
    let has_room = if session.has_unmarked_write() {
        // The write of a new key could be taken for the held one's, so only a database can show room.
        session.target.databases().is_empty()
    } else {
        round.serves_a_new_key(session, blocked_after(session)).await?
    };
    if !has_room {
        round.keys.iter_mut().for_each(|key| key.was_blocked = key.is_failing());
        return Ok(());
    }

    // The new key may have found room in one process, while a rival is in the queue of another that is full.
    let shows_transactions = session.steps.all.iter().any(|step| step.database.is_some() && !step.is_unread);
    if round.keys.len() > 1 && shows_transactions {
        let is_unseen = |key: &&mut ProbedKey| key.is_failing() && !has_rival_got_through(session, key);
        let unseen: Vec<&mut ProbedKey> = round.keys.iter_mut().filter(is_unseen).collect();
        if unseen.len() > waiting_in_database {
            unseen.into_iter().for_each(|key| key.was_blocked = true);
        }
    }
    Ok(())
}

fn has_rival_got_through(session: &Session<'_>, key: &ProbedKey) -> bool {
    let held = &session.steps.all[key.disturbance.step];
    session.journal.trials()[key.write.trial].story.has_statement_while_held(held)
}

/// Errors may be about the server, and not about a key. It may be warming up, or never have reconnected.
async fn retry_once_serving<'a>(session: &mut Session<'a>, round: &mut KeyRound<'a>) -> Result<ProbeFinding> {
    if !round.keys.iter().any(ProbedKey::is_failing)
        || round.serves_a_new_key(session, blocked_after(session)).await?
    {
        return Ok(ProbeFinding::Passed);
    }
    let mut finding = ProbeFinding::Passed;
    if round.during(wait_until_serving(session)).await.is_err() {
        let trials = round.trials();
        round.during(session.restart(&trials)).await?;
        round.during(wait_until_serving(session)).await?;
        finding = ProbeFinding::NeededRestart;
    }
    round.retry_patiently(session).await?;
    Ok(finding)
}

/// Waits until each key that was told of a success has all its effects, or patience is over.
async fn wait_for_effects<'a>(session: &mut Session<'a>, round: &mut KeyRound<'a>) -> Result<()> {
    let mut due = Vec::new();
    for key in &round.keys {
        if key.first_succeeded() || key.retry_succeeded() || key.replies(session).last_says_done {
            due.push(key.write.trial);
        }
    }
    let (trials, wait) = (round.trials(), Wait::until_reached(due.len() as u64, session.patience()));
    let whole_ones = async || {
        session.revive(trials[0]).await?;
        let mut whole = 0;
        for trial in &trials {
            whole += u64::from(session.count_whole(*trial).await? > 0 && due.contains(trial));
        }
        Ok(whole)
    };
    round.during(wait.run(&Lag::default(), whole_ones)).await?;
    for trial in due {
        if session.journal.trials()[trial].whole_effects() == 0 {
            session.journal.note(trial, ProbeStep::NoEffect(session.target.terms.patience));
        }
    }
    Ok(())
}
