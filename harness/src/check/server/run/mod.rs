//! `check-server`: probes the user's own server for idempotency faults.
//!
//! A [`Session`] holds all that the probes share. It sends their requests, counts their effects, and
//! with a command it also runs the server and stands in for the service that the server calls.

mod count;
mod downstream;
mod journal;
mod launch;
mod opening;
mod probes;
mod race;
mod recovery;
mod request;
mod session;
mod tool;

use hyper::header::HeaderName;
use hyper::{HeaderMap, Method};
pub use launch::ServerCommand;
use retrylab_mock_service::Micros;
pub use tool::ToolUnderTest;

use self::session::Session;
use super::judge::{EffectSource, Probe, ProbeFinding, ProbeStep, Probed, ServerChecked, why_repeated};
use crate::check::effects::Effects;
use crate::check::secrets::Secrets;
use crate::check::wire::http::Endpoint;
use crate::check::wire::template;
use crate::core::error::{Error, Result};
use crate::core::study::meter::Meter;

pub struct ServerUnderTest {
    /// With a command, only its path and query count. They are templates, as are the bodies and the headers.
    pub url: Endpoint,
    pub method: Method,
    pub body: String,
    pub crash_body: Option<String>,
    pub fail_body: Option<String>,
    pub headers: HeaderMap,
    /// These replace the headers of the same name.
    pub other_user: HeaderMap,
    /// `None` if a template says where the key goes.
    pub key_header: Option<HeaderName>,
    pub quotes_key: bool,
    pub is_webhook: bool,
    /// A shell command that prints the headers which sign a body.
    pub sign_command: Option<String>,
    /// Without it or a command, effects are judged by the IDs in the replies.
    pub effects: Option<Effects>,
    pub command: Option<ServerCommand>,
    /// With it, the bodies are the arguments of this MCP tool.
    pub tool: Option<ToolUnderTest>,
    /// How many volleys `concurrent` sends, if the user has said.
    pub rounds: Option<u32>,
    pub timeout: Micros,
    /// How long a busy key is given to come free, and a write to be counted.
    pub patience: Micros,
    pub secrets: Secrets,
}

impl ServerUnderTest {
    /// A tool may take no key, and claim that the same arguments twice do no harm.
    fn has_key(&self) -> bool {
        self.tool.is_none() || self.body.contains(template::KEY)
    }

    pub fn source(&self) -> EffectSource {
        match (&self.command, &self.effects) {
            (Some(_), _) => EffectSource::StandIn,
            (None, Some(_)) => EffectSource::Counter,
            (None, None) => EffectSource::ReplyIds,
        }
    }
}

/// Why no probe was run.
pub struct NotProbed {
    pub error: Error,
    /// The end of the server's stderr, if retrylab started it.
    pub stderr: String,
}

/// Probes nothing unless a plain request is seen to make one effect.
pub async fn check(
    target: &ServerUnderTest,
    probes: &[Probe],
    meter: &dyn Meter,
) -> Result<ServerChecked, NotProbed> {
    let mut session = Session::new(target);
    if let Err(error) = session.open().await {
        return Err(NotProbed { error, stderr: session.server_stderr() });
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
    results.sort_by_key(|probed| probed.probe);
    Ok(ServerChecked {
        probed: results,
        source: target.source(),
        writes: session.usual_writes(),
        claims_idempotence: session.claims_idempotence,
        stray_output: session.mcp.as_ref().and_then(|client| client.stray_output()),
    })
}

/// Returns the first finding, and the probe's trials with the most telling one last.
async fn run(probe: Probe, session: &mut Session<'_>) -> (Probed, Vec<usize>) {
    let found = probes::run(probe, session).await;
    let mut probed =
        Probed::without_story(probe, found.unwrap_or_else(|error| ProbeFinding::Untested(error.to_string())));
    let trials = session.take_trials();
    if probe == Probe::Concurrent {
        probed.volleys = Some(trials.len() as u32);
    }
    let has_exited = session.take_exited();
    if has_exited && probed.finding == ProbeFinding::Passed {
        probed.finding = ProbeFinding::ServerExited;
    }
    if has_exited || matches!(probed.finding, ProbeFinding::Untested(_)) {
        probed.stderr = session.server_stderr();
    }
    (probed, trials)
}

async fn conclude_all(ran: Vec<(Probed, Vec<usize>)>, session: &mut Session<'_>) -> Vec<Probed> {
    if ran.iter().any(|(probed, trials)| !trials.is_empty() && !probed.finding.is_duplicate()) {
        session.wait_for_late_effects().await;
    }
    let mut results = Vec::new();
    for (probed, trials) in ran {
        results.push(conclude(probed, &trials, session).await);
    }
    results
}

/// Counts the probe's effects a last time, and gives a second effect its cause.
async fn conclude(mut probed: Probed, trials: &[usize], session: &mut Session<'_>) -> Probed {
    let Some(mut telling) = trials.last().copied() else { return probed };
    for &trial in trials {
        if session.recount(trial).await && !probed.finding.is_duplicate() {
            (probed.finding, telling) = (ProbeFinding::WroteAgain, trial);
        }
    }
    (probed.effects, probed.story) = (session.trial(telling).effects, session.story(telling));

    if probed.finding.is_duplicate() {
        if session.ignores_keys().await {
            probed.finding = ProbeFinding::KeysIgnored;
        } else if probed.probe.needs_command() {
            probed.finding = why_repeated(probed.probe, &probed.story);
        } else if session.trial(telling).rose_late {
            probed.finding = ProbeFinding::WroteLate;
        }
    }
    if probed.finding == ProbeFinding::Passed && session.trial(telling).fell {
        probed.finding = ProbeFinding::LeftTheList;
    }
    let was_refused_downstream = probed.story.has(|step| matches!(step, ProbeStep::Answered(422)));
    if was_refused_downstream && matches!(probed.finding, ProbeFinding::ErrorRepeated { .. }) {
        probed.finding = ProbeFinding::DownstreamBodyChanged;
    }
    if let Some(why) = session.doubt(probed.probe, telling, &probed.finding) {
        probed.finding = ProbeFinding::Untested(why);
    }
    probed
}
