//! What several reports say about one run: its table row, its trace, its card and its JSON.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use retrylab_mock_service::{MILLISECOND, Rule};
use serde::Serialize;
use serde_json::{Value, json};

use super::narrate::narrate;
use super::phrase::{count, outcome_label, verdict_tone};
use crate::core::input::{Word, duration, word};
use crate::core::model::outcome::{Outcome, Tally, Verdict};
use crate::core::model::profile::Receipt;
use crate::core::model::server::Server;
use crate::core::model::trace::{Run, Step};
use crate::core::report::document::{Actor, Block, Card, Cell, Document, Fact, Line, Unit};
use crate::core::strategy::Strategy;
use crate::core::study::scenario::{Comparison, Miss, Origin, Row, Scenario, rule};

const MAX_DELAY_NOTES: usize = 5;

pub const TICKETS: Unit = Unit {
    one: "ticket written",
    many: "tickets written",
    so_far: "written so far",
    kinds: &["write", "duplicate"],
};

/// The header over [`tally_cells`].
pub fn tally_header(first: &str) -> [&str; 6] {
    [first, "Tickets written", "Calls", "Duplicates", "Outcome", "Verdict"]
}

pub fn tally_cells(name: &str, tally: &Tally) -> Vec<Cell> {
    vec![
        Cell::text(name),
        Cell::number(tally.tickets),
        Cell::number(tally.calls),
        Cell::number(tally.duplicates()),
        Cell::text(outcome_label(tally.outcome)),
        Cell::text(tally.verdict()).tone(verdict_tone(tally.verdict())),
    ]
}

pub fn summary(tally: &Tally) -> String {
    format!("{}: {}", figures(tally), tally.verdict())
}

pub(super) fn figures(tally: &Tally) -> String {
    format!("{}, {}, {}", count(tally.tickets, "ticket"), count(tally.calls, "call"), tally.outcome)
}

/// A cell of a matrix: tickets, calls and verdict.
pub(super) fn brief(tally: &Tally) -> String {
    let is_verified = tally.verdict() == Verdict::Ok && tally.outcome == Outcome::Verified;
    let verified = if is_verified { ", verified" } else { "" };
    format!("{}/{} {}{verified}", tally.tickets, tally.calls, tally.verdict())
}

pub(super) fn brief_cell(tally: &Tally) -> Cell {
    Cell::text(brief(tally)).tone(verdict_tone(tally.verdict()))
}

/// Says which server all the runs of a report had, unless it is the default.
pub(super) fn add_server(document: &mut Document, server: &Server) {
    if !server.is_default() {
        document.paragraph(format!("The server is {}: {}.", server.name, server.summary));
    }
}

/// A note on the rule at `index`, if it never fired because an earlier rule took its call.
pub fn overruled(rules: &[Rule], index: usize, run: &Run) -> Option<String> {
    if run.script.has_fired(index) {
        return None;
    }
    for (_, step) in &run.trace {
        if let Step::Sent { call, .. } = step
            && rules[index].covers(*call)
            && let Some(earlier) = rules[..index].iter().find(|earlier| earlier.covers(*call))
        {
            let (first, second) = (rule::show_fault(&earlier.fault), rule::show(&rules[index]));
            return Some(format!(
                "a call takes one fault, the first that names it. So {call} got {first}, and {second} did not apply. Give it another call."
            ));
        }
    }
    None
}

/// The delays that this run met, and whose length its strategy would have outwaited.
fn short_delays<'a>(scenario: &'a Scenario, row: &Row) -> Vec<&'a Rule> {
    let is_short = |(index, rule): &(usize, &Rule)| {
        row.run.script.has_fired(*index) && rule.fault.is_outwaited_by(row.strategy.timeout())
    };
    scenario.rules.iter().enumerate().filter(is_short).map(|(_, rule)| rule).collect()
}

fn delay_note(rule: &Rule, strategy: &Strategy) -> String {
    let (name, timeout) = (&strategy.name, duration::show(strategy.timeout()));
    let delay = duration::show(rule.fault.for_timeout(strategy.timeout()).delay);
    if rule.fault.outlast_timeout {
        format!("{name} waits {timeout} for a reply, so its delay was {delay}.")
    } else {
        format!(
            "{name} waits {timeout} for a reply, so it outwaited the delay of {delay}, and no timeout was tested. Give that fault outlast_timeout = true."
        )
    }
}

/// What became of each delay that is shorter than the strategy's timeout.
pub(super) fn delay_notes(scenario: &Scenario, row: &Row) -> Vec<String> {
    short_delays(scenario, row).into_iter().map(|rule| delay_note(rule, &row.strategy)).collect()
}

