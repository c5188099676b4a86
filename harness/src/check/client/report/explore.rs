//! The report of `check-client --explore`: the fewest faults that break a user's command.

use std::collections::BTreeMap;

use serde::Serialize;

use super::advice::MistakeAdvice;
use super::assumes;
use super::clean_run::{CleanCallJson, add_clean_run, clean_calls};
use super::strict;
use super::wording::{REAL_CLIENT, Wording, job_warnings};
use crate::check::client::judge::result::{ClientExplored, Trial};
use crate::core::report::Report;
use crate::core::report::document::{Block, Document, Section, Suite, Tone};
use crate::core::report::views::run::card;
use crate::core::report::views::search::{
    NamedSearch, SearchJson, SearchesJson, add_counterexample, add_overview, add_passed, cut_short, faults,
    harm_cases,
};
use crate::core::study::Conclusion;
use crate::core::study::explore::Counterexample;
use crate::core::study::scenario::{COMMAND, Origin, Scenario, rule};

pub struct ClientExploreReport<'a> {
    pub explored: &'a ClientExplored,
    pub wording: &'a Wording,
}

impl Report for ClientExploreReport<'_> {
    fn document(&self) -> Document {
        let ClientExplored { bounds, fail_on, counterexamples, untested, .. } = self.explored;
        let mut document = Document { hides_times: true, ..Document::default() };
        document.title(format!("The fewest faults that break your client, out of at most {}", bounds.faults));
        add_overview(&mut document, *bounds, &[self.named_search()]);
        add_clean_run(&mut document, &self.explored.control);
        for (found, trial) in counterexamples {
            self.add_story(&mut document, found, trial);
        }
        document.repeat_table_here();
        for (label, text) in self.warnings() {
            document.labelled(label, Tone::Warning, text);
        }
        if let Some(why) = self.why_incomplete() {
            document.labelled("Incomplete", Tone::Warning, why);
        }
        if let Some((_, trial)) = untested.first() {
            self.wording.add_explanation(&mut document, trial, &self.explored.control);
        }
        document.assumes(&self.assumes());
        if let Some(found) = self.explored.failure() {
            document.labelled(
                "Failed",
                Tone::Bad,
                format!("{} with {}.", found.harm.name(), faults(found.rules.len())),
            );
            document.push(self.reproduce(found));
        } else if self.explored.conclusion() == Conclusion::Passed {
            add_passed(&mut document, fail_on, *bounds);
        }
        if self.explored.fails_on_a_warning() {
            strict::add_failure(&mut document);
        }
        document
    }

    fn json(&self) -> impl Serialize {
        let ClientExplored { bounds, counterexamples, untested, not_repeatable, .. } = self.explored;
        let result = CommandSearchJson {
            search: SearchJson::new(&self.named_search(), counterexamples.iter().map(|(found, _)| found)),
            deterministic: not_repeatable.is_none(),
            inconclusive_runs: untested.len(),
            clean_run: clean_calls(&self.explored.control),
            warnings: self.warnings().into_iter().map(|(_, text)| text).collect(),
            assumes: self.assumes(),
            causes: counterexamples
                .iter()
                .filter_map(|(found, trial)| {
                    Some((
                        found.harm.name(),
                        self.wording.advice(trial.diagnosis.as_ref()?, &self.explored.control),
                    ))
                })
                .collect(),
        };
        ExploreJson {
            searches: SearchesJson::new(*bounds, &[self.named_search()], vec![result]),
            warnings: self.warnings().into_iter().map(|(_, text)| text).collect(),
            assumes: self.assumes(),
        }
    }

    fn sections(&self) -> Vec<Section> {
        let mut section = Section { before: self.document(), ..Section::default() };
        for (found, _) in &self.explored.counterexamples {
            section.cards.push(card(found.harm.name(), &rule::show_all(&found.rules), &found.run));
        }
        vec![section]
    }

    fn caveat(&self) -> &'static str {
        REAL_CLIENT
    }

    fn suites(&self) -> Vec<Suite> {
        let mut descriptions = Vec::new();
        for (found, trial) in &self.explored.counterexamples {
            let mut details = Document::default();
            self.add_story(&mut details, found, trial);
            descriptions.push((found, details));
        }
        let mut cases =
            harm_cases(self.explored.bounds, &self.explored.fail_on, self.why_incomplete(), descriptions);
        if self.explored.fails_on_a_warning() {
            let mut warnings = job_warnings(&self.explored.control);
            let remarks = self.explored.remarks.iter().filter(|remark| remark.is_warning());
            warnings.extend(remarks.map(|remark| self.wording.remark_text(remark).1));
            cases.push(strict::case(&warnings));
        }
        vec![Suite { name: "check-client".to_owned(), cases, assumes: self.assumes() }]
    }
}

impl ClientExploreReport<'_> {
    fn named_search(&self) -> NamedSearch<'_> {
        NamedSearch {
            name: COMMAND,
            server: None,
            menu: &self.explored.menu,
            searched: &self.explored.searched,
        }
    }

    fn warnings(&self) -> Vec<(&'static str, String)> {
        self.wording.warnings(&self.explored.control, &self.explored.remarks)
    }

    fn assumes(&self) -> Vec<String> {
        assumes::of_search(self.explored, self.wording)
    }

    fn reproduce(&self, found: &Counterexample) -> Block {
        let origin = found.file.clone().map_or(Origin::Rules, Origin::File);
        Block::Command(
            "Reproduce",
            self.wording.reproduce(&Scenario { origin, ..found.scenario(COMMAND) }, ""),
        )
    }

    fn add_story(&self, document: &mut Document, found: &Counterexample, trial: &Trial) {
        add_counterexample(document, COMMAND, found);
        self.wording.add_explanation(document, trial, &self.explored.control);
        document.push(self.reproduce(found));
    }

    /// Why the search is not complete.
    fn why_incomplete(&self) -> Option<String> {
        let ClientExplored { searched, untested, not_repeatable, met_no_fault, .. } = self.explored;
        if let Some(rules) = not_repeatable {
            let faults = if rules.is_empty() { "no fault".to_owned() } else { rule::show_all(rules) };
            Some(format!(
                "the command does not behave the same way twice (seen under {faults}), so schedules may have been missed."
            ))
        } else if let Some((rules, _)) = untested.first() {
            Some(format!("the run under {} tested nothing, so the search stopped.", rule::show_all(rules)))
        } else if *met_no_fault {
            Some("the command makes no call that these faults can hit. Pick other --kinds.".to_owned())
        } else if !searched.complete {
            Some(cut_short("the search", searched))
        } else {
            None
        }
    }
}

/// A program finds `warnings` and `assumes` where it does in the report of any other check.
#[derive(Serialize)]
struct ExploreJson<S> {
    #[serde(flatten)]
    searches: S,
    warnings: Vec<String>,
    assumes: Vec<String>,
}

#[derive(Serialize)]
struct CommandSearchJson<'a> {
    #[serde(flatten)]
    search: SearchJson<'a>,
    deterministic: bool,
    inconclusive_runs: usize,
    clean_run: Vec<CleanCallJson>,
    warnings: Vec<String>,
    assumes: Vec<String>,
    /// By the verdict of each counterexample, or `undone`.
    causes: BTreeMap<&'static str, MistakeAdvice>,
}
