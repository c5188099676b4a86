//! Sends the probes of `check-server` to the user's own server, and gathers what they see.
//!
//! A [`Session`] holds all that the probes share. It sends their requests, counts their effects, and
//! with a command it also runs the server and stands in for the service that the server calls.
//! Each probe sends a bounded number of requests, and leaves their meaning to [`super::judge`].
//!
//! A probe is a function that observes, a rule that judges, and one line in [`probes::run`]:
//!
//! ```text
//! Probe::TwoKeys => rules::two_keys(&two_keys(session).await?),
//! ```

mod count;
mod downstream;
mod journal;
mod launch;
mod opening;
mod probes;
mod race;
mod recovery;
mod request;
mod retry;
mod session;
mod target;
mod tool;

pub use launch::ServerCommand;
pub use target::ServerUnderTest;
pub use tool::ToolUnderTest;

use self::session::Session;
use super::judge::{EffectSource, KeyTrial, Probe, ProbeFinding, ProbeStep, Probed, ServerChecked};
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

/// Probes nothing unless a plain request is seen to make one effect.
///
/// The server's own client may take 201 for an error, as Slack's SDK does. So if it fails after one,
/// `target` is changed to answer 200, and stays so if that helps.
pub async fn check(
    target: &mut ServerUnderTest,
    probes: &[Probe],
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
    probes: &[Probe],
    meter: &dyn Meter,
) -> Result<ServerChecked, NotProbed> {
    let mut session = Session::new(target);
    if let Err(error) = session.open().await {
        let stderr = session.server_stderr();
        session.close().await;
        let is_201 = |step: &ProbeStep| matches!(step, ProbeStep::Answered(201));
        let got_201 = session.journal.trials().iter().any(|trial| trial.story.has(is_201));
        return Err(NotProbed { error, stderr, unmatched_flags: unmatched_flags(&session), got_201 });
    }
    let mut in_order = probes.to_vec();
    // Its many writes may fill a list's page or use up a rate limit, which would spoil the other probes.
    in_order.sort_by_key(|probe| (probe.needs_command(), *probe == Probe::Concurrent));

    meter.begin("probes", probes.len() as u64);
    let (mut results, mut ran) = (Vec::new(), Vec::new());
    for probe in in_order {
        // The volleys would push the earlier effects off a list that shows only its newest items.
        if probe == Probe::Concurrent && target.source() == EffectSource::Counter {
            results.extend(conclude_all(std::mem::take(&mut ran), &mut session).await);
        }
        ran.push(run(probe, &mut session).await);
        for trial in ran.iter().filter(|(probed, _)| probed.volleys.is_none()).flat_map(|(_, trials)| trials)
        {
            session.recount(*trial).await;
        }
        meter.advance(1);
    }
    results.extend(conclude_all(ran, &mut session).await);
    session.close().await;
    results.sort_by_key(|probed| probed.probe);
    Ok(ServerChecked {
        probed: results,
        source: target.source(),
        writes: session.downstream.as_ref().map(|it| it.calls().usual_names()).unwrap_or_default(),
        trusted: session.downstream.as_ref().map(|it| it.calls().trusted()).unwrap_or_default(),
        unmatched_flags: unmatched_flags(&session),
        claims_idempotence: session.claims_idempotence,
        accepted: Vec::new(),
        stray_output: session.mcp.as_ref().and_then(|client| client.stray_output()),
    })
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
    if probe == Probe::Concurrent {
        probed.volleys = Some(trials.len() as u32);
    }
    let has_exited = std::mem::take(&mut session.has_exited);
    if has_exited && probed.finding == ProbeFinding::Passed {
        probed.finding = ProbeFinding::ServerExited;
    }
    if has_exited || matches!(probed.finding, ProbeFinding::Untested(_)) {
        probed.stderr = session.server_stderr();
    }
    (probed, trials)
}

/// Counts the effects of the probes a last time, and has each judged in full.
async fn conclude_all(ran: Vec<(Probed, Vec<usize>)>, session: &mut Session<'_>) -> Vec<Probed> {
    if ran.iter().any(|(probed, trials)| !trials.is_empty() && !probed.finding.is_duplicate()) {
        session.wait_for_late_effects().await;
    }
    let mut results = Vec::new();
    for (mut probed, numbers) in ran {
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
        results.push(probed);
    }
    results
}
