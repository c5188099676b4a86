//! The report of `retrylab check`: a row for each check, then each check's own report, and one conclusion.

use serde::Serialize;
use serde_json::Value;

use super::named::{CheckKind, NamedCheck};
use crate::check::outcome::{CheckOutcome, RunFinding};
use crate::core::error::Error;
use crate::core::input::word;
use crate::core::report::Report;
use crate::core::report::document::{Block, Case, Cell, Document, Problem, Suite, Tone};
use crate::core::report::views::phrase::count;
use crate::core::study::Conclusion;
use crate::core::study::snapshot::{Accepted, NOT_TESTED};

pub(super) struct ChecksReport<'a> {
    pub ran: Vec<Ran<'a>>,
}

pub(super) struct Ran<'a> {
    pub check: &'a NamedCheck,
    pub outcome: CheckOutcome,
}

/// The outcome of a check that ended with an error before it had a report.
pub(super) fn could_not_run(error: &Error) -> CheckOutcome {
    struct NotStarted(String);
    impl Report for NotStarted {
        fn document(&self) -> Document {
            let mut document = Document::default();
            document.labelled("Stopped", Tone::Warning, &self.0);
            document
        }

        fn json(&self) -> impl Serialize {
            serde_json::json!({"error": self.0})
        }

        fn suites(&self) -> Vec<Suite> {
            let problem = Some((Problem::Error, self.0.clone()));
            vec![Suite::new("", vec![Case { name: "start".to_owned(), problem, details: self.document() }])]
        }
    }
    CheckOutcome::new(&NotStarted(error.to_string()), Conclusion::Inconclusive)
}

impl Report for ChecksReport<'_> {
    fn document(&self) -> Document {
        let mut document = Document { hides_times: true, ..Document::default() };
        document.title(count(self.ran.len() as u64, "check"));
        document.table(["Check", "Result", "Findings"], self.ran.iter().map(Ran::row));
        for ran in &self.ran {
            let mut blocks = ran.outcome.document.blocks.clone();
            match blocks.first_mut() {
                Some(Block::Title(title)) => *title = format!("{}: {title}", ran.check.name),
                _ => document.title(&ran.check.name),
            }
            document.blocks.extend(blocks);
        }
        document.title("All checks");
        for ran in &self.ran {
            ran.add_accepted(&mut document);
        }
        self.add_conclusion(&mut document);
        document
    }

    fn json(&self) -> impl Serialize {
        let mut assumes = Vec::new();
        for Ran { check, outcome } in &self.ran {
            assumes.extend(outcome.assumes().iter().map(|sentence| format!("{}: {sentence}", check.name)));
        }
        ChecksJson {
            result: result(self.conclusion()).0,
            assumes,
            checks: self.ran.iter().map(Ran::json).collect(),
        }
    }

    fn caveat(&self) -> &'static str {
        "Real programs met these faults, once. That is no proof about production."
    }

    fn suites(&self) -> Vec<Suite> {
        let mut suites = Vec::new();
        for ran in &self.ran {
            let mut cases: Vec<Case> =
                ran.outcome.suites.iter().flat_map(|suite| suite.cases.clone()).collect();
            for entry in ran.no_longer_occurring() {
                let problem = Some((Problem::Skipped, ran.outdated_text(entry)));
                cases.push(Case {
                    name: format!("accept {}", entry.scenario),
                    problem,
                    details: Document::default(),
                });
            }
            suites.push(Suite { name: ran.check.name.clone(), cases, assumes: ran.outcome.assumes() });
        }
        suites
    }
}

impl ChecksReport<'_> {
    pub fn conclusion(&self) -> Conclusion {
        Conclusion::of(
            !self.named(Conclusion::Failed).is_empty(),
            !self.named(Conclusion::Inconclusive).is_empty(),
        )
    }

    fn named(&self, conclusion: Conclusion) -> Vec<&str> {
        self.ran
            .iter()
            .filter(|ran| ran.outcome.conclusion == conclusion)
            .map(|ran| &*ran.check.name)
            .collect()
    }

    fn add_conclusion(&self, document: &mut Document) {
        let groups = [
            (Conclusion::Passed, "Passed"),
            (Conclusion::Inconclusive, "Inconclusive"),
            (Conclusion::Failed, "Failed"),
        ];
        // "Passed" stands only where all have, so that nobody reads it as the result of the gate.
        for (conclusion, label) in
            groups.into_iter().filter(|(it, _)| *it != Conclusion::Passed || self.conclusion() == *it)
        {
            let names = self.named(conclusion);
            if !names.is_empty() {
                document.labelled(label, result(conclusion).1, format!("{}.", word::list(names, "and")));
            }
        }
        let mut failures =
            self.ran.iter().flat_map(|ran| ran.outcome.findings.iter().map(move |finding| (ran, finding)));
        if let Some((ran, finding)) =
            failures.find(|(_, finding)| !finding.accepted && finding.verdict != RunFinding::MISSED)
        {
            let entry = format!("accept = {{ {:?} = \"{}\" }}", finding.scenario, finding.verdict);
            document.note(format!(
                "to let a known finding through, list it under [check.{}], as in {entry}.",
                ran.check.name
            ));
        }
    }
}

