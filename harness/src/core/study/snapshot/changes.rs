//! Holds new snapshots against the stored ones, and sorts the changes by how much they matter.

use std::collections::BTreeMap;

use serde::Serialize;

use super::file::{SUMMARY, SnapshotFile, StoredFile};
use super::record::{Listing, NOT_TESTED, PROBE_FAILED, RecordedRun, SETTINGS_OF, Snapshot, without_length};
use crate::core::input::words;
use crate::core::model::diff::{DiffLine, diff};
use crate::core::model::outcome::Verdict;
use crate::core::model::server;
use crate::core::study::Conclusion;

words! {
    /// The most that has changed about a run, from what matters most to what matters least.
    ChangeKind "kind of change" {
        Verdict = "verdict",
        Figures = "figures",
        Steps = "steps",
        Waits = "waits",
        Settings = "settings",
        New = "new",
        Removed = "removed",
    }
}

#[derive(Debug, Serialize)]
pub struct Change {
    /// For a change that belongs to no one run, the name of its file.
    pub scenario: String,
    /// The strategy, or the check of a real program. `None` for a change that belongs to neither.
    pub strategy: Option<String>,
    /// `None` unless it is about a simulated run.
    pub server: Option<String>,
    /// The name of the check, if it is about a real program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    pub kind: ChangeKind,
    /// The verdict, the figures, or the first line that differs.
    pub before: Option<String>,
    pub after: Option<String>,
    #[serde(skip)]
    pub file: String,
    #[serde(skip)]
    pub diff: Vec<DiffLine>,
    #[serde(skip)]
    pub old_run: Option<RecordedRun>,
    #[serde(skip)]
    pub new_run: Option<RecordedRun>,
}

/// How new snapshots differ from stored ones.
pub struct Review {
    pub changes: Vec<Change>,
    /// What the stored files hold, by their names.
    pub(super) stored: BTreeMap<String, Snapshot>,
    /// The names of the stored files that are not wanted.
    pub(super) left_over: Vec<String>,
    /// The names of left-over files that an update does not delete, because it did not write them.
    pub copies: Vec<String>,
    /// How many left-over files an update deletes.
    pub to_delete: usize,
    /// Some stored files have a format that holds no settings.
    pub has_old_format: bool,
    /// How many files `--update` wrote, if it was given.
    pub written: Option<usize>,
}

impl Review {
    pub fn new(wanted: &[SnapshotFile], stored: &[StoredFile]) -> Self {
        let mut changes = Vec::new();
        let mut copies = Vec::new();
        let mut to_delete = 0;
        for file in wanted {
            let before = stored.iter().find(|stored| stored.name == file.name);
            changes.extend(file_changes(&file.name, before, Some(&file.text)));
        }
        let mut left_over = Vec::new();
        for unwanted in stored.iter().filter(|stored| wanted.iter().all(|file| file.name != stored.name)) {
            changes.extend(file_changes(&unwanted.name, Some(unwanted), None));
            left_over.push(unwanted.name.clone());
            if unwanted.is_copy() {
                copies.push(unwanted.name.clone());
            } else {
                to_delete += 1;
            }
        }
        // The summary repeats the results, so a change to those is news only if no run's result has changed.
        let changes_result = |change: &Change| {
            let is_simulated = change.file != SUMMARY && change.check.is_none();
            is_simulated && !matches!(change.kind, ChangeKind::Steps | ChangeKind::Waits)
        };
        if changes.iter().any(changes_result) {
            changes.retain(|change| change.file != SUMMARY || change.kind == ChangeKind::Settings);
        }
        changes.sort_by_key(|change| (change.kind, change.rank_by_harm()));
        let has_old_format = stored.iter().any(|stored| stored.has_old_format);
        let stored = stored.iter().map(|file| (file.name.clone(), Snapshot::parse(&file.text))).collect();
        Self { changes, stored, left_over, copies, to_delete, has_old_format, written: None }
    }

    pub(super) fn runs_of_kind(&self, kind: ChangeKind) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |change| change.kind == kind && change.strategy.is_some())
    }

    /// Whether the stored files still differ from the new ones, after any update.
    pub fn is_stale(&self) -> bool {
        if self.written.is_some() { !self.copies.is_empty() } else { !self.changes.is_empty() }
    }

    pub fn conclusion(&self) -> Conclusion {
        Conclusion::of(self.is_stale(), false)
    }
}

impl Change {
    /// The run that has changed, as in "agentic" or "agentic on lease".
    pub fn run_name(&self) -> Option<String> {
        match (self.strategy.as_ref()?, &self.server) {
            (strategy, Some(server)) => Some(server::qualify(strategy, server)),
            (strategy, None) => Some(strategy.clone()),
        }
    }

    /// Among changed verdicts, the worst new one goes first.
    fn rank_by_harm(&self) -> u8 {
        let Some(run) = self.new_run.as_ref().filter(|_| self.kind == ChangeKind::Verdict) else { return 0 };
        match run.plain_verdict() {
            Some(Verdict::Duplicate) => 0,
            Some(Verdict::FalseSuccess | Verdict::WrongWrite) => 1,
            None if run.verdict == PROBE_FAILED => 1,
            Some(Verdict::FalseFailure) => 2,
            None if run.verdict == NOT_TESTED => 2,
            Some(Verdict::Unresolved | Verdict::CleanFailure) => 3,
            Some(Verdict::Ok) | None => 4,
        }
    }
}

