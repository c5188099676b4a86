//! The lab's knobs. Flags, sweeps and mission files all turn them through [`Settings::set`].

use std::ops::{Range, RangeInclusive};

use retrylab_mock_service::{HOUR, MILLISECOND, MINUTE, Micros, SECOND};

use crate::core::error::{Error, Result};
use crate::core::input::word::{self, number, share};
use crate::core::input::{Word, duration, words};
use crate::core::model::random::DEFAULT_SEED;
use crate::core::model::server::Server;
use crate::core::sim::Capacity;
use crate::core::strategy::{Algorithm, Jitter, KeyScope, Policy, Strategy};

words! {
    Knob "knob" {
        KeyScope = "key-scope",
        Retries = "retries",
        Timeout = "timeout",
        Backoff = "backoff",
        Retention = "retention",
        Event = "event",
        Actions = "actions",
        Seed = "seed",
        Rate = "rate",
        Latency = "latency",
        Sigma = "sigma",
        AnswerTime = "answer-time",
        RequestLoss = "request-loss",
        ReplyLoss = "reply-loss",
        ReissueShare = "reissue-share",
        ModelStep = "model-step",
        CrashShare = "crash-share",
        Workers = "workers",
        Queue = "queue",
        Jitter = "jitter",
        RetryBudget = "retry-budget",
        SharedBreaker = "shared-breaker",
        BreakerPause = "breaker-pause",
    }
}

impl Knob {
    /// Those that an engineer chooses. The others describe the world.
    pub const DESIGN: &[Self] = &[
        Self::KeyScope,
        Self::Retries,
        Self::Timeout,
        Self::Backoff,
        Self::Retention,
        Self::Jitter,
        Self::RetryBudget,
    ];
}

words! {
    Incident "event" {
        SlowDownstream = "slow-downstream",
        LossyNetwork = "lossy-network",
        Crashes = "crashes",
        Stall = "stall",
        Burst = "burst",
    }
}

/// No write starts during this time of a run with the event `stall`.
pub const STALL: Range<Micros> = 20 * SECOND..30 * SECOND;
pub const BURST_AT: Micros = 20 * SECOND;
const BURST_SIZE: u32 = 300;
/// The value of a limit that is not set.
const NO_LIMIT: &str = "unlimited";
const OFF: &str = "off";

/// `None` leaves a value to the strategy, or to the events.
#[derive(Clone, Debug)]
pub struct Settings {
    /// It is no knob, because a design may come from a file.
    pub server: Server,
    pub key_scope: KeyScope,
    retries: Option<u16>,
    timeout: Option<Micros>,
    backoff: Option<Micros>,
    pub retention: Micros,
    pub events: Vec<Incident>,
    pub actions: u32,
    pub seed: u64,
    pub rate: f64,
    latency: Option<Micros>,
    pub sigma: f64,
    pub answer_time: Micros,
    pub request_loss: f64,
    reply_loss: Option<f64>,
    pub reissue_share: f64,
    pub model_step: Micros,
    crash_share: Option<f64>,
    /// `None` is no limit.
    pub workers: Option<u32>,
    pub queue: Option<u32>,
    jitter: Option<Jitter>,
    /// `Some(None)` takes away the budget that a strategy file has.
    retry_budget: Option<Option<f64>>,
    /// The failures in a row that open it, if there is one.
    pub shared_breaker: Option<u32>,
    pub breaker_pause: Micros,
    /// It is no knob either. A caller that shares its memory among runs gives each this many bytes.
    pub max_bytes: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            server: Server::default(),
            key_scope: KeyScope::PerCall,
            retries: None,
            timeout: None,
            backoff: None,
            retention: HOUR,
            events: Vec::new(),
            actions: 4_000,
            seed: DEFAULT_SEED,
            rate: 50.0,
            latency: None,
            sigma: 0.6,
            answer_time: 10 * MILLISECOND,
            request_loss: 0.01,
            reply_loss: None,
            reissue_share: 0.6,
            model_step: 1_500 * MILLISECOND,
            crash_share: None,
            workers: None,
            queue: None,
            jitter: None,
            retry_budget: None,
            shared_breaker: None,
            breaker_pause: 5 * SECOND,
            max_bytes: None,
        }
    }
}

