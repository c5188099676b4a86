//! The report of `lab`: the six figures of each run, and for a few runs their details.

use serde::Serialize;

use super::charts::{add_histogram, add_timeline, load_verdict};
use super::data::{LabRecord, LabRunJson};
use crate::core::input::Word;
use crate::core::report::Report;
use crate::core::report::document::{Cell, Document};
use crate::core::report::views::phrase::{capitalised, count, grouped};
use crate::core::report::views::run::add_server;
use crate::core::study::lab::{DuplicateSource, Figure, Figures, Knob, LabRun, Load, Settings};

pub(super) const CAVEAT: &str =
    "These are estimates from a synthetic model, not measurements of a real system.";

type LoadCell = fn(&Load) -> String;

pub struct LabReport {
    pub runs: Vec<LabRun>,
    pub swept: Vec<Knob>,
    /// The user named strategies, and not a key scope.
    pub by_strategy: bool,
    /// The charts are wanted even if there are several runs.
    pub has_charts: bool,
}

pub fn figure_label(figure: Figure) -> &'static str {
    match figure {
        Figure::Duplicates => "Duplicates per 1,000",
        Figure::NeverExecuted => "Never executed",
        Figure::P95 => "p95 to an answer",
        Figure::Attempts => "Calls per action",
        Figure::Unknown => "Share unknown",
        Figure::Keys => "Keys held",
    }
}

pub fn figure_text(figure: Figure, value: f64) -> String {
    match figure {
        Figure::Duplicates => decimals(value, 1),
        Figure::NeverExecuted | Figure::Keys => grouped(value.round() as u64),
        Figure::P95 => format!("{} ms", grouped(value as u64)),
        Figure::Attempts => format!("{value:.3}"),
        Figure::Unknown => decimals(100.0 * value, 2) + "%",
    }
}

/// Writes `usual` decimal places, or as many more as keep a rare thing from being rounded to nothing.
fn decimals(value: f64, usual: usize) -> String {
    let digits = (usual..7).find(|digits| value * 10_f64.powi(*digits as i32) >= 1.0).unwrap_or(usual);
    format!("{value:.digits$}")
}

pub(super) fn describe(settings: &Settings, knobs: impl IntoIterator<Item = Knob>) -> String {
    knobs.into_iter().map(|knob| format!("{knob} {}", settings.show(knob))).collect::<Vec<_>>().join(", ")
}

impl LabReport {
    /// What tells this run from the others: its swept values, and its strategy or key scope.
    fn label(&self, run: &LabRun) -> String {
        // The spaces let a list of events wrap.
        let mut parts: Vec<String> =
            self.swept.iter().map(|knob| run.settings.show(*knob).replace('+', " + ")).collect();
        if self.by_strategy {
            parts.push(run.strategy.name.clone());
        } else if self.swept.is_empty() {
            parts.push(run.settings.show(Knob::KeyScope));
        }
        parts.join(", ")
    }

    /// The header over the labels.
    fn label_header(&self) -> String {
        let mut parts: Vec<&str> = self.swept.iter().map(|knob| knob.name()).collect();
        if self.by_strategy {
            parts.push("strategy");
        } else if self.swept.is_empty() {
            parts.push("key scope");
        }
        capitalised(&parts.join(", "))
    }

    /// Whether the line under the title gives this knob, whose value in the first run is in `settings`.
    fn is_in_heading(&self, knob: Knob, settings: &Settings) -> bool {
        // A knob may differ without being swept, because an event moves some of the model's numbers.
        let differs = self.runs.iter().any(|run| run.settings.show(knob) != settings.show(knob));
        if differs || self.swept.contains(&knob) {
            return false;
        }
        let none_retries = self.runs.iter().all(|run| run.strategy.action().is_some());
        let has_file = self.runs.iter().any(|run| run.strategy.file.is_some());
        match knob {
            Knob::Actions => false,
            Knob::KeyScope => !self.by_strategy,
            Knob::Retries | Knob::Backoff if none_retries => false,
            // A strategy file has values of its own for these.
            Knob::Retries | Knob::Timeout | Knob::Backoff if !has_file => true,
            Knob::Retention | Knob::Event | Knob::Seed => true,
            _ => settings.show(knob) != Settings::default().show(knob),
        }
    }

    /// Adds a table with a row for each run.
    fn add_table<T: Copy>(
        &self,
        document: &mut Document,
        columns: &[(T, &str)],
        cell: impl Fn(&Figures, T) -> String,
    ) {
        let corner = self.label_header();
        let rows = self.runs.iter().map(|run| {
            let cells = columns.iter().map(|(column, _)| Cell::number(cell(&run.figures, *column)));
            [Cell::text(self.label(run))].into_iter().chain(cells).collect()
        });
        document.table([&*corner].into_iter().chain(columns.iter().map(|(_, name)| *name)), rows);
    }

