//! The report of `snapshot`: what has changed, whether that passes, and what to do next.

use serde::Serialize;

use super::base;
use super::changes::{Changes, some_of};
use crate::core::input::{printable, word};
use crate::core::model::server;
use crate::core::report::Report;
use crate::core::report::document::{Block, Case, Document, Problem, Suite, Tone};
use crate::core::report::views::phrase::{command, count};
use crate::core::report::views::run::add_outwaited;
use crate::core::study::Conclusion;
use crate::core::study::scenario::Comparison;
use crate::core::study::snapshot::{
    BaseReview, Change, NOT_TESTED, Regression, Review, SUMMARY, Snapshot, SnapshotFile, without_call,
};

pub struct SnapshotReport<'a> {
    /// The changes to show: those against the revision if there is one, and else against the working files.
    pub review: &'a Review,
    pub base: Option<&'a BaseReview<'a>>,
    pub files: &'a [SnapshotFile],
    pub comparisons: &'a [Comparison],
    /// The names of the real programs' checks that ran.
    pub checks: Vec<String>,
    pub folder: String,
    /// The arguments of `retrylab snapshot` that chose what runs, and the folder.
    pub arguments: Vec<String>,
    /// `--config FILE`, if that was given.
    pub config_arguments: Vec<String>,
    /// The most rows in a table and lines in a diff. A report that has to be short sets it low.
    pub room: usize,
}

impl Report for SnapshotReport<'_> {
    fn document(&self) -> Document {
        let mut document = Document::default();
        if let Some(base) = self.base {
            base::add_opening(&mut document, base);
            base::add_more_writes(&mut document, base, &self.review.changes);
        }
        self.changes().add_to(&mut document);
        add_outwaited(&mut document, self.comparisons);
        self.add_untested(&mut document);
        self.add_working_files(&mut document);
        if let Some(base) = self.base {
            base::add_closing(&mut document, base, !self.review.changes.is_empty());
        }
        document
    }

    fn json(&self) -> impl Serialize {
        let change_json = |change| ChangeJson {
            change,
            fails: self.base.map(|_| {
                self.regression(change).is_some_and(|found| !found.is_accepted && found.harm != NOT_TESTED)
            }),
            accepted: self.base.map(|_| self.regression(change).is_some_and(|found| found.is_accepted)),
        };
        ReviewJson {
            changes: self.review.changes.iter().map(change_json).collect(),
            updated: self.working().written.is_some(),
            base: self.base.map(|base| base.name),
            stale: self.base.map(|_| self.stale_files()),
        }
    }

    fn suites(&self) -> Vec<Suite> {
        let mut suites: Vec<Suite> = Vec::new();
        for file in self.files.iter().filter(|file| file.name != SUMMARY) {
            let names = Snapshot::parse(&file.text)
                .runs
                .into_iter()
                .map(|run| server::qualify(&run.name, &run.server));
            let cases =
                names.map(|name| Case { name, problem: None, details: Document::default() }).collect();
            suites.push(Suite::new(&file.name, cases));
        }
        let mut add = |file: &str, case: Case| match suites.iter_mut().find(|suite| suite.name == file) {
            Some(suite) => match suite.cases.iter_mut().find(|passing| passing.name == case.name) {
                Some(passing) => *passing = case,
                None => suite.cases.push(case),
            },
            None => suites.push(Suite::new(file, vec![case])),
        };
        for change in &self.review.changes {
            add(&change.file, self.case(change));
        }
        for file in self.stale_files().into_iter().filter(|_| self.base.is_some()) {
            let problem = Some((Problem::Failure, "the working file is out of date".to_owned()));
            add(file, Case { name: "working file".to_owned(), problem, details: Document::default() });
        }
        suites
    }
}

