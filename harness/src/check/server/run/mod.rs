//! Sends the probes of `check-server` to the user's own server, and gathers what they see.
//!
//! A [`Session`] holds all that the probes share. It sends their requests, counts their effects, and
//! with a command it also runs the server, stands in for the service that it calls, and relays its databases.
//! Each probe sends a bounded number of requests, and leaves their meaning to [`super::judge`].
//!
//! A probe is a function that observes, a rule that judges, and one line in [`probes::run`]:
//!
//! ```text
//! Probe::TwoKeys => rules::two_keys(&two_keys(session).await?),
//! ```

mod clean_run;
mod commands;
mod count;
mod downstream;
mod journal;
mod launch;
mod opening;
mod probes;
mod race;
mod recovery;
mod refusal;
mod relays;
mod request;
mod retry;
mod session;
mod steps;
mod target;
mod tool;

pub use launch::ServerCommand;
pub use target::{RequestTemplate, ServerUnderTest};
pub use tool::ToolUnderTest;

use self::session::Session;
use super::judge::{
    EffectCount, KeyTrial, PLAIN_TRIALS, Probe, ProbeFinding, ProbeStep, ProbeTerms, Probed, ServerChecked,
    StepEvidence,
};
use crate::check::job::CallFlag;
use crate::core::error::Error;
use crate::core::study::meter::Meter;

/// Why no probe was run.
pub struct NotProbed {
    pub error: Error,
    /// The end of the server's stderr, if retrylab started it.
    pub stderr: String,
    pub unmatched_flags: Vec<CallFlag>,
    /// The stand-in had answered a write of the server with 201.
    pub got_201: bool,
}

/// The probes to run.
pub struct ChosenProbes {
    pub probes: Vec<Probe>,
    /// The user has not named them, so those that would only repeat others are left out.
    pub is_default: bool,
}

/// Probes nothing unless a plain request is seen to make one effect.
///
/// The server's own client may take 201 for an error, as Slack's SDK does. So if it fails after one,
/// `target` is changed to answer 200, and stays so if that helps.
pub async fn check(
    target: &mut ServerUnderTest,
    probes: &ChosenProbes,
    meter: &dyn Meter,
) -> Result<ServerChecked, NotProbed> {
    let with_201 = check_as_given(target, probes, meter).await;
    if !with_201.as_ref().is_err_and(|failure| failure.got_201) {
        return with_201;
    }
    target.avoid_201(true);
    let with_200 = check_as_given(target, probes, meter).await;
    target.avoid_201(with_200.is_ok());
    with_200.or(with_201)
}

async fn check_as_given(
    target: &ServerUnderTest,
    probes: &ChosenProbes,
    meter: &dyn Meter,
) -> Result<ServerChecked, NotProbed> {
    let mut session = Session::new(target, meter);
    if let Err(error) = session.open().await {
        let stderr = session.server_stderr();
        session.close().await;
        let is_201 = |step: &ProbeStep| matches!(step, ProbeStep::Answered(201));
        let got_201 = session.journal.trials().iter().any(|trial| trial.story.has(is_201));
        return Err(NotProbed { error, stderr, unmatched_flags: unmatched_flags(&session), got_201 });
    }
    let mut in_order = probes.probes.clone();
    // A request whose one step is a downstream write meets each of these faults in the other probes.
    if probes.is_default && target.databases().is_empty() && session.steps.all.len() < 2 {
        in_order.retain(|probe| !probe.is_at_each_step() || target.enqueue.is_some());
    }
    // Its many writes may fill a list's page or use up a rate limit, which would spoil the other probes.
    in_order.sort_by_key(|probe| (probe.needs_command(), *probe == Probe::Concurrent));

    meter.begin("probes", in_order.iter().filter(|probe| !probe.is_at_each_step()).count() as u64);
    let (mut results, mut ran) = (Vec::new(), Vec::new());
    for probe in in_order {
        // The volleys would push the earlier effects off a list that shows only its newest items.
        if probe == Probe::Concurrent && target.has_own_counter() {
            results.extend(conclude_all(std::mem::take(&mut ran), &mut session).await);
        }
        ran.push(run(probe, &mut session).await);
        for trial in ran.iter().filter(|(probed, _)| probed.volleys.is_none()).flat_map(|(_, trials)| trials)
        {
            session.recount(*trial).await;
        }
        if !probe.is_at_each_step() {
            meter.advance(1);
        }
    }
    results.extend(conclude_all(ran, &mut session).await);
    session.close().await;
    results.sort_by_key(|probed| probed.probe);
    Ok(ServerChecked {
        probed: results,
        source: target.source(),
        terms: terms(&session),
        is_worker: target.enqueue.is_some(),
        is_started: target.command.is_some(),
        databases: target.databases().iter().map(|database| database.variable.clone()).collect(),
        steps: session.steps.clone(),
        counted: counted(&session),
        writes: session.downstream.as_ref().map(|it| it.calls().usual_names()).unwrap_or_default(),
        trusted: session.downstream.as_ref().map(|it| it.calls().trusted()).unwrap_or_default(),
        unmatched_flags: unmatched_flags(&session),
        claims_idempotence: session.claims_idempotence,
        accepted: Vec::new(),
        stray_output: session.mcp.as_ref().and_then(|client| client.stray_output()),
    })
}

