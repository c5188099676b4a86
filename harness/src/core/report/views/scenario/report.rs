//! The report of `scenario`: the story of one scenario, or a matrix of several.

use std::collections::BTreeSet;

use super::server_grid::{self, LEGEND};
use crate::core::input::word;
use crate::core::model::harm::Harm;
use crate::core::report::document::{Block, Case, Cell, Document, Problem, Tone};
use crate::core::report::views::phrase::{command, count};
use crate::core::report::views::run::{
    add_outwaited, add_server, add_steps, delay_notes, miss_text, overruled, scenario_anchor, summary,
    tally_cells, tally_header,
};
use crate::core::study::scenario::{COMMAND, Comparison, EVERY_STRATEGY, Origin, Row, Scenario, rule};

pub struct ScenarioReport<'a> {
    pub comparisons: &'a [Comparison],
    /// Tell each scenario in full, even when there are several.
    pub with_traces: bool,
    /// In front of a class the table would give the ending away.
    pub table_last: bool,
    /// The flags that a command needs to repeat one of these runs.
    pub flags: Vec<String>,
}

impl ScenarioReport<'_> {
    fn rows(&self) -> impl Iterator<Item = &Row> {
        self.comparisons.iter().flat_map(|comparison| &comparison.rows)
    }

    pub(super) fn add_results(&self, document: &mut Document) {
        if let [only] = self.comparisons {
            self.add_story(document, only);
        } else if !self.with_traces {
            self.add_matrix(document, " Add --trace for the steps.");
        } else {
            if !self.table_last {
                self.add_matrix(document, "");
            }
            for comparison in self.comparisons {
                self.add_story(document, comparison);
            }
            if self.table_last {
                self.add_matrix(document, "");
            } else {
                document.repeat_table_here();
            }
        }
    }

    fn add_story(&self, document: &mut Document, comparison: &Comparison) {
        add_opening(document, &comparison.scenario);
        if !self.table_last {
            add_table(document, comparison);
        }
        if comparison.has_several_servers() {
            server_grid::add_runs(document, comparison, self.with_traces);
        } else {
            for row in &comparison.rows {
                document.heading(&row.strategy.label, &row.strategy.summary);
                add_steps(document, &row.run);
            }
        }
        if self.table_last {
            add_table(document, comparison);
        } else {
            document.repeat_table_here();
        }
        add_idle_faults(document, comparison);
        add_lesson(document, comparison);
    }

    /// Scenarios with one server share a table. Each of the others gets a grid of its own.
    pub(super) fn add_matrix(&self, document: &mut Document, hint: &str) {
        document.title(count(self.comparisons.len() as u64, "scenario"));
        document.paragraph(format!("{LEGEND}{hint}"));
        let (grids, plain): (Vec<&Comparison>, Vec<&Comparison>) =
            self.comparisons.iter().partition(|comparison| comparison.has_several_servers());
        if !plain.is_empty() {
            add_scenario_table(document, &plain);
        }
        for comparison in grids {
            document.heading(&comparison.scenario.name, &comparison.scenario.title);
            server_grid::add_grid(document, comparison);
        }
        // A story that follows says so itself.
        if !self.with_traces {
            add_outwaited(document, self.comparisons);
        }
    }

    pub(super) fn add_expectations(&self, document: &mut Document) {
        for comparison in self.comparisons {
            add_unused_expectations(document, comparison);
        }
        let checked = self.rows().filter(|row| row.misses.is_some()).count() as u64;
        let missed = self.rows().filter(|row| row.missed()).count();
        let is_demo = matches!(self.comparisons, [only] if only.scenario.origin == Origin::BuiltIn);
        if missed > 0 {
            document.paragraph(format!("{missed} of {} did not hold.", count(checked, "expectation")));
        } else if checked > 0 && !is_demo {
            document.paragraph(format!("{} checked, and none failed.", count(checked, "expectation")));
        }
        self.add_failures(document);

        let ruled_out = self.comparisons.first().map_or(&[][..], |first| &first.scenario.fail_on);
        if !ruled_out.is_empty() && !self.rows().any(Row::failed) {
            let harms = word::list(ruled_out.iter().map(|harm| harm.name()), "or");
            let runs = count(self.rows().count() as u64, "run");
            document.labelled("Passed", Tone::Good, format!("no {harms} in {runs}."));
        }
    }

    pub(super) fn add_failures(&self, document: &mut Document) {
        for Comparison { scenario, rows } in self.comparisons {
            for row in rows {
                self.add_failure(document, scenario, row);
            }
        }
    }

    pub(super) fn add_failure(&self, document: &mut Document, scenario: &Scenario, row: &Row) {
        if row.failed() {
            let text = format!("{}, {}: {}", scenario.name, row.name(), failure(row));
            document.labelled("Failed", Tone::Bad, text);
            document.push(self.reproduce(&[(scenario, row)]));
        }
    }

    /// The command that makes these runs again. They all have the same strategy.
    pub(super) fn reproduce(&self, runs: &[(&Scenario, &Row)]) -> Block {
        let (first_scenario, first_row) = runs[0];
        // `--server` would turn `[expect]` off, and a scenario that has one brings its own servers.
        let needs_server =
            |scenario: &Scenario| !scenario.servers.is_empty() && scenario.expectations.is_empty();
        // A scenario that is spelled out as `--fault` flags cannot share a command with another.
        let can_share = runs.iter().all(|(scenario, _)| {
            scenario.origin != Origin::Rules && needs_server(scenario) == needs_server(first_scenario)
        });
        let runs = if can_share { runs } else { &runs[..1] };

        let mut arguments: Vec<String> = runs.iter().flat_map(|(scenario, _)| scenario.arguments()).collect();
        arguments.extend(["--strategy".to_owned(), first_row.strategy.argument()]);
        if needs_server(first_scenario) {
            let servers: BTreeSet<String> = runs.iter().map(|(_, row)| row.server.argument()).collect();
            arguments.extend(servers.into_iter().flat_map(|server| ["--server".to_owned(), server]));
        }
        arguments.extend(self.flags.iter().cloned());
        Block::Command("Reproduce", command("scenario", arguments))
    }

    pub(super) fn case(&self, scenario: &Scenario, row: &Row) -> Case {
        let mut details = Document::default();
        details.heading(row.server.qualify(&row.strategy.label), summary(&row.run.tally));
        add_steps(&mut details, &row.run);
        self.add_failure(&mut details, scenario, row);
        let problem = if row.failed() { Some((Problem::Failure, failure(row))) } else { None };
        Case { name: row.name(), problem, details }
    }
}

