//! The report of `lab`.

use retrylab_mock_service::{MILLISECOND, Micros};
use serde_json::{Map, Value, json};

use super::phrase::{capitalised, count, grouped};
use crate::input::{Word, duration};
use crate::report::document::{Cell, Document};
use crate::report::{JSON_FORMAT, Report};
use crate::strategy::Algorithm;
use crate::study::lab::{DuplicateSource, Figure, Figures, Knob, LabRun, Settings};

pub(super) const CAVEAT: &str =
    "These are estimates from a synthetic model, not measurements of a real system.";
const BAR_WIDTH: f64 = 40.0;

pub struct LabReport {
    pub runs: Vec<LabRun>,
    pub swept: Vec<Knob>,
    /// The user named strategies, and not a key scope.
    pub by_strategy: bool,
}

pub fn figure_label(figure: Figure) -> &'static str {
    match figure {
        Figure::Duplicates => "Duplicates per 1,000",
        Figure::NeverExecuted => "Never executed",
        Figure::P95 => "p95 to an answer",
        Figure::Attempts => "Attempts per action",
        Figure::Unknown => "Share unknown",
        Figure::Keys => "Keys held",
    }
}

pub fn figure_text(figure: Figure, value: f64) -> String {
    // A rare thing must not be rounded to nothing.
    let decimals = |value: f64, usual: usize| {
        let needed =
            (usual..7).find(|places| value * 10_f64.powi(*places as i32) >= 1.0).filter(|_| value > 0.0);
        format!("{value:.*}", needed.unwrap_or(usual))
    };
    match figure {
        Figure::Duplicates => decimals(value, 1),
        Figure::NeverExecuted | Figure::Keys => grouped(value.round() as u64),
        Figure::P95 => format!("{} ms", grouped(value as u64)),
        Figure::Attempts => format!("{value:.3}"),
        Figure::Unknown => decimals(100.0 * value, 2) + "%",
    }
}

pub(super) fn describe(settings: &Settings, knobs: impl IntoIterator<Item = Knob>) -> String {
    knobs.into_iter().map(|knob| format!("{knob} {}", settings.show(knob))).collect::<Vec<_>>().join(", ")
}

impl LabReport {
    fn label(&self, run: &LabRun) -> String {
        let name =
            if self.by_strategy { run.strategy.name.clone() } else { run.settings.show(Knob::KeyScope) };
        let name = (self.by_strategy || self.swept.is_empty()).then_some(name);
        // The spaces let a list of events wrap.
        self.swept
            .iter()
            .map(|knob| run.settings.show(*knob).replace('+', " + "))
            .chain(name)
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn table<T: Copy>(
        &self,
        document: &mut Document,
        columns: &[(T, &str)],
        cell: impl Fn(&Figures, T) -> String,
    ) {
        let who =
            if self.by_strategy { Some("strategy") } else { self.swept.is_empty().then_some("key scope") };
        let corner = self.swept.iter().map(|knob| knob.name()).chain(who).collect::<Vec<_>>().join(", ");
        let corner = capitalised(&corner);
        let rows = self.runs.iter().map(|run| {
            let cells = columns.iter().map(|(column, _)| Cell::number(cell(&run.figures, *column)));
            [Cell::text(self.label(run))].into_iter().chain(cells).collect()
        });
        document.table([&*corner].into_iter().chain(columns.iter().map(|(_, name)| *name)), rows);
    }

    fn details(&self, document: &mut Document) {
        let rates = [Figure::Duplicates, Figure::NeverExecuted, Figure::Attempts, Figure::Unknown];
        document.heading("95% intervals", "how far another seed may move the rates");
        self.table(document, &rates.map(|figure| (figure, figure_label(figure))), |figures, figure| {
            figures.interval(figure).unwrap_or_default().map(|bound| figure_text(figure, bound)).join("-")
        });
        document.heading("Where the duplicates came from", "");
        let causes = [
            (DuplicateSource::Retry, "Retry"),
            (DuplicateSource::Reissue, "Re-issue"),
            (DuplicateSource::Replay, "Replay"),
            (DuplicateSource::ExpiredKey, "Expired key"),
        ];
        self.table(document, &causes, |figures, cause| grouped(figures.duplicates_from(cause)));
        for run in &self.runs {
            document.heading("Time to an answer", self.label(run));
            let rows = run.figures.bins.iter().map(|bin| {
                let share = bin.actions as f64 / run.figures.actions as f64;
                let bar = "█".repeat((share * BAR_WIDTH).round() as usize);
                let bar = if bar.is_empty() && bin.actions > 0 { "▏".to_owned() } else { bar };
                vec![
                    Cell::text(duration::show(bin.to_ms * MILLISECOND)),
                    Cell::number(grouped(bin.actions)),
                    Cell::text(bar),
                ]
            });
            document.table(["Under", "Actions", ""], rows);
        }
    }
}

impl Report for LabReport {
    fn document(&self) -> Document {
        let mut document = Document::default();
        let Some(LabRun { settings, .. }) = self.runs.first() else { return document };
        let has_file = self.runs.iter().any(|run| run.strategy.file.is_some());
        let usual = Settings::default();
        let shown = Knob::ALL.iter().copied().filter(|knob| match knob {
            _ if self.swept.contains(knob) => false,
            // A swept event moves some of the model's numbers.
            _ if self.runs.iter().any(|run| run.settings.show(*knob) != settings.show(*knob)) => false,
            Knob::Retries | Knob::Backoff if self.runs.iter().all(|run| run.strategy.action().is_some()) => {
                false
            }
            Knob::Actions => false,
            Knob::KeyScope => !self.by_strategy,
            // A strategy file has values of its own for these.
            Knob::Retries | Knob::Timeout | Knob::Backoff if !has_file => true,
            Knob::Retention | Knob::Event | Knob::Seed => true,
            _ => settings.show(*knob) != usual.show(*knob),
        });
        let actions = if self.swept.contains(&Knob::Actions) {
            "Actions".to_owned()
        } else {
            count(settings.actions.into(), "action")
        };
        document.title(format!("{actions} under random faults"));
        document.paragraph(describe(settings, shown));
        let figures: Vec<_> = Figure::ALL.iter().map(|figure| (*figure, figure_label(*figure))).collect();
        self.table(&mut document, &figures, |figures, figure| figure_text(figure, figures.value(figure)));
        if self.swept.is_empty() {
            self.details(&mut document);
        }
        document.paragraph(format!("{CAVEAT} Keys held is the size that the key store settles at."));
        document
    }