impl SnapshotReport<'_> {
    pub fn conclusion(&self) -> Conclusion {
        self.base.map_or(self.review.conclusion(), BaseReview::conclusion)
    }

    fn changes(&self) -> Changes<'_> {
        Changes { all: &self.review.changes, room: self.room }
    }

    fn working(&self) -> &Review {
        self.base.map_or(self.review, |base| base.working)
    }

    fn regression(&self, change: &Change) -> Option<&Regression<'_>> {
        self.base?.regressions.iter().find(|found| std::ptr::eq(found.change, change))
    }

    fn stale_files(&self) -> Vec<&str> {
        let Review { changes, copies, written, .. } = self.working();
        let mut files: Vec<&str> = match written {
            Some(_) => copies.iter().map(String::as_str).collect(),
            None => changes.iter().map(|change| &*change.file).collect(),
        };
        files.sort_unstable();
        files.dedup();
        files
    }

    /// A file that matches says nothing about a run that tested nothing.
    fn add_untested(&self, document: &mut Document) {
        for Snapshot { check, runs, .. } in self.files.iter().map(|file| Snapshot::parse(&file.text)) {
            let untested: Vec<String> =
                runs.into_iter().filter(|run| run.verdict == NOT_TESTED).map(|run| run.name).collect();
            if let Some(check) = check.filter(|_| !untested.is_empty()) {
                document.note(format!(
                    "{check} was not tested in {}. `retrylab check {check}` says why.",
                    some_of(&untested)
                ));
            }
        }
    }

    fn add_working_files(&self, document: &mut Document) {
        let Review { changes, copies, to_delete, written, has_old_format, .. } = self.working();
        let folder = &self.folder;
        match written {
            Some(files) if *files > 0 || !changes.is_empty() => {
                let deleted =
                    if *to_delete > 0 { format!(", and deleted {to_delete}") } else { String::new() };
                let text = format!("wrote {} in {folder}{deleted}.", count(*files as u64, "file"));
                document.labelled("Updated", Tone::Good, text);
            }
            _ if changes.is_empty() => {
                if *has_old_format {
                    document.note(
                        "these files have an older format, which holds no settings. --update rewrites them.",
                    );
                }
                if self.base.is_none() {
                    document.labelled(
                        "Passed",
                        Tone::Good,
                        format!("the snapshots of {} in {folder} match.", self.subjects()),
                    );
                }
            }
            _ => {
                let text = format!("the snapshots in {folder} do not match. Nothing was written.");
                document.labelled("Failed", Tone::Bad, text);
                if *to_delete > 0 {
                    let files = count(*to_delete as u64, "file");
                    document.note(format!("--update would delete {files}, of what this command leaves out."));
                }
                self.add_run_command(document, &changes[0]);
                self.add_update_command(document);
            }
        }
        if let Some(first) = self.base.and_then(|base| base.failures().first().copied())
            && !self.working().is_stale()
        {
            self.add_run_command(document, first.change);
        }
        if !copies.is_empty() {
            let files: Vec<String> = copies.iter().map(|name| format!("{name}.snap")).collect();
            let text = format!(
                "--update leaves copied or renamed snapshots alone. Delete or move {}.",
                some_of(&files)
            );
            document.labelled("Left over", Tone::Bad, text);
        }
    }

    /// As in "25 scenarios and 1 check".
    fn subjects(&self) -> String {
        let counts = [(self.comparisons.len(), "scenario"), (self.checks.len(), "check")];
        let present = counts.into_iter().filter(|(number, _)| *number > 0);
        word::list(present.map(|(number, noun)| count(number as u64, noun)), "and")
    }

    fn add_run_command(&self, document: &mut Document, change: &Change) {
        if let Some(check) = change.check.as_ref().filter(|check| self.checks.contains(check)) {
            let mut arguments = [std::slice::from_ref(check), &self.config_arguments].concat();
            // A snapshot may have this scenario although the check does not.
            if without_call(&change.scenario) == "outage" {
                arguments.extend(["--scenario", "outage"].map(String::from));
            }
            document.push(Block::Command("See the run", command("check", arguments)));
        } else if let Some(comparison) =
            self.comparisons.iter().find(|it| it.scenario.name == change.scenario)
            && let Some(row) =
                comparison.rows.iter().find(|row| Some(printable(&row.name())) == change.run_name())
        {
            let mut arguments = comparison.scenario.arguments();
            arguments.extend(["--strategy".to_owned(), row.strategy.argument()]);
            if !comparison.scenario.servers.is_empty() {
                arguments.extend(["--server".to_owned(), row.server.argument()]);
            }
            document.push(Block::Command("See the run", command("scenario", arguments)));
        }
    }

    fn add_update_command(&self, document: &mut Document) {
        let arguments = self.arguments.iter().chain(&self.config_arguments).map(String::as_str);
        let update = command("snapshot", arguments.chain(["--update"]));
        // Thousands of file names from a shell pattern would fill a short report by themselves.
        if update.len() / 100 <= self.room {
            document.push(Block::Command(if self.base.is_some() { "Update" } else { "Accept" }, update));
        } else {
            document.note("To accept the changes, run the same command with --update.");
        }
    }

    fn case(&self, change: &Change) -> Case {
        let show = |text: &Option<String>| text.clone().unwrap_or_else(|| "nothing".to_owned());
        let message = format!("{}: {} became {}", change.kind, show(&change.before), show(&change.after));
        let mut details = Document::default();
        self.changes().add_diff(&mut details, &change.diff);
        let problem = match self.regression(change) {
            Some(found) if found.is_accepted => None,
            Some(found) if found.harm == NOT_TESTED => Some(Problem::Error),
            Some(_) => Some(Problem::Failure),
            _ if self.base.is_none() && self.stale_files().contains(&&*change.file) => Some(Problem::Failure),
            _ => None,
        };
        if problem.is_some() {
            self.add_run_command(&mut details, change);
        }
        if problem.is_some() && self.base.is_none() {
            self.add_update_command(&mut details);
        }
        let is_checks_run = change.check.is_some() && change.scenario != change.file;
        let name = if is_checks_run { Some(change.scenario.clone()) } else { change.run_name() };
        Case {
            name: name.unwrap_or_else(|| "file".to_owned()),
            problem: problem.map(|problem| (problem, message)),
            details,
        }
    }
}

#[derive(Serialize)]
struct ReviewJson<'a> {
    changes: Vec<ChangeJson<'a>>,
    updated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stale: Option<Vec<&'a str>>,
}

#[derive(Serialize)]
struct ChangeJson<'a> {
    #[serde(flatten)]
    change: &'a Change,
    #[serde(skip_serializing_if = "Option::is_none")]
    fails: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<bool>,
}
