//! What several reports say about one run: its table row, its trace, its card and its JSON.

use retrylab_mock_service::MILLISECOND;
use serde::Serialize;
use serde_json::json;

use super::narrate::narrate;
use super::phrase::{count, outcome_label, verdict_tone};
use crate::input::Word;
use crate::model::outcome::{Outcome, Tally};
use crate::model::trace::Run;
use crate::report::document::{Actor, Block, Card, Cell, Document};
use crate::study::scenario::Miss;

/// The header over [`tally_cells`].
pub(super) fn tally_header(first: &str) -> [&str; 6] {
    [first, "Tickets written", "Calls", "Duplicates", "Outcome", "Verdict"]
}

pub(super) fn tally_cells(name: &str, tally: &Tally) -> Vec<Cell> {
    vec![
        Cell::text(name),
        Cell::number(tally.tickets),
        Cell::number(tally.calls),
        Cell::number(tally.duplicates()),
        Cell::text(outcome_label(tally.outcome)),
        Cell::text(tally.verdict()).tone(verdict_tone(tally.verdict())),
    ]
}

pub(super) fn summary(tally: &Tally) -> String {
    let (tickets, calls) = (count(tally.tickets, "ticket"), count(tally.calls, "call"));
    format!("{tickets}, {calls}, {}: {}", tally.outcome, tally.verdict())
}

pub(super) fn miss_text(misses: &[Miss]) -> String {
    let describe = |miss: &Miss| format!("expected {} = {}, got {}", miss.field, miss.expected, miss.actual);
    misses.iter().map(describe).collect::<Vec<_>>().join("; ")
}

/// Adds the trace of a run, and its receipt.
pub(super) fn add_steps(document: &mut Document, run: &Run) {
    document.push(Block::Trace(narrate(&run.trace)));
    if let Some(receipt) = &run.receipt {
        document.push(Block::Receipt(Box::new(receipt.clone())));
    }
}

pub(super) fn card(title: &str, about: &str, run: &Run) -> Card {
    Card {
        title: title.to_owned(),
        about: about.to_owned(),
        tally: run.tally,
        claim: outcome_label(run.tally.outcome),
        verdict: run.tally.verdict().name(),
        tone: verdict_tone(run.tally.verdict()),
        lines: narrate(&run.trace),
        receipt: run.receipt.as_ref().map(|receipt| json!(receipt)),
        notes: Document::default(),
    }
}

#[derive(Serialize)]
pub(super) struct RunJson<'a> {
    strategy: &'a str,
    tickets: u64,
    calls: u64,
    duplicates: u64,
    outcome: Outcome,
    pub verdict: &'static str,
    faults_fired: u64,
    trace: Vec<StepJson>,
}

#[derive(Serialize)]
struct StepJson {
    at_ms: u64,
    actor: Actor,
    kind: &'static str,
    text: String,
}

impl<'a> RunJson<'a> {
    pub fn new(strategy: &'a str, run: &Run) -> Self {
        let mut trace = Vec::new();
        for line in narrate(&run.trace) {
            trace.push(StepJson {
                at_ms: line.at / MILLISECOND,
                actor: line.actor,
                kind: line.kind,
                text: line.text,
            });
        }
        Self {
            strategy,
            tickets: run.tally.tickets,
            calls: run.tally.calls,
            duplicates: run.tally.duplicates(),
            outcome: run.tally.outcome,
            verdict: run.tally.verdict().name(),
            faults_fired: run.script.fired(),
            trace,
        }
    }
}
