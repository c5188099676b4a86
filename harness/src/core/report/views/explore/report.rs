//! The report of `explore`: the fewest faults that break each strategy, and those runs step by step.

use serde::Serialize;

use super::grid;
use crate::core::report::Report;
use crate::core::report::document::{Block, Document, Suite, Tone};
use crate::core::report::views::phrase::command;
use crate::core::report::views::run::add_server;
use crate::core::report::views::search::{
    NamedSearch, SearchJson, SearchesJson, add_counterexample, add_kinds, add_overview, add_passed,
    cut_short, faults, harm_cases,
};
use crate::core::study::Conclusion;
use crate::core::study::explore::{Counterexample, Exploration, Explored};
use crate::core::study::scenario::Scenario;

/// With more pairs of a strategy and a server, their traces would bury the grid.
const MOST_PAIRS_TOLD: usize = 9;

impl Report for Explored {
    fn document(&self) -> Document {
        let mut document = Document::default();
        document.title(format!(
            "The fewest faults that break each strategy, out of at most {}",
            self.bounds.faults
        ));
        let has_grid = self.by_server().len() > 1;
        if has_grid {
            add_pairs(&mut document, self);
        } else {
            add_strategies(&mut document, self);
        }
        for why in self.explorations.iter().filter_map(why_incomplete) {
            document.labelled("Incomplete", Tone::Warning, why);
        }
        if has_grid {
            grid::add_unbroken(&mut document, self);
        }
        for (exploration, found) in self.failures() {
            let text =
                format!("{}: {} with {}", exploration.name(), found.harm.name(), faults(found.rules.len()));
            document.labelled("Failed", Tone::Bad, text);
            document.push(reproduce(exploration, found));
        }
        if !self.fail_on.is_empty() && self.conclusion() == Conclusion::Passed {
            add_passed(&mut document, &self.fail_on, self.bounds);
        }
        document
    }

    fn json(&self) -> impl Serialize {
        let searches = named_searches(self);
        let mut results = Vec::new();
        for (search, exploration) in searches.iter().zip(&self.explorations) {
            results.push(SearchJson::new(search, &exploration.counterexamples));
        }
        SearchesJson::new(self.bounds, &searches, results)
    }

    fn suites(&self) -> Vec<Suite> {
        let mut suites = Vec::new();
        for exploration in &self.explorations {
            let mut descriptions = Vec::new();
            for found in &exploration.counterexamples {
                let mut details = Document::default();
                add_story(&mut details, exploration, found);
                descriptions.push((found, details));
            }
            let cases = harm_cases(self.bounds, &self.fail_on, why_incomplete(exploration), descriptions);
            suites.push(Suite::new(exploration.name(), cases));
        }
        suites
    }
}

/// The results on a single server.
fn add_strategies(document: &mut Document, explored: &Explored) {
    if let Some(first) = explored.explorations.first() {
        add_server(document, &first.server);
    }
    add_overview(document, explored.bounds, &named_searches(explored));
    for exploration in &explored.explorations {
        for found in &exploration.counterexamples {
            add_story(document, exploration, found);
        }
    }
    document.repeat_table_here();
}

fn add_pairs(document: &mut Document, explored: &Explored) {
    // Every server meets the same faults, so those of the first say it all.
    add_kinds(document, &named_searches(explored)[..explored.by_server()[0].len()]);
    grid::add_grid(document, explored);
    if explored.explorations.len() > MOST_PAIRS_TOLD {
        return document
            .paragraph("For the steps behind a cell, name its pair with --strategy and --server.");
    }
    for exploration in &explored.explorations {
        if let Some(found) = exploration.worst() {
            add_story(document, exploration, found);
        }
    }
    document.repeat_table_here();
}

fn named_searches(explored: &Explored) -> Vec<NamedSearch<'_>> {
    let mut searches = Vec::new();
    for Exploration { strategy, server, menu, searched, .. } in &explored.explorations {
        searches.push(NamedSearch { name: &strategy.name, server: Some(&server.name), menu, searched });
    }
    searches
}

/// Why the search is not complete.
fn why_incomplete(exploration: &Exploration) -> Option<String> {
    let searched = &exploration.searched;
    if searched.complete { None } else { Some(cut_short(&exploration.name(), searched)) }
}

fn add_story(document: &mut Document, exploration: &Exploration, found: &Counterexample) {
    add_counterexample(document, &exploration.name(), found);
    document.push(reproduce(exploration, found));
}

fn reproduce(exploration: &Exploration, found: &Counterexample) -> Block {
    let arguments = match &found.file {
        Some(file) => vec![file.display().to_string()],
        None => {
            let mut arguments = Scenario::from_rules(found.rules.clone()).arguments();
            arguments.extend(["-s".to_owned(), exploration.strategy.argument()]);
            if !exploration.server.is_default() {
                arguments.extend(["--server".to_owned(), exploration.server.argument()]);
            }
            arguments
        }
    };
    Block::Command("Reproduce", command("scenario", arguments))
}