    fn add_intervals(&self, document: &mut Document) {
        if self.runs.iter().any(|run| run.figures.is_coupled) {
            return document.paragraph(
                "Actions affect each other here, so there are no intervals. To see how far the figures move, add --sweep seed=1,2,3.",
            );
        }
        let rates = [Figure::Duplicates, Figure::NeverExecuted, Figure::Attempts, Figure::Unknown];
        document.heading("95% intervals", "how far another seed may move the rates");
        self.add_table(document, &rates.map(|figure| (figure, figure_label(figure))), |figures, figure| {
            figures.interval(figure).unwrap_or_default().map(|bound| figure_text(figure, bound)).join("-")
        });
    }

    fn add_causes(&self, document: &mut Document) {
        document.heading("Where the duplicates came from", "");
        let mut causes = vec![
            (DuplicateSource::Retry, "Retry"),
            (DuplicateSource::Reissue, "Re-issue"),
            (DuplicateSource::Replay, "Replay"),
            (DuplicateSource::ExpiredKey, "Expired key"),
        ];
        if self.runs.iter().any(|run| !run.settings.server.is_default()) {
            causes.push((DuplicateSource::Server, "Server"));
        }
        self.add_table(document, &causes, |figures, cause| grouped(figures.duplicates_from(cause)));
    }

    /// Adds a row for each run, if any of them has load.
    fn add_load(&self, document: &mut Document) {
        if self.runs.iter().all(|run| run.figures.load.is_none()) {
            return;
        }
        let loads = || self.runs.iter().filter_map(|run| run.figures.load.as_ref());
        let yes_or_no: LoadCell = |load| if load.ends_well() { "yes" } else { "no" }.to_owned();
        let verdict: (LoadCell, &str) = if loads().all(|load| load.event_end.is_some()) {
            (yes_or_no, "Recovered")
        } else if loads().all(|load| load.event_end.is_none()) {
            (yes_or_no, "Keeps up")
        } else {
            (|load| load_verdict(load).to_lowercase(), "At the end")
        };
        let columns: [(LoadCell, &str); 3] = [
            verdict,
            (|load| grouped(load.demand.most_waiting as u64), "Longest queue"),
            (|load| format!("{} ms", grouped(load.mean_wait_ms().round() as u64)), "Mean wait"),
        ];
        document.heading("Under load", "the queue has to drain, and 9 in 10 of the last actions succeed");
        self.add_table(document, &columns, |figures, cell| {
            figures.load.as_ref().map(cell).unwrap_or_default()
        });
    }
}

impl Report for LabReport {
    fn document(&self) -> Document {
        let mut document = Document::default();
        let Some(LabRun { settings, .. }) = self.runs.first() else { return document };
        let shown = Knob::ALL.iter().copied().filter(|knob| self.is_in_heading(*knob, settings));
        let has_burst = self.runs.iter().all(|run| run.settings.burst_size() > 0);
        let actions = if self.swept.contains(&Knob::Actions) {
            "Actions".to_owned()
        } else {
            count(settings.actions.into(), "action") + if has_burst { " and a burst" } else { "" }
        };
        document.title(format!("{actions} under random faults"));
        document.paragraph(describe(settings, shown));
        add_server(&mut document, &settings.server);
        let figures: Vec<_> = Figure::ALL.iter().map(|figure| (*figure, figure_label(*figure))).collect();
        self.add_table(&mut document, &figures, |figures, figure| figure_text(figure, figures.value(figure)));
        if self.swept.is_empty() {
            self.add_intervals(&mut document);
            self.add_causes(&mut document);
        }
        self.add_load(&mut document);
        if self.has_charts || (self.runs.len() == 1 && self.swept.is_empty()) {
            for run in &self.runs {
                add_histogram(&mut document, &run.figures, &self.label(run));
                add_timeline(&mut document, run, &self.label(run));
            }
        } else if self.runs.iter().any(|run| run.figures.load.is_some()) {
            document.paragraph("Add --charts to see each run over time.");
        }
        if self.runs.iter().all(|run| run.settings.queue.is_some() && !run.settings.has_load()) {
            document.note("Nothing waits without --workers or a stall, so --queue changes nothing.");
        }
        document.repeat_table_here();
        document.paragraph(format!("{CAVEAT} Keys held is the size that the key store settles at."));
        document
    }

    fn json(&self) -> impl Serialize {
        LabJson { note: CAVEAT, results: self.runs.iter().map(LabRunJson::new).collect() }
    }

    fn records(&self) -> Vec<impl Serialize> {
        self.runs.iter().map(LabRecord::new).collect()
    }
}

#[derive(Serialize)]
struct LabJson<'a> {
    note: &'static str,
    results: Vec<LabRunJson<'a>>,
}
