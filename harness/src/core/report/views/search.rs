//! What `explore` and `check-client --explore` both say about a search.

use std::collections::BTreeMap;

use serde::Serialize;

use super::narrate::narrate;
use super::phrase::{capitalised, count, grouped};
use super::run::summary;
use crate::core::input::{Word, word};
use crate::core::model::harm::Harm;
use crate::core::model::outcome::Verdict;
use crate::core::report::document::{Block, Case, Cell, Document, Problem, Tone};
use crate::core::study::explore::{Bounds, Counterexample, Menu, Searched};
use crate::core::study::scenario::{COMMAND, rule};

/// The search of one strategy or command.
pub struct NamedSearch<'a> {
    pub name: &'a str,
    /// `None` for a command, which may have the user's own service behind it.
    pub server: Option<&'a str>,
    pub menu: &'a Menu,
    pub searched: &'a Searched,
}

pub fn faults(number: usize) -> String {
    count(number as u64, "fault")
}

pub(super) fn harm_label(harm: Harm) -> String {
    match harm {
        Harm::Undone => "left undone".to_owned(),
        Harm::Verdict(verdict) => verdict.name().replace('-', " "),
    }
}

fn kinds(menu: &Menu) -> Vec<String> {
    menu.faults.iter().map(rule::show_fault).collect()
}