fn result(conclusion: Conclusion) -> (&'static str, Tone) {
    match conclusion {
        Conclusion::Passed => ("passed", Tone::Good),
        Conclusion::Failed => ("failed", Tone::Bad),
        Conclusion::Inconclusive => ("inconclusive", Tone::Warning),
    }
}

impl Ran<'_> {
    fn row(&self) -> Vec<Cell> {
        let mut groups: Vec<((&str, bool), u64)> = Vec::new();
        for RunFinding { verdict, accepted, .. } in &self.outcome.findings {
            match groups.iter_mut().find(|(kind, _)| *kind == (*verdict, *accepted)) {
                Some((_, runs)) => *runs += 1,
                None => groups.push(((verdict, *accepted), 1)),
            }
        }
        let describe = |((verdict, accepted), runs): &((&str, bool), u64)| {
            format!("{verdict} in {}{}", count(*runs, "run"), if *accepted { ", accepted" } else { "" })
        };
        let findings = if groups.is_empty() && self.outcome.conclusion == Conclusion::Failed {
            "warnings, under strict".to_owned()
        } else if groups.is_empty() {
            "none".to_owned()
        } else {
            groups.iter().map(describe).collect::<Vec<_>>().join("; ")
        };
        let (word, tone) = result(self.outcome.conclusion);
        vec![Cell::text(&self.check.name), Cell::text(word).tone(tone), Cell::text(findings)]
    }

    /// The entries of `accept` whose scenario was tested, and did not have the finding.
    fn no_longer_occurring(&self) -> Vec<&Accepted> {
        let is_outdated = |entry: &&Accepted| {
            let runs: Vec<_> = self.outcome.runs.iter().filter(|run| entry.covers(&run.name, "")).collect();
            !runs.is_empty()
                && !runs.iter().any(|run| run.verdict == NOT_TESTED || entry.occurs_in(&run.name, run))
        };
        self.check.accepted.iter().filter(is_outdated).collect()
    }

    fn outdated_text(&self, entry: &Accepted) -> String {
        let (check, Accepted { scenario, verdict, .. }) = (&self.check.name, entry);
        format!("[check.{check}] accepts {verdict} in {scenario}, which no longer occurs. Remove that entry.")
    }

    fn add_accepted(&self, document: &mut Document) {
        for finding in self.outcome.findings.iter().filter(|finding| finding.accepted) {
            let text = format!("{}: {} in {}.", self.check.name, finding.verdict, finding.scenario);
            document.labelled("Accepted", Tone::Warning, text);
        }
        for entry in self.no_longer_occurring() {
            document.note(self.outdated_text(entry));
        }
    }

    fn json(&self) -> CheckJson<'_> {
        let entry_json =
            |entry: &Accepted| serde_json::json!({"scenario": entry.scenario, "verdict": entry.verdict});
        CheckJson {
            name: &self.check.name,
            kind: self.check.kind,
            result: result(self.outcome.conclusion).0,
            findings: &self.outcome.findings,
            no_longer_occurs: self.no_longer_occurring().into_iter().map(entry_json).collect(),
            report: &self.outcome.json,
        }
    }
}

#[derive(Serialize)]
struct ChecksJson<'a> {
    result: &'static str,
    assumes: Vec<String>,
    checks: Vec<CheckJson<'a>>,
}

#[derive(Serialize)]
struct CheckJson<'a> {
    name: &'a str,
    kind: CheckKind,
    result: &'static str,
    findings: &'a [RunFinding],
    no_longer_occurs: Vec<Value>,
    /// What the check's own command would have printed.
    report: &'a Value,
}
