//! Which runs of a revision a new run takes the place of.
//!
//! A pull request that renames a strategy, a check or a call has only new and removed runs. Were those
//! not held against each other, it could drop its key as well, and pass.

use super::changes::{Change, ChangeKind, Review};
use super::record::{RecordedRun, Snapshot, without_call};

pub(super) struct Succession<'a> {
    review: &'a Review,
    /// The removed runs that no new one has been found to continue.
    unclaimed: Vec<&'a Change>,
}

impl<'a> Succession<'a> {
    pub fn new(review: &'a Review) -> Self {
        Self { review, unclaimed: review.runs_of_kind(ChangeKind::Removed).collect() }
    }

    /// Whether `new` is a removed run under another name. Each removed run answers for only one new one.
    pub fn take_as_renamed(&mut self, new: &Change, is_alike: impl Fn(&RecordedRun) -> bool) -> bool {
        let is_renamed =
            |gone: &&Change| self.may_replace(new, gone) && gone.old_run.as_ref().is_some_and(&is_alike);
        let Some(index) = self.unclaimed.iter().position(is_renamed) else { return false };
        self.unclaimed.remove(index);
        true
    }

    /// The removed runs that `new` is held against, which may be none. `None` if it tests what the
    /// revision did not, so that its finding may be an old one.
    pub fn predecessors(&self, new: &Change) -> Option<Vec<&'a RecordedRun>> {
        let replaced = self.unclaimed.iter().filter(|gone| self.may_replace(new, gone));
        let runs: Vec<&RecordedRun> = replaced.filter_map(|gone| gone.old_run.as_ref()).collect();
        if !runs.is_empty() || self.comes_from_a_changed_program(new) { Some(runs) } else { None }
    }

    /// The removed runs that nothing takes the place of.
    pub fn dropped(&self) -> Vec<&'a Change> {
        let is_replaced =
            |gone: &Change| self.review.runs_of_kind(ChangeKind::New).any(|new| self.may_replace(new, gone));
        self.unclaimed.iter().copied().filter(|gone| !is_replaced(gone)).collect()
    }

    fn may_replace(&self, new: &Change, gone: &Change) -> bool {
        match (&new.check, &gone.check) {
            (None, None) => {
                new.file == gone.file && (new.server == gone.server || new.strategy == gone.strategy)
            }
            (Some(_), Some(_)) => {
                let is_renamed_check =
                    self.stored(&new.file).is_none() && self.review.left_over.contains(&gone.file);
                (new.file == gone.file || is_renamed_check)
                    && without_call(&new.scenario) == without_call(&gone.scenario)
            }
            _ => false,
        }
    }

    /// A real program's calls decide which runs it gets, so one that gains a call gains runs too. A new
    /// run is only put down to a new scenario where all the program's other runs are as they were.
    fn comes_from_a_changed_program(&self, new: &Change) -> bool {
        if new.check.is_none() {
            return false;
        }
        let Some(stored) = self.stored(&new.file) else {
            return self.review.runs_of_kind(ChangeKind::Removed).any(|gone| self.may_replace(new, gone));
        };
        let had_scenario =
            stored.runs.iter().any(|old| without_call(&old.name) == without_call(&new.scenario));
        had_scenario
            || self.review.changes.iter().any(|other| other.file == new.file && other.old_run.is_some())
    }

    fn stored(&self, file: &str) -> Option<&'a Snapshot> {
        self.review.stored.get(file)
    }
}
