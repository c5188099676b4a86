//! The report of `explore`: the fewest faults that break each strategy, and those runs step by step.

use serde::Serialize;

use super::phrase::command;
use super::search::{
    NamedSearch, SearchJson, SearchesJson, add_counterexample, add_overview, add_passed, cut_short, faults,
    harm_cases,
};
use crate::report::Report;
use crate::report::document::{Block, Document, Suite, Tone};
use crate::study::Conclusion;
use crate::study::explore::{Counterexample, Exploration, Explored};
use crate::study::scenario::Scenario;

impl Report for Explored {
    fn document(&self) -> Document {
        let mut document = Document::default();
        document.title(format!(
            "The fewest faults that break each strategy, out of at most {}",
            self.bounds.faults
        ));
        add_overview(&mut document, self.bounds, &named_searches(self));
        for exploration in &self.explorations {
            for found in &exploration.counterexamples {
                add_story(&mut document, exploration, found);
            }
        }
        document.repeat_table_here();
        for why in self.explorations.iter().filter_map(why_incomplete) {
            document.labelled("Incomplete", Tone::Warning, why);
        }
        for (exploration, found) in self.failures() {
            let text = format!(
                "{}: {} with {}",
                exploration.strategy.name,
                found.harm.name(),
                faults(found.rules.len())
            );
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
            suites.push(Suite { name: exploration.strategy.name.clone(), cases });
        }
        suites
    }
}

fn named_searches(explored: &Explored) -> Vec<NamedSearch<'_>> {
    let mut searches = Vec::new();
    for Exploration { strategy, menu, searched, .. } in &explored.explorations {
        searches.push(NamedSearch { name: &strategy.name, menu, searched });
    }
    searches
}

/// Why the search is not complete.
fn why_incomplete(Exploration { strategy, searched, .. }: &Exploration) -> Option<String> {
    if searched.complete { None } else { Some(cut_short(&strategy.name, searched)) }
}

fn add_story(document: &mut Document, exploration: &Exploration, found: &Counterexample) {
    add_counterexample(document, &exploration.strategy.name, found);
    document.push(reproduce(exploration, found));
}

fn reproduce(exploration: &Exploration, found: &Counterexample) -> Block {
    let arguments = match &found.file {
        Some(file) => vec![file.display().to_string()],
        None => {
            let mut arguments = Scenario::from_rules(found.rules.clone()).arguments();
            arguments.extend(["-s".to_owned(), exploration.strategy.argument()]);
            arguments
        }
    };
    Block::Command("Reproduce", command("scenario", arguments))
}