/// `None` stands for a file that is not there.
fn file_changes(file: &str, stored: Option<&StoredFile>, after: Option<&str>) -> Vec<Change> {
    let before = stored.map(|stored| &*stored.text);
    if before == after {
        return Vec::new();
    }
    let parse = if file == SUMMARY { Snapshot::parse_summary } else { Snapshot::parse };
    let (mut old, new) = (parse(before.unwrap_or_default()), parse(after.unwrap_or_default()));
    if after.is_some() && stored.is_some_and(|stored| stored.has_old_format) {
        // Format 1 has no way to say this, and its runs show whether it makes a difference.
        if old.faults == new.faults.replace(",outlast_timeout", "") {
            old.faults.clone_from(&new.faults);
        }
        if (&old.faults, &old.runs) == (&new.faults, &new.runs) {
            return Vec::new();
        }
    }

    let mut changes = Vec::new();
    if before.is_some() && after.is_some() && old.faults != new.faults {
        let line = |faults: &str| [format!("Faults: {faults}")];
        changes.push(line_change(file, ChangeKind::Steps, &line(&old.faults), &line(&new.faults)));
    }
    changes.extend(listing_changes(file, &old.listings, &new.listings));
    for run in &new.runs {
        let earlier = old.runs.iter().find(|earlier| earlier.is_same_pair(run));
        changes.extend(run_change(file, new.check.as_ref(), earlier, Some(run)));
    }
    for run in old.runs.iter().filter(|run| new.runs.iter().all(|later| !later.is_same_pair(run))) {
        changes.extend(run_change(file, old.check.as_ref(), Some(run), None));
    }
    // What is left is the summary, or a file that was edited by hand.
    if changes.is_empty() {
        let kind = match (before, after) {
            (None, _) => ChangeKind::New,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Steps,
        };
        let lines =
            |text: Option<&str>| text.unwrap_or_default().lines().map(str::to_owned).collect::<Vec<_>>();
        changes.push(line_change(file, kind, &lines(before), &lines(after)));
    }
    for change in &mut changes {
        change.check = new.check.clone().or(old.check.clone());
    }
    changes
}

/// A listing that comes or goes is no news, because its runs do too.
fn listing_changes(file: &str, old: &[Listing], new: &[Listing]) -> Vec<Change> {
    let mut changes = Vec::new();
    for listing in new.iter().filter(|listing| !old.contains(listing)) {
        let is_earlier = |earlier: &&Listing| earlier.owner == listing.owner && !new.contains(earlier);
        let Some(earlier) = old.iter().find(is_earlier) else { continue };
        let kind = if listing.kind == SETTINGS_OF { ChangeKind::Settings } else { ChangeKind::Waits };
        let mut change = line_change(file, kind, &earlier.lines, &listing.lines);
        change.strategy = Some(listing.owner.clone());
        change.diff =
            diff(&earlier.lines, &listing.lines, |line| (line.split('=').next().unwrap_or(line), ""));
        changes.push(change);
    }
    changes
}

fn run_change(
    file: &str,
    check: Option<&String>,
    before: Option<&RecordedRun>,
    after: Option<&RecordedRun>,
) -> Option<Change> {
    let kind = match (before, after) {
        (None, _) => ChangeKind::New,
        (_, None) => ChangeKind::Removed,
        (Some(old), Some(new)) if old == new => return None,
        (Some(old), Some(new)) if old.verdict != new.verdict => ChangeKind::Verdict,
        (Some(old), Some(new)) if old.figures != new.figures => ChangeKind::Figures,
        (Some(old), Some(new)) if old.same_but_for_waits(new) => ChangeKind::Waits,
        _ => ChangeKind::Steps,
    };
    let steps = |run: Option<&RecordedRun>| run.map(|run| run.steps.clone()).unwrap_or_default();
    let mut change = line_change(file, kind, &steps(before), &steps(after));
    let run = after.or(before)?;
    match check {
        Some(check) => (change.scenario, change.strategy) = (run.name.clone(), Some(check.clone())),
        None => (change.strategy, change.server) = (Some(run.name.clone()), Some(run.server.clone())),
    }
    (change.old_run, change.new_run) = (before.cloned(), after.cloned());
    match kind {
        ChangeKind::Verdict | ChangeKind::New | ChangeKind::Removed => {
            change.before = before.map(|run| run.verdict.clone());
            change.after = after.map(|run| run.verdict.clone());
        }
        ChangeKind::Figures => {
            change.before = before.map(|run| run.figures.clone());
            change.after = after.map(|run| run.figures.clone());
        }
        ChangeKind::Steps | ChangeKind::Waits | ChangeKind::Settings => {}
    }
    Some(change)
}

fn line_change(file: &str, kind: ChangeKind, before: &[String], after: &[String]) -> Change {
    let first_difference = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    Change {
        scenario: file.to_owned(),
        strategy: None,
        server: None,
        check: None,
        kind,
        before: before.get(first_difference).cloned(),
        after: after.get(first_difference).cloned(),
        file: file.to_owned(),
        diff: diff(before, after, without_length),
        old_run: None,
        new_run: None,
    }
}
