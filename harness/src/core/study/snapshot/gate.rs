//! `snapshot --base`: which changes against an earlier revision make a pull request fail.

use super::changes::{Change, Review};
use super::file::{SnapshotFile, StoredFile};
use super::record::{NOT_TESTED, PROBE_FAILED, RecordedRun, Snapshot};
use crate::core::input::{Word, word};
use crate::core::model::harm::Harm;
use crate::core::model::outcome::Verdict;
use crate::core::study::Conclusion;

/// What may not newly happen to the simulated runs, or to those of one real program.
#[derive(Clone, Debug)]
pub struct Gate {
    /// `None` for the simulated runs.
    pub check: Option<String>,
    pub fail_on: Vec<Harm>,
    pub accepted: Vec<Accepted>,
}

/// One entry of `accept`: a known finding, which does not fail.
#[derive(Clone, Debug, PartialEq)]
pub struct Accepted {
    /// A scenario or a probe.
    pub scenario: String,
    /// `None` stands for every strategy.
    pub strategy: Option<String>,
    pub verdict: &'static str,
}

/// A run that has something now which its gate rules out.
pub struct Regression<'a> {
    pub change: &'a Change,
    /// A verdict, `undone`, or that it is no longer tested.
    pub harm: &'static str,
    pub is_accepted: bool,
}

/// How this checkout behaves against a revision.
pub struct BaseReview<'a> {
    /// The revision as the user named it.
    pub name: &'a str,
    pub regressions: Vec<Regression<'a>>,
    /// The entries of `accept` whose finding no run has, each with its check.
    pub unused: Vec<(Option<&'a str>, &'a Accepted)>,
    /// The revision has no snapshot that could be compared.
    pub is_empty: bool,
    /// The same runs against the working files.
    pub working: &'a Review,
}

impl Accepted {
    pub fn allows(&self, scenario: &str, strategy: &str, harm: &str) -> bool {
        let is_a_failed_probe = self.verdict == PROBE_FAILED && harm == Verdict::Duplicate.name();
        (self.verdict == harm || is_a_failed_probe) && self.covers(scenario, strategy)
    }

    /// Whether this run of `scenario` has the finding.
    pub fn occurs_in(&self, scenario: &str, run: &RecordedRun) -> bool {
        let does_it = Harm::parse(self.verdict).is_ok_and(|harm| run.does(harm));
        self.allows(scenario, &run.name, if does_it { self.verdict } else { &run.verdict })
    }

    /// `scenario` may go on with `@` and a call. An entry that does not, covers all its calls.
    pub fn covers(&self, scenario: &str, strategy: &str) -> bool {
        (word::same(&self.scenario, scenario) || word::same(&self.scenario, without_call(scenario)))
            && self.strategy.as_ref().is_none_or(|own| word::same(own, strategy))
    }
}

pub fn without_call(scenario: &str) -> &str {
    scenario.split('@').next().unwrap_or(scenario)
}

impl Gate {
    /// All that it rules out, of what a run does.
    fn harms(&self, run: &RecordedRun) -> Vec<&'static str> {
        match [PROBE_FAILED, NOT_TESTED].into_iter().find(|verdict| run.verdict == *verdict) {
            Some(verdict) => vec![verdict],
            None => self.fail_on.iter().filter(|harm| run.does(**harm)).map(|harm| harm.name()).collect(),
        }
    }

    /// `base` is the file of the run in the revision.
    fn regression<'a>(&self, change: &'a Change, base: &Snapshot, review: &Review) -> Option<Regression<'a>> {
        let run = change.new_run.as_ref()?;
        let mut earlier: Vec<&RecordedRun> = change.old_run.iter().collect();
        // A program that gains or renames a call has new runs of an old scenario. They take the place of those that are gone.
        if earlier.is_empty() {
            let is_akin = |old: &&RecordedRun| without_call(&old.name) == without_call(&run.name);
            if self.check.is_none() || !base.runs.iter().any(|old| is_akin(&old)) {
                return None;
            }
            let gone =
                review.changes.iter().filter(|other| other.file == change.file && other.new_run.is_none());
            earlier.extend(gone.filter_map(|other| other.old_run.as_ref()).filter(is_akin));
        }
        let mut harms = self.harms(run);
        harms.retain(|harm| !earlier.iter().any(|old| self.harms(old).contains(harm)));
        let is_accepted =
            |harm: &str| self.accepted.iter().any(|entry| entry.allows(&change.scenario, &run.name, harm));
        let harm = harms.iter().find(|harm| !is_accepted(harm)).or(harms.first())?;
        Some(Regression { change, harm, is_accepted: is_accepted(harm) })
    }

    /// Whether the entry's scenario has run, and no run of it has the finding.
    fn is_outdated(&self, entry: &Accepted, files: &[(&String, Snapshot)]) -> bool {
        let mut runs = Vec::new();
        for (file, snapshot) in files.iter().filter(|(_, snapshot)| snapshot.check == self.check) {
            runs.extend(
                snapshot.runs.iter().map(|run| (if self.check.is_some() { &run.name } else { *file }, run)),
            );
        }
        runs.retain(|(scenario, run)| entry.covers(scenario, &run.name));
        !runs.is_empty() && !runs.iter().any(|(scenario, run)| entry.occurs_in(scenario, run))
    }
}

impl<'a> BaseReview<'a> {
    /// `review` holds `wanted` against `base`, which are the files of the revision.
    pub fn new(
        name: &'a str,
        gates: &'a [Gate],
        wanted: &[SnapshotFile],
        base: &[StoredFile],
        review: &'a Review,
        working: &'a Review,
    ) -> Self {
        let (mut regressions, mut unused) = (Vec::new(), Vec::new());
        let earlier: Vec<(&String, Snapshot)> =
            base.iter().map(|file| (&file.name, Snapshot::parse(&file.text))).collect();
        for change in &review.changes {
            if let Some(gate) = gates.iter().find(|gate| gate.check == change.check)
                && let Some((_, snapshot)) = earlier.iter().find(|(name, _)| **name == change.file)
            {
                regressions.extend(gate.regression(change, snapshot, review));
            }
        }
        let now: Vec<_> = wanted.iter().map(|file| (&file.name, Snapshot::parse(&file.text))).collect();
        for gate in gates {
            let idle = gate.accepted.iter().filter(|entry| gate.is_outdated(entry, &now));
            unused.extend(idle.map(|entry| (gate.check.as_deref(), entry)));
        }
        Self { name, regressions, unused, is_empty: base.is_empty(), working }
    }

    pub fn failures(&self) -> Vec<&Regression<'a>> {
        self.regressions.iter().filter(|found| !found.is_accepted && found.harm != NOT_TESTED).collect()
    }

    /// The runs that were tested in the revision, and may hide anything now.
    pub fn untested(&self) -> Vec<&Regression<'a>> {
        self.regressions.iter().filter(|found| found.harm == NOT_TESTED).collect()
    }

    pub fn conclusion(&self) -> Conclusion {
        Conclusion::of(self.working.is_stale() || !self.failures().is_empty(), !self.untested().is_empty())
    }
}