pub(super) fn add_opening(document: &mut Document, scenario: &Scenario) {
    document.title(&scenario.title);
    if let Some(story) = &scenario.story {
        document.paragraph(story);
    }
    if let [server] = &scenario.servers[..] {
        add_server(document, server);
    }
}

pub(super) fn add_table(document: &mut Document, comparison: &Comparison) {
    if comparison.has_several_servers() {
        document.paragraph(LEGEND);
        return server_grid::add_grid(document, comparison);
    }
    let rows = comparison.rows.iter().map(|row| tally_cells(&row.strategy.label, &row.run.tally));
    document.table(tally_header("Strategy"), rows);
}

/// Adds a row for each of these scenarios, which have one server each.
fn add_scenario_table(document: &mut Document, comparisons: &[&Comparison]) {
    let mut labels: Vec<&str> = Vec::new();
    for row in comparisons.iter().flat_map(|comparison| &comparison.rows) {
        if !labels.contains(&&*row.strategy.label) {
            labels.push(&row.strategy.label);
        }
    }
    let servers = &comparisons[0].scenario.servers;
    let is_shared = comparisons.iter().all(|comparison| comparison.scenario.servers == *servers);
    if is_shared && let [server] = &servers[..] {
        add_server(document, server);
    }
    let mut lines = Vec::new();
    for Comparison { scenario, rows } in comparisons {
        let name = match &scenario.servers[..] {
            [server] if !is_shared => server.qualify(&scenario.name),
            _ => scenario.name.clone(),
        };
        let mut cells = vec![Cell::text(name).link(scenario_anchor(scenario))];
        for label in &labels {
            cells.push(match rows.iter().find(|row| row.strategy.label == *label) {
                Some(row) => server_grid::result_cell(scenario, row),
                None => Cell::text("not run"),
            });
        }
        lines.push(cells);
    }
    document.table(["Scenario"].iter().chain(&labels), lines);
}