fn terms(session: &Session) -> ProbeTerms {
    let works_later = session.steps.all.iter().any(|step| step.is_after_reply && step.is_marked_statement());
    ProbeTerms { has_own_queue: works_later && session.relays.sees_a_poller(), ..session.target.terms }
}

/// What a plain request came to in each of the user's own counts.
fn counted(session: &Session) -> Vec<EffectCount> {
    let counts = &session.journal.trials()[PLAIN_TRIALS[0]].counts;
    counts.iter().filter(|tally| !tally.is_downstream()).cloned().collect()
}

/// None if the server made no call, because no flag is to blame for that.
fn unmatched_flags(session: &Session) -> Vec<CallFlag> {
    let (Some(command), Some(downstream)) = (&session.target.command, &session.downstream) else {
        return Vec::new();
    };
    let calls = &downstream.calls().all;
    let key_flags = ["--downstream-key-header", "--downstream-key-field"];
    let mut flags = CallFlag::all(&command.reader, &command.replies, key_flags);
    flags.retain(|flag| !calls.is_empty() && !calls.iter().any(|call| flag.matches(&call.seen.request)));
    flags
}

/// Returns the first finding, and the probe's trials with the most telling one last.
async fn run(probe: Probe, session: &mut Session<'_>) -> (Probed, Vec<usize>) {
    let found = probes::run(probe, session).await;
    let mut probed =
        Probed::without_story(probe, found.unwrap_or_else(|error| ProbeFinding::Untested(error.to_string())));
    let trials = std::mem::take(&mut session.trials_of_probe);
    probed.steps = std::mem::take(&mut session.steps_of_probe);
    session.relays.put_down();
    if probe == Probe::Concurrent {
        probed.volleys = Some(trials.len() as u32);
    }
    let has_exited = std::mem::take(&mut session.has_exited);
    if has_exited && probed.finding == ProbeFinding::Passed && probed.steps.is_empty() {
        probed.finding = ProbeFinding::ServerExited;
    }
    let is_untested = |finding: &ProbeFinding| matches!(finding, ProbeFinding::Untested(_));
    if has_exited
        || is_untested(&probed.finding)
        || probed.steps.iter().any(|step| is_untested(&step.finding))
    {
        probed.stderr = session.server_stderr();
    }
    (probed, trials)
}

/// Counts the effects of the probes a last time, and has each judged in full.
async fn conclude_all(ran: Vec<(Probed, Vec<usize>)>, session: &mut Session<'_>) -> Vec<Probed> {
    let has_steps = ran.iter().any(|(probed, _)| !probed.steps.is_empty());
    if has_steps || ran.iter().any(|(probed, trials)| !trials.is_empty() && !probed.finding.is_duplicate()) {
        session.wait_for_late_effects().await;
    }
    let is_worker = session.target.enqueue.is_some();
    let needs_sweep = has_steps && is_worker && !session.has_unmarked_write();
    let swept = if needs_sweep { steps::sweep(session).await } else { Ok(()) };

    let mut results = Vec::new();
    for (mut probed, numbers) in ran {
        if probed.steps.is_empty() {
            conclude(&mut probed, numbers, session).await;
        } else {
            conclude_steps(&mut probed, swept.as_ref().err(), session).await;
        }
        results.push(probed);
    }
    results
}

async fn conclude(probed: &mut Probed, numbers: Vec<usize>, session: &mut Session<'_>) {
    let mut trials = Vec::new();
    for number in numbers {
        session.recount(number).await;
        trials.push(session.journal.trials()[number].clone());
    }
    let has_duplicate = probed.finding.is_duplicate() || trials.iter().any(KeyTrial::has_too_many);
    let ignores_keys = has_duplicate && session.ignores_keys().await;
    match &session.downstream {
        Some(downstream) => probed.conclude(&trials, ignores_keys, Some(&downstream.calls())),
        None => probed.conclude(&trials, ignores_keys, None),
    }
    probed.finding = terms(session).excuse(probed.finding.clone());
}

/// `trouble` is why a job that has not come back may only be waiting for a worker that works.
async fn conclude_steps(probed: &mut Probed, trouble: Option<&Error>, session: &mut Session<'_>) {
    for result in &mut probed.steps {
        let Some(trial) = result.trial else { continue };
        let counted = session.count_now(trial).await;
        if let Some(error) = counted.as_ref().err().or(trouble) {
            result.finding = ProbeFinding::Untested(error.to_string());
            probed.stderr = session.server_stderr();
        }
    }
    let ignores_keys = session.target.enqueue.is_none() && session.ignores_keys().await;
    let (terms, trials) = (terms(session), session.journal.trials().clone());
    if let Some(downstream) = &session.downstream {
        probed.conclude_steps(&StepEvidence {
            trials: &trials,
            calls: &downstream.calls(),
            ignores_keys,
            terms: &terms,
        });
    }
}
