//! The report of `snapshot`: changed verdicts first, then figures, then steps. Waits are only counted.

use serde::Serialize;

use crate::core::input::{printable, word};
use crate::core::model::diff::DiffLine;
use crate::core::report::Report;
use crate::core::report::document::{Block, Case, Cell, Document, Problem, Suite, Tone};
use crate::core::report::views::phrase::{command, count, verdict_tone};
use crate::core::study::scenario::Comparison;
use crate::core::study::snapshot::{Change, ChangeKind, Review, SUMMARY};

/// A sentence names this many runs, and counts the rest.
const NAMES_IN_A_SENTENCE: usize = 4;
/// A diff takes about as much room as this many rows of a table.
const ROWS_PER_DIFF: usize = 8;

pub struct SnapshotReport<'a> {
    pub review: &'a Review,
    pub comparisons: &'a [Comparison],
    pub folder: String,
    /// The arguments of `retrylab snapshot` that chose the scenarios, the strategies and the folder.
    pub arguments: Vec<String>,
    /// The most rows in a table and lines in a diff. A report that has to be short sets it low.
    pub room: usize,
}

impl Report for SnapshotReport<'_> {
    fn document(&self) -> Document {
        let mut document = Document::default();
        self.add_table(&mut document, ChangeKind::Verdict, |runs| format!("The verdict changed in {runs}"));
        self.add_replaced(&mut document);
        self.add_table(&mut document, ChangeKind::Figures, |runs| format!("The figures changed in {runs}"));
        self.add_diffs(&mut document);
        self.add_waits(&mut document);
        self.add_runs(&mut document, ChangeKind::New, "New, with no stored snapshot");
        self.add_runs(&mut document, ChangeKind::Removed, "Left over, and no longer run");
        self.add_ending(&mut document);
        document
    }

    fn json(&self) -> impl Serialize {
        ReviewJson { changes: &self.review.changes, updated: self.review.written.is_some() }
    }

    fn suites(&self) -> Vec<Suite> {
        let mut suites: Vec<Suite> = Vec::new();
        for Comparison { scenario, rows } in self.comparisons {
            let passing =
                |name: &str| Case { name: printable(name), problem: None, details: Document::default() };
            let cases = rows.iter().map(|row| passing(&row.name())).collect();
            suites.push(Suite { name: scenario.name.clone(), cases });
        }
        for change in &self.review.changes {
            let case = self.case(change);
            match suites.iter_mut().find(|suite| suite.name == change.scenario) {
                Some(suite) => match suite.cases.iter_mut().find(|passing| passing.name == case.name) {
                    Some(passing) => *passing = case,
                    None => suite.cases.push(case),
                },
                None => suites.push(Suite { name: change.scenario.clone(), cases: vec![case] }),
            }
        }
        suites
    }
}

