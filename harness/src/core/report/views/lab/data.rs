//! A run of the lab as data for programs: nested for JSON, and flat for CSV.

use std::collections::BTreeMap;

use retrylab_mock_service::{MILLISECOND, Micros};
use serde::Serialize;

use crate::core::input::Word;
use crate::core::strategy::{Algorithm, Jitter, KeyScope};
use crate::core::study::lab::{Bin, DuplicateSource, Figure, Figures, Incident, Knob, LabRun, Load};

#[derive(Serialize)]
pub(super) struct LabRunJson<'a> {
    strategy: &'a str,
    server: &'a str,
    settings: AllSettingsData<'a>,
    #[serde(flatten)]
    figures: FiguresData,
    tickets_written: u64,
    duplicates_by_cause: BTreeMap<DuplicateSource, u64>,
    intervals_95: BTreeMap<Figure, [f64; 2]>,
    histogram: &'a [Bin],
    #[serde(flatten)]
    load: Option<LoadJson>,
}

#[derive(Serialize)]
struct AllSettingsData<'a> {
    #[serde(flatten)]
    usual: SettingsData<&'a [Incident]>,
    #[serde(flatten)]
    load: LoadSettingsData,
}

#[derive(Serialize)]
struct LoadJson {
    /// Without an event, it says whether the service keeps up.
    recovered: bool,
    queue_drained: bool,
    mean_wait_ms: f64,
    longest_queue: usize,
    timeline: Vec<TimelinePoint>,
}

/// Where the timeline is thinned, `calls` and `succeeded` are means for each second up to the next point.
#[derive(Serialize)]
struct TimelinePoint {
    second: u64,
    calls: Quotient,
    succeeded: Quotient,
    waiting: u64,
}

impl LoadJson {
    fn new(load: &Load) -> Self {
        let points = load.timeline.iter().zip(0..).map(|(stretch, index)| TimelinePoint {
            second: index * load.stride,
            calls: quotient(stretch.calls, load.stride),
            succeeded: quotient(stretch.succeeded, load.stride),
            waiting: stretch.waiting,
        });
        Self {
            recovered: load.ends_well(),
            queue_drained: load.has_drained(),
            mean_wait_ms: load.mean_wait_ms(),
            longest_queue: load.demand.most_waiting,
            timeline: points.collect(),
        }
    }
}

impl<'a> LabRunJson<'a> {
    pub fn new(run: &'a LabRun) -> Self {
        let figures = &run.figures;
        Self {
            strategy: &run.strategy.name,
            server: &run.settings.server.name,
            settings: AllSettingsData {
                usual: SettingsData::new(run, &run.settings.events),
                load: LoadSettingsData::new(run),
            },
            figures: FiguresData::new(figures),
            tickets_written: figures.tickets_written,
            duplicates_by_cause: DuplicateSource::ALL
                .iter()
                .map(|&cause| (cause, figures.duplicates_from(cause)))
                .collect(),
            intervals_95: Figure::ALL
                .iter()
                .filter_map(|&figure| Some((figure, figures.interval(figure)?)))
                .collect(),
            histogram: &figures.bins,
            load: figures.load.as_ref().map(LoadJson::new),
        }
    }
}

#[derive(Serialize)]
pub(super) struct LabRecord<'a> {
    strategy: &'a str,
    #[serde(flatten)]
    settings: SettingsData<String>,
    #[serde(flatten)]
    figures: FiguresData,
    duplicates_from_retry: u64,
    duplicates_from_reissue: u64,
    duplicates_from_replay: u64,
    duplicates_from_expired_key: u64,
    duplicates_per_1000_low: Option<f64>,
    duplicates_per_1000_high: Option<f64>,
    never_executed_low: Option<f64>,
    never_executed_high: Option<f64>,
    attempts_per_action_low: Option<f64>,
    attempts_per_action_high: Option<f64>,
    unknown_share_low: Option<f64>,
    unknown_share_high: Option<f64>,
    // New columns go last, because a spreadsheet may refer to the others by position.
    server: &'a str,
    duplicates_from_server: u64,
    #[serde(flatten)]
    load_settings: LoadSettingsData,
    recovered: Option<bool>,
    mean_wait_ms: Option<f64>,
    longest_queue: Option<usize>,
}

