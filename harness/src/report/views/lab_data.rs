//! A run of the lab as data for programs: nested for JSON, and flat for CSV.

use std::collections::BTreeMap;

use retrylab_mock_service::{MILLISECOND, Micros};
use serde::Serialize;

use crate::input::Word;
use crate::strategy::{Algorithm, KeyScope};
use crate::study::lab::{Bin, DuplicateSource, Figure, Figures, Incident, Knob, LabRun};

#[derive(Serialize)]
pub(super) struct LabRunJson<'a> {
    strategy: &'a str,
    server: &'a str,
    settings: SettingsData<&'a [Incident]>,
    #[serde(flatten)]
    figures: FiguresData,
    tickets_written: u64,
    duplicates_by_cause: BTreeMap<DuplicateSource, u64>,
    intervals_95: BTreeMap<Figure, [f64; 2]>,
    histogram: &'a [Bin],
}

impl<'a> LabRunJson<'a> {
    pub fn new(run: &'a LabRun) -> Self {
        let figures = &run.figures;
        Self {
            strategy: &run.strategy.name,
            server: &run.settings.server.name,
            settings: SettingsData::new(run, &run.settings.events),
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
    duplicates_per_1000_low: f64,
    duplicates_per_1000_high: f64,
    never_executed_low: f64,
    never_executed_high: f64,
    attempts_per_action_low: f64,
    attempts_per_action_high: f64,
    unknown_share_low: f64,
    unknown_share_high: f64,
    // New columns go last, because a spreadsheet may refer to the others by their places.
    server: &'a str,
    duplicates_from_server: u64,
}

impl<'a> LabRecord<'a> {
    pub fn new(run: &'a LabRun) -> Self {
        let figures = &run.figures;
        let low = |figure| figures.interval(figure).unwrap_or_default()[0];
        let high = |figure| figures.interval(figure).unwrap_or_default()[1];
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
    timeout_ms: Millis,
    backoff_ms: Option<Millis>,
    retention_ms: Millis,
    /// A list in JSON, and one text in CSV.
    events: Events,
    actions: u32,
    seed: u64,
    rate: f64,
    latency_ms: Millis,
    sigma: f64,
    answer_time_ms: Millis,
    request_loss: f64,
    reply_loss: f64,
    reissue_share: f64,
    model_step_ms: Millis,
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

/// A number of milliseconds, which is written without a decimal point where it is whole.
#[derive(Serialize)]
#[serde(untagged)]
enum Millis {
    Whole(u64),
    Fraction(f64),
}

fn millis(span: Micros) -> Millis {
    if span.is_multiple_of(MILLISECOND) {
        Millis::Whole(span / MILLISECOND)
    } else {
        Millis::Fraction(span as f64 / MILLISECOND as f64)
    }
}