impl Settings {
    pub const MAX_ACTIONS: u64 = 100_000_000;

    pub fn set(&mut self, knob: Knob, text: &str) -> Result<()> {
        let name = format!("`{knob}`");
        let whole = |range| word::whole(&name, text, range);
        let span = |range| span(&name, text, range);
        let share = || share(&name, text);
        let is_unset = [NO_LIMIT, OFF, "none"].iter().any(|unset| word::same(text, unset));
        let limit = |least| {
            if is_unset { Ok(None) } else { whole(least..=Self::MAX_ACTIONS).map(|it| Some(it as u32)) }
        };
        match knob {
            Knob::KeyScope => self.key_scope = KeyScope::parse(text)?,
            Knob::Retries => self.retries = Some(whole(0..=u64::from(Policy::MAX_ATTEMPTS - 1))? as u16),
            Knob::Timeout => self.timeout = Some(span(50 * MILLISECOND..=duration::LONGEST)?),
            Knob::Backoff => self.backoff = Some(span(0..=duration::LONGEST)?),
            Knob::Retention => self.retention = span(MILLISECOND..=duration::LONGEST)?,
            Knob::Event => self.events = events(text)?,
            Knob::Actions => self.actions = whole(1..=Self::MAX_ACTIONS)? as u32,
            Knob::Seed if word::same(text, "random") => {
                self.seed = crate::core::model::random::unpredictable() % 1_000_000_000
            }
            Knob::Seed => self.seed = whole(0..=u64::MAX)?,
            Knob::Rate => self.rate = number(&name, text, 0.01..=1e6)?,
            Knob::Latency => self.latency = Some(span(MILLISECOND..=HOUR)?),
            Knob::Sigma => self.sigma = number(&name, text, 0.0..=3.0)?,
            Knob::AnswerTime => self.answer_time = span(0..=MINUTE)?,
            Knob::RequestLoss => self.request_loss = share()?,
            Knob::ReplyLoss => self.reply_loss = Some(share()?),
            Knob::ReissueShare => self.reissue_share = share()?,
            Knob::ModelStep => self.model_step = span(0..=HOUR)?,
            Knob::CrashShare => self.crash_share = Some(share()?),
            Knob::Workers => self.workers = limit(1)?,
            Knob::Queue => self.queue = limit(0)?,
            Knob::Jitter => self.jitter = Some(Jitter::parse(text)?),
            Knob::RetryBudget => self.retry_budget = Some(if is_unset { None } else { Some(share()?) }),
            Knob::SharedBreaker => self.shared_breaker = limit(1)?,
            Knob::BreakerPause => self.breaker_pause = span(MILLISECOND..=duration::LONGEST)?,
        }
        Ok(())
    }

    /// A knob's value, as [`Self::set`] reads it.
    pub fn show(&self, knob: Knob) -> String {
        let usual = Policy::new(self.key_scope);
        match knob {
            Knob::KeyScope => self.key_scope.to_string(),
            Knob::Retries => self.retries().to_string(),
            Knob::Timeout => duration::show(self.timeout.unwrap_or(usual.timeout)),
            Knob::Backoff => duration::show(self.backoff.unwrap_or(usual.backoff.base)),
            Knob::Retention => duration::show(self.retention),
            Knob::Event if self.events.is_empty() => "none".to_owned(),
            Knob::Event => self.events.iter().map(|event| event.name()).collect::<Vec<_>>().join("+"),
            Knob::Actions => self.actions.to_string(),
            Knob::Seed => self.seed.to_string(),
            Knob::Rate => self.rate.to_string(),
            Knob::Latency => duration::show(self.latency()),
            Knob::Sigma => self.sigma.to_string(),
            Knob::AnswerTime => duration::show(self.answer_time),
            Knob::RequestLoss => self.request_loss.to_string(),
            Knob::ReplyLoss => self.reply_loss().to_string(),
            Knob::ReissueShare => self.reissue_share.to_string(),
            Knob::ModelStep => duration::show(self.model_step),
            Knob::CrashShare => self.crash_share().to_string(),
            Knob::Workers => self.workers.map_or(NO_LIMIT.to_owned(), |count| count.to_string()),
            Knob::Queue => self.queue.map_or(NO_LIMIT.to_owned(), |count| count.to_string()),
            Knob::Jitter => self.jitter.unwrap_or(usual.backoff.jitter).to_string(),
            Knob::RetryBudget => {
                self.retry_budget.flatten().map_or(OFF.to_owned(), |share| share.to_string())
            }
            Knob::SharedBreaker => self.shared_breaker.map_or(OFF.to_owned(), |count| count.to_string()),
            Knob::BreakerPause => duration::show(self.breaker_pause),
        }
    }