/// The same for only the fixed delays, which tested no timeout.
pub(super) fn outwaited_notes(scenario: &Scenario, row: &Row) -> Vec<String> {
    let fixed = short_delays(scenario, row).into_iter().filter(|rule| !rule.fault.outlast_timeout);
    fixed.map(|rule| delay_note(rule, &row.strategy)).collect()
}

pub(super) fn add_outwaited(document: &mut Document, comparisons: &[Comparison]) {
    let mut notes = BTreeSet::new();
    for Comparison { scenario, rows } in comparisons {
        let own = rows.iter().flat_map(|row| outwaited_notes(scenario, row));
        notes.extend(own.map(|note| format!("in {}, {note}", scenario.name)));
    }
    for note in notes.iter().take(MAX_DELAY_NOTES) {
        document.note(note);
    }
    if notes.len() > MAX_DELAY_NOTES {
        document.note(format!("{} more delays were outwaited.", notes.len() - MAX_DELAY_NOTES));
    }
}

pub fn miss_text(misses: &[Miss]) -> String {
    let describe = |Miss { field, expected, actual }: &Miss| match expected {
        Value::Array(values) => format!("expected {field} = {}, got {actual}", word::list(values, "or")),
        Value::String(bound) if actual.is_number() => format!("expected {field} {bound}, got {actual}"),
        Value::String(bound) if *field == "elapsed" => {
            format!("expected {field} {bound}, got {}", actual.as_str().unwrap_or_default())
        }
        _ => format!("expected {field} = {expected}, got {actual}"),
    };
    misses.iter().map(describe).collect::<Vec<_>>().join("; ")
}

/// Adds the trace of a run, and its receipt.
pub fn add_steps(document: &mut Document, run: &Run) {
    document.push(Block::Trace(narrate(&run.trace)));
    if let Some(receipt) = &run.receipt {
        document.push(Block::Receipt(Box::new(receipt.clone())));
    }
}

/// The anchor of a scenario's section. Two files may have one name, and their paths are private.
pub(super) fn scenario_anchor(scenario: &Scenario) -> String {
    match &scenario.origin {
        Origin::File(path) => {
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(path);
            format!("{}-{:08x}", scenario.name, hash as u32)
        }
        Origin::BuiltIn | Origin::Rules => scenario.name.clone(),
    }
}

/// The anchor of a run's card.
pub(super) fn row_anchor(scenario: &Scenario, row: &Row) -> String {
    format!("{}-{}-{}", scenario_anchor(scenario), row.server.name, row.strategy.name)
}

pub fn card(title: &str, about: &str, run: &Run) -> Card {
    let tally = &run.tally;
    let fact = |name, label, text| Fact { name, label, text, is_verified: false };
    Card {
        anchor: title.to_owned(),
        title: title.to_owned(),
        about: about.to_owned(),
        count: tally.tickets,
        unit: TICKETS,
        facts: vec![
            fact("calls", "Calls", tally.calls.to_string()),
            fact("duplicates", "Duplicates", tally.duplicates().to_string()),
            Fact {
                is_verified: tally.outcome == Outcome::Verified,
                ..fact("outcome", "The client says", outcome_label(tally.outcome).to_owned())
            },
        ],
        verdict: run.tally.verdict().name(),
        tone: verdict_tone(run.tally.verdict()),
        failure: None,
        lines: narrate(&run.trace),
        receipt: run.receipt.as_ref().map(|receipt| json!(receipt)),
        receipt_heading: run.receipt.as_ref().map_or("Receipt", Receipt::heading),
        notes: Document::default(),
    }
}

#[derive(Serialize)]
pub struct RunJson<'a> {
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
pub struct StepJson {
    at_ms: u64,
    actor: Actor,
    kind: &'static str,
    text: String,
}

pub fn steps_json(lines: Vec<Line>) -> Vec<StepJson> {
    let step = |line: Line| StepJson {
        at_ms: line.at / MILLISECOND,
        actor: line.actor,
        kind: line.kind,
        text: line.text,
    };
    lines.into_iter().map(step).collect()
}

impl<'a> RunJson<'a> {
    pub fn new(strategy: &'a str, run: &Run) -> Self {
        Self {
            strategy,
            tickets: run.tally.tickets,
            calls: run.tally.calls,
            duplicates: run.tally.duplicates(),
            outcome: run.tally.outcome,
            verdict: run.tally.verdict().name(),
            faults_fired: run.script.fired(),
            trace: steps_json(narrate(&run.trace)),
        }
    }
}
