//! Words the changes of a review: verdicts first, then settings, figures and steps. Waits are only counted.

use crate::core::input::word;
use crate::core::model::diff::DiffLine;
use crate::core::report::document::{Block, Cell, Document, Tone};
use crate::core::report::views::phrase::{count, verdict_tone};
use crate::core::study::snapshot::{Change, ChangeKind, PROBE_FAILED, SUMMARY};

/// A sentence names this many runs, and counts the rest.
const NAMES_IN_A_SENTENCE: usize = 4;
/// A diff takes about as much room as this many rows of a table.
const ROWS_PER_DIFF: usize = 8;

pub(super) struct Changes<'a> {
    pub all: &'a [Change],
    /// The most rows in a table and lines in a diff.
    pub room: usize,
}

impl Changes<'_> {
    pub fn add_to(&self, document: &mut Document) {
        self.add_table(document, ChangeKind::Verdict, |runs| format!("The verdict changed in {runs}"));
        self.add_replaced(document);
        self.add_listings(document);
        self.add_table(document, ChangeKind::Figures, |runs| format!("The figures changed in {runs}"));
        self.add_diffs(document);
        self.add_waits(document);
        self.add_runs(document, ChangeKind::New, "New, with no stored snapshot");
        self.add_runs(document, ChangeKind::Removed, "Left over, and no longer run");
    }

    fn of_kind(&self, kind: ChangeKind) -> Vec<&Change> {
        self.all.iter().filter(|change| change.kind == kind).collect()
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
            let tone = if kind == ChangeKind::Verdict { new_tone(change) } else { Tone::Plain };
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
                && let (Some(verdict), Some(before)) = (&run.after, &gone.before)
                && run.after != gone.before
            {
                let after = Cell::text(verdict).tone(new_tone(run));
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
            self.add_diff(document, &shared_diff(group));
        }
        add_left_out(document, groups.len().saturating_sub(shown), "diff");
    }

    pub fn add_diff(&self, document: &mut Document, diff: &[DiffLine]) {
        document.push(Block::Diff(diff.iter().take(self.room).cloned().collect()));
        add_left_out(document, diff.len().saturating_sub(self.room), "line");
    }

    /// The settings of strategies, and the waits that were measured of real programs.
    fn add_listings(&self, document: &mut Document) {
        let mut changes = self.of_kind(ChangeKind::Settings);
        changes.extend(self.of_kind(ChangeKind::Waits).into_iter().filter(|change| change.new_run.is_none()));
        let shown = self.room / ROWS_PER_DIFF;
        for change in changes.iter().take(shown) {
            let what = if change.kind == ChangeKind::Settings { "settings" } else { "waits" };
            document.title(format!("The {what} of {} changed", change.run_name().unwrap_or_default()));
            document.push(Block::Diff(changed_lines(change).cloned().collect()));
        }
        add_left_out(document, changes.len().saturating_sub(shown), "diff");
    }

    fn add_waits(&self, document: &mut Document) {
        let mut changes = self.of_kind(ChangeKind::Waits);
        changes.retain(|change| change.new_run.is_some());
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

/// The context of one run would be untrue of the others, so a group has it only if all its runs agree.
fn shared_diff(group: &[&Change]) -> Vec<DiffLine> {
    if group.iter().all(|change| change.diff == group[0].diff) {
        group[0].diff.clone()
    } else {
        changed_lines(group[0]).cloned().collect()
    }
}

fn new_tone(change: &Change) -> Tone {
    let Some(run) = &change.new_run else { return Tone::Plain };
    match run.plain_verdict() {
        Some(verdict) => verdict_tone(verdict),
        None if run.verdict == PROBE_FAILED => Tone::Bad,
        None => Tone::Plain,
    }
}

fn changed_lines(change: &Change) -> impl Iterator<Item = &DiffLine> {
    change.diff.iter().filter(|line| !matches!(line, DiffLine::Kept(_)))
}

pub(super) fn change_label(change: &Change) -> String {
    match change.run_name() {
        Some(strategy) => format!("{strategy} in {}", change.scenario),
        None if change.scenario == SUMMARY => "the summary".to_owned(),
        None => change.file.clone(),
    }
}

/// "a, b, c, d and 7 more".
pub(super) fn some_of(items: &[String]) -> String {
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