impl<'a> LabRecord<'a> {
    pub fn new(run: &'a LabRun) -> Self {
        let figures = &run.figures;
        let load = figures.load.as_ref();
        let low = |figure| figures.interval(figure).map(|[low, _]| low);
        let high = |figure| figures.interval(figure).map(|[_, high]| high);
        Self {
            strategy: &run.strategy.name,
            settings: SettingsData::new(run, run.settings.show(Knob::Event)),
            figures: FiguresData::new(figures),
            duplicates_from_retry: figures.duplicates_from(DuplicateSource::Retry),
            duplicates_from_reissue: figures.duplicates_from(DuplicateSource::Reissue),
            duplicates_from_replay: figures.duplicates_from(DuplicateSource::Replay),
            duplicates_from_expired_key: figures.duplicates_from(DuplicateSource::ExpiredKey),
            duplicates_per_1000_low: low(Figure::Duplicates),
            duplicates_per_1000_high: high(Figure::Duplicates),
            never_executed_low: low(Figure::NeverExecuted),
            never_executed_high: high(Figure::NeverExecuted),
            attempts_per_action_low: low(Figure::Attempts),
            attempts_per_action_high: high(Figure::Attempts),
            unknown_share_low: low(Figure::Unknown),
            unknown_share_high: high(Figure::Unknown),
            server: &run.settings.server.name,
            duplicates_from_server: figures.duplicates_from(DuplicateSource::Server),
            load_settings: LoadSettingsData::new(run),
            recovered: load.map(Load::ends_well),
            mean_wait_ms: load.map(Load::mean_wait_ms),
            longest_queue: load.map(|load| load.demand.most_waiting),
        }
    }
}

#[derive(Serialize)]
struct FiguresData {
    duplicates_per_1000: f64,
    never_executed: u64,
    p95_ms: u64,
    attempts_per_action: f64,
    unknown_share: f64,
    steady_state_keys: u64,
    peak_keys: u64,
}

impl FiguresData {
    fn new(figures: &Figures) -> Self {
        Self {
            duplicates_per_1000: figures.value(Figure::Duplicates),
            never_executed: figures.value(Figure::NeverExecuted) as u64,
            p95_ms: figures.value(Figure::P95) as u64,
            attempts_per_action: figures.value(Figure::Attempts),
            unknown_share: figures.value(Figure::Unknown),
            steady_state_keys: figures.value(Figure::Keys) as u64,
            peak_keys: figures.peak_keys,
        }
    }
}

/// The values in force, with `None` for a knob that the strategy does not have.
#[derive(Serialize)]
struct SettingsData<Events> {
    key_scope: Option<KeyScope>,
    retries: Option<u16>,
    timeout_ms: Quotient,
    backoff_ms: Option<Quotient>,
    retention_ms: Quotient,
    /// A list in JSON, and one text in CSV.
    events: Events,
    actions: u32,
    seed: u64,
    rate: f64,
    latency_ms: Quotient,
    sigma: f64,
    answer_time_ms: Quotient,
    request_loss: f64,
    reply_loss: f64,
    reissue_share: f64,
    model_step_ms: Quotient,
    crash_share: f64,
}

impl<Events> SettingsData<Events> {
    fn new(LabRun { settings, strategy, .. }: &LabRun, events: Events) -> Self {
        let policy = match &strategy.algorithm {
            Algorithm::Retry(policy) => Some(policy),
            Algorithm::Agentic(_) => None,
        };
        Self {
            key_scope: policy.map(|policy| policy.key),
            retries: policy.map(|policy| policy.attempts - 1),
            timeout_ms: millis(strategy.timeout()),
            backoff_ms: policy.map(|policy| millis(policy.backoff.base)),
            retention_ms: millis(settings.retention),
            events,
            actions: settings.actions,
            seed: settings.seed,
            rate: settings.rate,
            latency_ms: millis(settings.latency()),
            sigma: settings.sigma,
            answer_time_ms: millis(settings.answer_time),
            request_loss: settings.request_loss,
            reply_loss: settings.reply_loss(),
            reissue_share: settings.reissue_share,
            model_step_ms: millis(settings.model_step),
            crash_share: settings.crash_share(),
        }
    }
}

/// `None` is no limit, no budget or no breaker.
#[derive(Serialize)]
struct LoadSettingsData {
    workers: Option<u32>,
    queue: Option<u32>,
    jitter: Jitter,
    retry_budget: Option<f64>,
    shared_breaker: Option<u32>,
    breaker_pause_ms: Option<Quotient>,
}

impl LoadSettingsData {
    fn new(LabRun { settings, strategy, .. }: &LabRun) -> Self {
        Self {
            workers: settings.workers,
            queue: settings.queue,
            jitter: match &strategy.algorithm {
                Algorithm::Retry(policy) => policy.backoff.jitter,
                Algorithm::Agentic(agentic) => agentic.backoff.jitter,
            },
            retry_budget: strategy.retry_budget,
            shared_breaker: settings.shared_breaker,
            breaker_pause_ms: settings.shared_breaker.map(|_| millis(settings.breaker_pause)),
        }
    }
}

/// A number that is written without a decimal point where it is whole.
#[derive(Serialize)]
#[serde(untagged)]
enum Quotient {
    Whole(u64),
    Fraction(f64),
}

fn quotient(dividend: u64, divisor: u64) -> Quotient {
    if dividend.is_multiple_of(divisor) {
        Quotient::Whole(dividend / divisor)
    } else {
        Quotient::Fraction(dividend as f64 / divisor as f64)
    }
}

fn millis(span: Micros) -> Quotient {
    quotient(span, MILLISECOND)
}
