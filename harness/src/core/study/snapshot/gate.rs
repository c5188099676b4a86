//! `snapshot --base`: which changes against an earlier revision make a pull request fail.

use super::changes::{Change, Review};
use super::file::SnapshotFile;
use super::record::{NOT_TESTED, ONLY_WARNS, PROBE_FAILED, RecordedRun, Snapshot, without_call};
use super::succession::Succession;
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
    /// The runs with a verdict that their gate rules out, but with nothing in the revision to be held against.
    pub new_findings: Vec<Regression<'a>>,
    /// The runs of the revision that are gone, with none in their place.
    pub dropped: Vec<&'a Change>,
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
        if run.verdict == ONLY_WARNS {
            return self.allows(scenario, &run.name, &run.figures);
        }
        let does_it = Harm::parse(self.verdict).is_ok_and(|harm| run.does(harm));
        self.allows(scenario, &run.name, if does_it { self.verdict } else { &run.verdict })
    }

    /// `scenario` may go on with `@` and a call. An entry that does not, covers all its calls.
    pub fn covers(&self, scenario: &str, strategy: &str) -> bool {
        (word::same(&self.scenario, scenario) || word::same(&self.scenario, without_call(scenario)))
            && self.strategy.as_ref().is_none_or(|own| word::same(own, strategy))
    }
}

impl Gate {
    /// All that it rules out, of what a run does.
    fn harms(&self, run: &RecordedRun) -> Vec<&'static str> {
        match [PROBE_FAILED, NOT_TESTED].into_iter().find(|verdict| run.verdict == *verdict) {
            Some(verdict) => vec![verdict],
            None => self.fail_on.iter().filter(|harm| run.does(**harm)).map(|harm| harm.name()).collect(),
        }
    }

    /// The worst that the changed run does, and none of the `earlier` ones did.
    fn regression<'a>(&self, change: &'a Change, earlier: &[&RecordedRun]) -> Option<Regression<'a>> {
        let run = change.new_run.as_ref()?;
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
    /// `review` holds `wanted` against the files of the revision.
    pub fn new(
        name: &'a str,
        gates: &'a [Gate],
        wanted: &[SnapshotFile],
        review: &'a Review,
        working: &'a Review,
    ) -> Self {
        let gate_of = |change: &Change| gates.iter().find(|gate| gate.check == change.check);
        let mut succession = Succession::new(review);
        let (mut regressions, mut new_findings, mut unused) = (Vec::new(), Vec::new(), Vec::new());
        let mut newcomers = Vec::new();
        for change in &review.changes {
            let (Some(gate), Some(run)) = (gate_of(change), &change.new_run) else { continue };
            if let Some(old) = &change.old_run {
                regressions.extend(gate.regression(change, &[old]));
            } else if !succession.take_as_renamed(change, |old| gate.harms(old) == gate.harms(run)) {
                newcomers.push((gate, change));
            }
        }
        for (gate, change) in newcomers {
            match succession.predecessors(change) {
                Some(earlier) => regressions.extend(gate.regression(change, &earlier)),
                None => new_findings.extend(gate.regression(change, &[])),
            }
        }
        new_findings.retain(|found| !found.is_accepted && found.harm != NOT_TESTED);

        let now: Vec<_> = wanted.iter().map(|file| (&file.name, Snapshot::parse(&file.text))).collect();
        for gate in gates {
            let idle = gate.accepted.iter().filter(|entry| gate.is_outdated(entry, &now));
            unused.extend(idle.map(|entry| (gate.check.as_deref(), entry)));
        }
        let (dropped, is_empty) = (succession.dropped(), review.stored.is_empty());
        Self { name, regressions, new_findings, dropped, unused, is_empty, working }
    }

    pub fn failures(&self) -> Vec<&Regression<'a>> {
        self.regressions.iter().filter(|found| !found.is_accepted && found.harm != NOT_TESTED).collect()
    }

    /// The runs that were tested in the revision, and may hide anything now.
    pub fn untested(&self) -> Vec<&Regression<'a>> {
        self.regressions.iter().filter(|found| !found.is_accepted && found.harm == NOT_TESTED).collect()
    }

    pub fn conclusion(&self) -> Conclusion {
        Conclusion::of(self.working.is_stale() || !self.failures().is_empty(), !self.untested().is_empty())
    }
}