    /// Those of the strategy that the key scope picks.
    pub(super) fn retries(&self) -> u16 {
        self.retries.unwrap_or(Policy::new(self.key_scope).attempts - 1)
    }

    pub fn stalls(&self) -> bool {
        self.events.contains(&Incident::Stall)
    }

    /// The actions that come on top of `actions`.
    pub fn burst_size(&self) -> u32 {
        if self.events.contains(&Incident::Burst) { BURST_SIZE } else { 0 }
    }

    /// Whether the run is about load, and so is recorded over time.
    pub fn has_load(&self) -> bool {
        self.workers.is_some() || self.stalls() || self.burst_size() > 0
    }

    pub(super) fn capacity(&self) -> Capacity {
        Capacity { workers: self.workers, queue: self.queue, stall: self.stalls().then_some(STALL) }
    }

    /// The median time of a write.
    pub fn latency(&self) -> Micros {
        let usual_millis = if self.events.contains(&Incident::SlowDownstream) { 1_200 } else { 300 };
        self.latency.unwrap_or(usual_millis * MILLISECOND)
    }

    pub fn reply_loss(&self) -> f64 {
        self.reply_loss.unwrap_or(if self.events.contains(&Incident::LossyNetwork) { 0.12 } else { 0.02 })
    }

    pub fn crash_share(&self) -> f64 {
        self.crash_share.unwrap_or(if self.events.contains(&Incident::Crashes) { 0.08 } else { 0.0 })
    }

    /// The strategy with the knobs applied that were turned.
    pub(super) fn tune(&self, mut strategy: Strategy) -> Strategy {
        strategy.retry_budget = self.retry_budget.unwrap_or(strategy.retry_budget);
        match &mut strategy.algorithm {
            Algorithm::Retry(policy) => {
                policy.attempts = self.retries.map_or(policy.attempts, |retries| retries + 1);
                policy.timeout = self.timeout.unwrap_or(policy.timeout);
                policy.backoff.base = self.backoff.unwrap_or(policy.backoff.base);
                policy.backoff.jitter = self.jitter.unwrap_or(policy.backoff.jitter);
                policy.retention = self.retention;
            }
            Algorithm::Agentic(agentic) => {
                agentic.backoff.jitter = self.jitter.unwrap_or(agentic.backoff.jitter);
                let recovery = &mut agentic.action.recovery;
                recovery.timeout = self.timeout.unwrap_or(recovery.timeout);
                recovery.retention = self.retention;
            }
        }
        strategy
    }
}

/// How long after its end a crashed run replays its last call.
pub(super) const REPLAY_DELAY: RangeInclusive<Micros> = 120 * SECOND..=20 * MINUTE;

fn events(text: &str) -> Result<Vec<Incident>> {
    // `all` leaves out the two events that are about load, so that its figures stay as they were released.
    const ALL: &[Incident] = &[Incident::SlowDownstream, Incident::LossyNetwork, Incident::Crashes];
    let choices = || {
        Incident::ALL
            .iter()
            .map(|event| (event.name(), std::slice::from_ref(event)))
            .chain([("all", ALL), ("none", &[][..])])
    };
    let mut events = Vec::new();
    for name in text.split(['+', ',']) {
        events.extend(word::pick(Incident::WHAT, name, choices())?);
    }
    events.sort();
    events.dedup();
    Ok(events)
}

fn span(name: &str, text: &str, range: RangeInclusive<Micros>) -> Result<Micros> {
    let valid =
        format!("{name} must be from {} to {}", duration::show(*range.start()), duration::show(*range.end()));
    let span = duration::parse(text)
        .map_err(|error| Error { message: format!("{valid}, and {}", error.message), ..error })?;
    if range.contains(&span) { Ok(span) } else { Err(Error::new(format!("{valid}, not `{text}`"))) }
}