    fn json(&self) -> Value {
        json!({"format": JSON_FORMAT, "note": CAVEAT, "results": self.runs.iter().map(lab_run_json).collect::<Value>()})
    }

    fn records(&self) -> Vec<Map<String, Value>> {
        let record = |run: &LabRun| {
            let mut record = Map::from_iter([("strategy".to_owned(), json!(run.strategy.name))]);
            record.extend(settings_json(run));
            record["events"] = json!(run.settings.show(Knob::Event));
            record.extend(figures_json(&run.figures));
            record.extend(DuplicateSource::ALL.iter().map(|cause| {
                (format!("duplicates_from_{cause}"), json!(run.figures.duplicates_from(*cause)))
            }));
            for (figure, [low, high]) in intervals(&run.figures) {
                record
                    .extend([(format!("{figure}_low"), json!(low)), (format!("{figure}_high"), json!(high))]);
            }
            record
        };
        self.runs.iter().map(record).collect()
    }
}

fn intervals(figures: &Figures) -> impl Iterator<Item = (Figure, [f64; 2])> {
    Figure::ALL.iter().filter_map(|figure| Some((*figure, figures.interval(*figure)?)))
}

pub fn lab_run_json(run: &LabRun) -> Value {
    let figures = &run.figures;
    let mut result = json!({"strategy": run.strategy.name, "settings": settings_json(run)});
    figures_json(figures).for_each(|(name, value)| result[name] = value);
    result["tickets_written"] = json!(figures.tickets_written);
    result["duplicates_by_cause"] =
        DuplicateSource::ALL.iter().map(|cause| (cause.name(), figures.duplicates_from(*cause))).collect();
    result["intervals_95"] =
        intervals(figures).map(|(figure, bounds)| (figure.name(), json!(bounds))).collect();
    result["histogram"] = json!(figures.bins);
    result
}

fn figures_json(figures: &Figures) -> impl Iterator<Item = (String, Value)> {
    let six = Figure::ALL.iter().map(|figure| match (figure, figures.value(*figure)) {
        (Figure::NeverExecuted | Figure::P95 | Figure::Keys, whole) => {
            (figure.to_string(), json!(whole as u64))
        }
        (_, fraction) => (figure.to_string(), json!(fraction)),
    });
    six.chain([("peak_keys".to_owned(), json!(figures.peak_keys))])
}

/// The values in force, with null for a knob that the strategy does not have.
fn settings_json(LabRun { settings, strategy, .. }: &LabRun) -> Map<String, Value> {
    let millis = |span: Micros| {
        if span.is_multiple_of(MILLISECOND) { json!(span / MILLISECOND) } else { json!(span as f64 / 1e3) }
    };
    let (policy, timeout) = match &strategy.algorithm {
        Algorithm::Retry(policy) => (Some(policy), policy.timeout),
        Algorithm::Agentic(agentic) => (None, agentic.action.recovery.timeout),
    };
    let members = [
        ("key_scope", json!(policy.map(|policy| policy.key))),
        ("retries", json!(policy.map(|policy| policy.attempts - 1))),
        ("timeout_ms", millis(timeout)),
        ("backoff_ms", json!(policy.map(|policy| millis(policy.backoff.base)))),
        ("retention_ms", millis(settings.retention)),
        ("events", json!(settings.events)),
        ("actions", json!(settings.actions)),
        ("seed", json!(settings.seed)),
        ("rate", json!(settings.rate)),
        ("latency_ms", millis(settings.latency())),
        ("sigma", json!(settings.sigma)),
        ("answer_time_ms", millis(settings.answer_time)),
        ("request_loss", json!(settings.request_loss)),
        ("reply_loss", json!(settings.reply_loss())),
        ("reissue_share", json!(settings.reissue_share)),
        ("model_step_ms", millis(settings.model_step)),
        ("crash_share", json!(settings.crash_share())),
    ];
    members.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