/// Adds the faults that were tried, and the table of the fewest that do each harm.
pub fn add_overview(document: &mut Document, bounds: Bounds, searches: &[NamedSearch<'_>]) {
    add_kinds(document, searches);
    let mut header = vec!["Strategy".to_owned()];
    header.extend(Harm::HEADLINE.map(|harm| capitalised(&harm_label(harm))));
    header.push("Schedules".to_owned());
    let mut rows = Vec::new();
    for NamedSearch { name, searched, .. } in searches {
        let mut cells = vec![Cell::text(name)];
        cells.extend(Harm::HEADLINE.map(|harm| fewest_faults(searched, harm)));
        cells.push(Cell::number(grouped(searched.found.schedules)));
        rows.push(cells);
    }
    document.table(header, rows);

    let scope = if searches.iter().any(|search| search.searched.complete) {
        format!(
            "\"None in {}\" means that no schedule of up to {} did it, in this model.",
            bounds.faults,
            faults(bounds.faults)
        )
    } else {
        "This is a result about this model.".to_owned()
    };
    document.paragraph(format!(
        "{scope} It is not a proof about production, and the counts are not probabilities."
    ));
}

/// Strategies with different timeouts meet different delays, and then each list says whom it is for.
pub(super) fn add_kinds(document: &mut Document, searches: &[NamedSearch<'_>]) {
    let mut lists: Vec<(String, Vec<&str>)> = Vec::new();
    for search in searches {
        let kinds = kinds(search.menu).join(", ");
        match lists.iter_mut().find(|(known, _)| *known == kinds) {
            Some((_, names)) => names.push(search.name),
            None => lists.push((kinds, vec![search.name])),
        }
    }
    for (kinds, names) in &lists {
        let whose =
            if lists.len() == 1 { String::new() } else { format!(" of {}", word::list(names, "and")) };
        document.paragraph(format!("Each call{whose} meets no fault or one of: {kinds}."));
    }
}

fn fewest_faults(searched: &Searched, harm: Harm) -> Cell {
    match searched.found.shortest(harm) {
        Some(schedule) if harm == Harm::Undone => Cell::number(faults(schedule.len())).tone(Tone::Warning),
        Some(schedule) => Cell::number(faults(schedule.len())).tone(Tone::Bad),
        None if searched.complete => {
            Cell::number(format!("none in {}", searched.complete_to)).tone(Tone::Good)
        }
        None => Cell::number("cut short").tone(Tone::Warning),
    }
}

pub fn add_counterexample(document: &mut Document, name: &str, found: &Counterexample) {
    let name = format!("{name}, {} with {}", harm_label(found.harm), faults(found.rules.len()));
    document.heading(name, summary(&found.run.tally));
    document.push(Block::Trace(narrate(&found.run.trace)));
}

pub fn add_passed(document: &mut Document, fail_on: &[Harm], bounds: Bounds) {
    let harms = word::list(fail_on.iter().map(|harm| harm.name()), "or");
    document.labelled("Passed", Tone::Good, format!("no {harms} within {}.", faults(bounds.faults)));
}

pub fn cut_short(name: &str, searched: &Searched) -> String {
    let (tried, finished) = (count(searched.found.schedules, "schedule"), faults(searched.complete_to));
    format!(
        "{name} reached the limit of {tried}, and is complete only to {finished}. Raise --max-schedules, or lower the bound."
    )
}

/// A test case for each harm. `descriptions` has each counterexample with the words for it.
/// `why_incomplete` is given if the search did not try every schedule.
pub fn harm_cases(
    bounds: Bounds,
    fail_on: &[Harm],
    why_incomplete: Option<String>,
    mut descriptions: Vec<(&Counterexample, Document)>,
) -> Vec<Case> {
    let mut cases = Vec::new();
    for harm in Harm::headline_and(fail_on) {
        let name = format!("no {} within {}", harm.name(), faults(bounds.faults));
        let Some(index) = descriptions.iter().position(|(found, _)| found.harm == harm) else {
            let problem = why_incomplete.clone().map(|why| (Problem::Error, why));
            cases.push(Case { name, problem, details: Document::default() });
            continue;
        };
        let (found, details) = descriptions.remove(index);
        let message = format!("found with {}", faults(found.rules.len()));
        let problem = if fail_on.contains(&harm) {
            (Problem::Failure, message)
        } else {
            (Problem::Skipped, message + ", not in --fail-on")
        };
        cases.push(Case { name, problem: Some(problem), details });
    }
    cases
}

#[derive(Serialize)]
pub struct SearchesJson<Result> {
    max_faults: usize,
    /// The faults of all the searches. Each result lists its own too.
    kinds: Vec<String>,
    results: Vec<Result>,
}

impl<Result> SearchesJson<Result> {
    pub fn new(bounds: Bounds, searches: &[NamedSearch<'_>], results: Vec<Result>) -> Self {
        let mut all_kinds = Vec::new();
        for kind in searches.iter().flat_map(|search| kinds(search.menu)) {
            if !all_kinds.contains(&kind) {
                all_kinds.push(kind);
            }
        }
        Self { max_faults: bounds.faults, kinds: all_kinds, results }
    }
}

#[derive(Serialize)]
pub struct SearchJson<'a> {
    strategy: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<&'a str>,
    kinds: Vec<String>,
    schedules: u64,
    complete: bool,
    complete_to: usize,
    verdicts: BTreeMap<Verdict, u64>,
    counterexamples: Vec<CounterexampleJson>,
    undone: Option<CounterexampleJson>,
}

#[derive(Serialize)]
struct CounterexampleJson {
    verdict: Verdict,
    faults: usize,
    file: Option<String>,
    schedule: Vec<String>,
}

impl<'a> SearchJson<'a> {
    pub fn new<'c>(
        search: &NamedSearch<'a>,
        counterexamples: impl IntoIterator<Item = &'c Counterexample>,
    ) -> Self {
        let Searched { found, complete, complete_to } = search.searched;
        let mut json = Self {
            strategy: search.name,
            server: search.server,
            kinds: kinds(search.menu),
            schedules: found.schedules,
            complete: *complete,
            complete_to: *complete_to,
            verdicts: Verdict::ALL
                .iter()
                // A strategy cannot damage a body.
                .filter(|verdict| **verdict != Verdict::WrongWrite || search.name == COMMAND)
                .map(|&verdict| (verdict, found.count(Harm::Verdict(verdict))))
                .collect(),
            counterexamples: Vec::new(),
            undone: None,
        };
        for found in counterexamples {
            let described = CounterexampleJson {
                verdict: found.run.tally.verdict(),
                faults: found.rules.len(),
                file: found.file.as_ref().map(|file| file.display().to_string()),
                schedule: found.rules.iter().map(rule::show).collect(),
            };
            if found.harm == Harm::Undone {
                json.undone = Some(described);
            } else if Harm::HEADLINE.contains(&found.harm) || found.harm == Harm::Verdict(Verdict::WrongWrite)
            {
                json.counterexamples.push(described);
            }
        }
        json
    }
}