/// Adds a note for each fault that played no part in some run, or another part than its story says.
pub(super) fn add_idle_faults(document: &mut Document, Comparison { scenario, rows }: &Comparison) {
    for (index, rule) in scenario.rules.iter().enumerate() {
        if let Some(note) = rows.iter().find_map(|row| overruled(&scenario.rules, index, &row.run))
            && rows.iter().all(|row| !row.run.script.has_fired(index))
        {
            document.note(note);
            continue;
        }
        let mut spared: Vec<_> = scenario.strategies.iter().collect();
        spared.retain(|it| !rows.iter().any(|row| row.strategy.is(it) && row.run.script.has_fired(index)));
        let who = match spared.len() {
            0 => continue,
            2.. if spared.len() == scenario.strategies.len() => "no strategy".to_owned(),
            _ => word::list(spared.iter().map(|strategy| &strategy.name), "and") + " never",
        };
        document.note(format!("{who} met the fault {}.", rule::show(rule)));
    }
    for note in rows.iter().flat_map(|row| delay_notes(scenario, row)).collect::<BTreeSet<_>>() {
        document.note(note);
    }
}

/// Adds the lesson, after a note on the servers that it speaks of and that did not run.
pub(super) fn add_lesson(document: &mut Document, Comparison { scenario, .. }: &Comparison) {
    if !scenario.lesson_servers.is_empty() {
        document.note("the lesson speaks of other servers too. Add --server all to see them.");
    }
    if let Some(lesson) = scenario.lesson_text() {
        document.closing("Lesson", lesson);
    }
}

fn add_unused_expectations(document: &mut Document, Comparison { scenario, rows }: &Comparison) {
    // A built-in scenario expects something of every strategy, and usually three of them run.
    if scenario.origin == Origin::BuiltIn {
        return;
    }
    let is_partial = |row: &&Row| {
        row.misses.is_none()
            && scenario.expectations.iter().any(|it| it.applies_to(&row.strategy.declared_name))
    };
    if let (Some(first), Some(_)) = (scenario.servers.first(), rows.iter().find(is_partial)) {
        document.note(format!(
            "in {}, a strategy's own [expect] was checked only on {}. Add every_server = true to it, or write [expect.\"*\"].",
            scenario.name, first.name
        ));
    }
    let mut idle = Vec::new();
    for expect in &scenario.expectations {
        let has_run = rows.iter().any(|row| expect.applies_to(&row.strategy.declared_name));
        if expect.strategy == COMMAND && !has_run {
            document
                .note(format!("{} has [expect.{COMMAND}], which only check-client checks.", scenario.name));
        } else if expect.strategy != EVERY_STRATEGY && !has_run {
            idle.push(&expect.strategy);
        }
    }
    if !idle.is_empty() {
        let (name, idle) = (&scenario.name, word::list(idle, "and"));
        document.note(format!(
            "{name} has [expect] for {idle}, which did not run, because --strategy leaves it out."
        ));
    }
}

/// Why a row failed, in one line.
pub(super) fn failure(row: &Row) -> String {
    let mut reasons = Vec::new();
    if row.missed() {
        reasons.push(miss_text(row.misses.as_deref().unwrap_or_default()));
    }
    for harm in row.harms.iter().flatten() {
        reasons.push(match harm {
            Harm::Verdict(verdict) => format!("the verdict is {verdict}"),
            Harm::Undone => "the action was left undone".to_owned(),
        });
    }
    reasons.join("; ")
}