impl SnapshotReport<'_> {
    fn of_kind(&self, kind: ChangeKind) -> Vec<&Change> {
        self.review.changes.iter().filter(|change| change.kind == kind).collect()
    }

    fn add_table(&self, document: &mut Document, kind: ChangeKind, title: fn(String) -> String) {
        let changes = self.of_kind(kind);
        if changes.is_empty() {
            return;
        }
        document.title(title(count(changes.len() as u64, "run")));
        let mut rows = Vec::new();
        for change in changes.iter().take(self.room) {
            let cell = |text: &Option<String>| Cell::text(text.as_deref().unwrap_or_default());
            let tone = match change.verdict {
                Some(verdict) if kind == ChangeKind::Verdict => verdict_tone(verdict),
                _ => Tone::Plain,
            };
            let scenario = Cell::text(&change.scenario);
            rows.push(vec![
                scenario,
                cell(&change.run_name()),
                cell(&change.before),
                cell(&change.after).tone(tone),
            ]);
        }
        document.table(["Scenario", "Strategy", "Before", "After"], rows);
        add_left_out(document, changes.len().saturating_sub(self.room), "row");
    }

    /// A strategy that gets a new name has only new and removed runs, and a worse verdict could hide among them.
    fn add_replaced(&self, document: &mut Document) {
        let (new, removed) = (self.of_kind(ChangeKind::New), self.of_kind(ChangeKind::Removed));
        let mut rows = Vec::new();
        for runs in new.chunk_by(|left, right| left.scenario == right.scenario) {
            let gone: Vec<&&Change> =
                removed.iter().filter(|gone| gone.scenario == runs[0].scenario).collect();
            if let ([run], [gone]) = (runs, &gone[..])
                && let (Some(verdict), Some(before)) = (run.verdict, &gone.before)
                && run.after != gone.before
            {
                let after = Cell::text(verdict).tone(verdict_tone(verdict));
                let strategy = Cell::text(run.run_name().unwrap_or_default());
                rows.push(vec![Cell::text(&run.scenario), strategy, Cell::text(before), after]);
            }
        }
        if !rows.is_empty() {
            let left_out = rows.len().saturating_sub(self.room);
            document.title("A strategy or a server took the place of another, and has other verdicts");
            document.table(["Scenario", "Strategy", "Before", "After"], rows.into_iter().take(self.room));
            add_left_out(document, left_out, "row");
        }
    }

    /// One edit often changes many runs in the same way, and that diff is shown once.
    fn add_diffs(&self, document: &mut Document) {
        let kinds = [ChangeKind::Verdict, ChangeKind::Figures, ChangeKind::Steps];
        let mut changes: Vec<&Change> = kinds.into_iter().flat_map(|kind| self.of_kind(kind)).collect();
        // A change to a scenario's faults is the cause of those to its runs, so it goes first.
        changes.sort_by_key(|change| change.strategy.is_some());
        let groups = grouped_by_diff(changes.into_iter());
        if groups.is_empty() {
            return;
        }
        document.title("The steps that changed");
        let shown = self.room / ROWS_PER_DIFF;
        for group in groups.iter().take(shown) {
            let others: Vec<String> = group[1..].iter().map(|change| change_label(change)).collect();
            let also =
                if others.is_empty() { String::new() } else { format!("likewise {}", some_of(&others)) };
            document.heading(change_label(group[0]), also);
            self.add_diff(document, group[0]);
        }
        add_left_out(document, groups.len().saturating_sub(shown), "diff");
    }

    fn add_diff(&self, document: &mut Document, change: &Change) {
        document.push(Block::Diff(change.diff.iter().take(self.room).cloned().collect()));
        add_left_out(document, change.diff.len().saturating_sub(self.room), "line");
    }

    fn add_waits(&self, document: &mut Document) {
        let changes = self.of_kind(ChangeKind::Waits);
        let Some(first) = changes.first() else { return };
        document.title(format!("Only the waits changed in {}", count(changes.len() as u64, "run")));
        document.heading(format!("For example, {}", change_label(first)), "");
        document.push(Block::Diff(changed_lines(first).take(self.room).cloned().collect()));
    }

    /// Lists new or removed runs, with a row for each scenario.
    fn add_runs(&self, document: &mut Document, kind: ChangeKind, title: &str) {
        let changes = self.of_kind(kind);
        if changes.is_empty() {
            return;
        }
        let mut rows = Vec::new();
        for runs in changes.chunk_by(|left, right| left.scenario == right.scenario) {
            let describe = |change: &&Change| match (
                change.run_name(),
                change.after.as_ref().or(change.before.as_ref()),
            ) {
                (Some(strategy), Some(verdict)) => format!("{strategy}: {verdict}"),
                _ => "the whole file".to_owned(),
            };
            let described: Vec<String> = runs.iter().map(describe).collect();
            rows.push(vec![Cell::text(&runs[0].scenario), Cell::text(some_of(&described))]);
        }
        let left_out = rows.len().saturating_sub(self.room);
        document.title(title);
        document.table(["Scenario", "Runs"], rows.into_iter().take(self.room));
        add_left_out(document, left_out, "row");
    }

    fn add_ending(&self, document: &mut Document) {
        let Review { changes, copies, to_delete, written } = self.review;
        let folder = &self.folder;
        match written {
            _ if changes.is_empty() => {
                let scenarios = count(self.comparisons.len() as u64, "scenario");
                document.labelled(
                    "Passed",
                    Tone::Good,
                    format!("the snapshots of {scenarios} in {folder} match."),
                );
            }
            Some(files) => {
                let deleted =
                    if *to_delete > 0 { format!(", and deleted {to_delete}") } else { String::new() };
                let text = format!("wrote {} in {folder}{deleted}.", count(*files as u64, "file"));
                document.labelled("Updated", Tone::Good, text);
            }
            None => {
                let text = format!("the snapshots in {folder} do not match. Nothing was written.");
                document.labelled("Failed", Tone::Bad, text);
                if *to_delete > 0 {
                    let files = count(*to_delete as u64, "file");
                    document.note(format!(
                        "--update would delete {files}, of scenarios that this command leaves out."
                    ));
                }
                self.add_commands(document, &changes[0]);
            }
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

    fn add_commands(&self, document: &mut Document, change: &Change) {
        if let Some(comparison) = self.comparisons.iter().find(|it| it.scenario.name == change.scenario)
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
        let accept = command("snapshot", self.arguments.iter().map(String::as_str).chain(["--update"]));
        // Thousands of file names from a shell pattern would fill a short report by themselves.
        if accept.len() / 100 <= self.room {
            document.push(Block::Command("Accept", accept));
        } else {
            document.note("To accept the changes, run the same command with --update.");
        }
    }

    fn case(&self, change: &Change) -> Case {
        let show = |text: &Option<String>| text.clone().unwrap_or_else(|| "nothing".to_owned());
        let message = format!("{}: {} became {}", change.kind, show(&change.before), show(&change.after));
        let mut details = Document::default();
        self.add_diff(&mut details, change);
        let is_accepted = self.review.written.is_some() && !self.review.copies.contains(&change.scenario);
        let mut problem = None;
        if !is_accepted {
            self.add_commands(&mut details, change);
            problem = Some((Problem::Failure, message));
        }
        Case { name: change.run_name().unwrap_or_else(|| "file".to_owned()), problem, details }
    }
}

/// Groups the changes that remove and add the same lines, in the order of their first members.
fn grouped_by_diff<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<Vec<&'a Change>> {
    let mut groups: Vec<Vec<&Change>> = Vec::new();
    for change in changes.filter(|change| !change.diff.is_empty()) {
        match groups.iter_mut().find(|group| changed_lines(group[0]).eq(changed_lines(change))) {
            Some(group) => group.push(change),
            None => groups.push(vec![change]),
        }
    }
    groups
}

fn changed_lines(change: &Change) -> impl Iterator<Item = &DiffLine> {
    change.diff.iter().filter(|line| !matches!(line, DiffLine::Kept(_)))
}

fn change_label(change: &Change) -> String {
    match change.run_name() {
        Some(strategy) => format!("{strategy} in {}", change.scenario),
        None if change.scenario == SUMMARY => "the summary".to_owned(),
        None => change.scenario.clone(),
    }
}

/// "a, b, c, d and 7 more".
fn some_of(items: &[String]) -> String {
    if items.len() <= NAMES_IN_A_SENTENCE {
        return items.join(", ");
    }
    let more = format!("{} more", items.len() - NAMES_IN_A_SENTENCE);
    word::list(items[..NAMES_IN_A_SENTENCE].iter().chain([&more]), "and")
}

fn add_left_out(document: &mut Document, number: usize, noun: &str) {
    if number > 0 {
        let more = count(number as u64, &format!("more {noun}"));
        document.note(format!("{more} did not fit. The text format shows everything."));
    }
}

#[derive(Serialize)]
struct ReviewJson<'a> {
    changes: &'a [Change],
    updated: bool,
}
