//! Holds new snapshots against the stored ones, and sorts the changes by how much they matter.

use serde::Serialize;

use super::record::without_length;
use super::{RecordedRun, SUMMARY, Snapshot, SnapshotFile, StoredFile};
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
        New = "new",
        Removed = "removed",
    }
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub scenario: String,
    /// `None` for a change to the file that belongs to no one run.
    pub strategy: Option<String>,
    /// `None` where `strategy` is.
    pub server: Option<String>,
    pub kind: ChangeKind,
    /// The verdict, the figures, or the first line that differs.
    pub before: Option<String>,
    pub after: Option<String>,
    #[serde(skip)]
    pub diff: Vec<DiffLine>,
    /// The verdict that the run has now.
    #[serde(skip)]
    pub verdict: Option<Verdict>,
}

/// The result of `snapshot`.
pub struct Review {
    pub changes: Vec<Change>,
    /// The names of left-over files that an update does not delete, because it did not write them.
    pub copies: Vec<String>,
    /// How many left-over files an update deletes.
    pub to_delete: usize,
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
            changes.extend(file_changes(&file.name, before.map(|stored| &*stored.text), Some(&file.text)));
        }
        for left_over in stored.iter().filter(|stored| wanted.iter().all(|file| file.name != stored.name)) {
            changes.extend(file_changes(&left_over.name, Some(&left_over.text), None));
            if left_over.is_copy() {
                copies.push(left_over.name.clone());
            } else {
                to_delete += 1;
            }
        }
        // The summary repeats the results, so a change to it is news only if no result has changed.
        let changes_result = |change: &Change| {
            change.scenario != SUMMARY && !matches!(change.kind, ChangeKind::Steps | ChangeKind::Waits)
        };
        if changes.iter().any(changes_result) {
            changes.retain(|change| change.scenario != SUMMARY);
        }
        changes.sort_by_key(|change| (change.kind, change.rank_by_harm()));
        Self { changes, copies, to_delete, written: None }
    }

    pub fn conclusion(&self) -> Conclusion {
        let differs = if self.written.is_some() { !self.copies.is_empty() } else { !self.changes.is_empty() };
        if differs { Conclusion::Failed } else { Conclusion::Passed }
    }
}

impl Change {
    /// The run that has changed, as in "agentic" or "agentic on lease".
    pub fn run_name(&self) -> Option<String> {
        Some(server::qualify(self.strategy.as_ref()?, self.server.as_ref()?))
    }

    /// Among changed verdicts, the worst new one goes first.
    fn rank_by_harm(&self) -> u8 {
        if self.kind != ChangeKind::Verdict {
            return 0;
        }
        match self.verdict {
            Some(Verdict::Duplicate) => 0,
            Some(Verdict::FalseSuccess | Verdict::WrongWrite) => 1,
            Some(Verdict::FalseFailure) => 2,
            Some(Verdict::Unresolved | Verdict::CleanFailure) => 3,
            Some(Verdict::Ok) | None => 4,
        }
    }
}

/// `None` stands for a file that is not there.
fn file_changes(scenario: &str, before: Option<&str>, after: Option<&str>) -> Vec<Change> {
    if before == after {
        return Vec::new();
    }
    let (old, new) =
        (Snapshot::parse(before.unwrap_or_default()), Snapshot::parse(after.unwrap_or_default()));
    let mut changes = Vec::new();
    if before.is_some() && after.is_some() && old.faults != new.faults {
        let line = |faults: &str| [format!("Faults: {faults}")];
        changes.push(line_change(scenario, ChangeKind::Steps, &line(&old.faults), &line(&new.faults)));
    }
    for run in &new.runs {
        let earlier = old.runs.iter().find(|earlier| earlier.is_same_pair(run));
        changes.extend(run_change(scenario, earlier, Some(run)));
    }
    for run in &old.runs {
        if new.runs.iter().all(|later| !later.is_same_pair(run)) {
            changes.extend(run_change(scenario, Some(run), None));
        }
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
        changes.push(line_change(scenario, kind, &lines(before), &lines(after)));
    }
    changes
}

fn run_change(scenario: &str, before: Option<&RecordedRun>, after: Option<&RecordedRun>) -> Option<Change> {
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
    let mut change = line_change(scenario, kind, &steps(before), &steps(after));
    change.strategy = Some(after.or(before)?.strategy.clone());
    change.server = Some(after.or(before)?.server.clone());
    change.verdict = after.map(|run| run.verdict);
    match kind {
        ChangeKind::Verdict | ChangeKind::New | ChangeKind::Removed => {
            change.before = before.map(|run| run.verdict.to_string());
            change.after = after.map(|run| run.verdict.to_string());
        }
        ChangeKind::Figures => {
            change.before = before.map(|run| run.figures.clone());
            change.after = after.map(|run| run.figures.clone());
        }
        ChangeKind::Steps | ChangeKind::Waits => {}
    }
    Some(change)
}

fn line_change(scenario: &str, kind: ChangeKind, before: &[String], after: &[String]) -> Change {
    let first_difference = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    Change {
        scenario: scenario.to_owned(),
        strategy: None,
        server: None,
        kind,
        before: before.get(first_difference).cloned(),
        after: after.get(first_difference).cloned(),
        diff: diff(before, after, without_length),
        verdict: None,
    }
}
