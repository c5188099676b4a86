//! Names the built-in design that a server behaves like.

use super::finding::{DuplicateCause, Grade, ProbeFinding};
use super::probe::{EffectSource, Probe};
use super::result::{Probed, ServerChecked};
use super::story::Exchange;

pub struct Likeness {
    pub design: &'static str,
    /// The scenario in which that design breaks a client that does all it can, if there is one.
    pub weakness: Option<&'static str>,
}

/// How a probe ended, as far as it tells designs apart.
#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Held,
    Twice,
    Stuck,
    Repeated,
    Other,
}

const TELLING: [Probe; 6] = [
    Probe::HeldEffect,
    Probe::Restart,
    Probe::KilledBeforeEffect,
    Probe::KilledAfterEffect,
    Probe::DownstreamError,
    Probe::DownstreamReplyLost,
];

impl ServerChecked {
    pub fn likeness(&self) -> Option<Likeness> {
        use DuplicateCause::{KeysIgnored, LeaseRanOut, RacedIntoDuplicates};
        use Mark::*;
        // A design is about the server's own store, of which its downstream writes show nothing.
        if self.source == EffectSource::StandIn || self.is_worker {
            return None;
        }
        let like = |design, scenario| Some(Likeness { design, weakness: Some(scenario) });
        let has = |cause| self.probed.iter().any(|probed| probed.finding == ProbeFinding::Duplicate(cause));
        if has(KeysIgnored) {
            return like("no-keys", "response-lost");
        }
        let races = has(RacedIntoDuplicates);
        match TELLING.map(|probe| self.mark(probe)) {
            [Held, Twice, Held, Twice, Held, Twice] => like("memory-keys", "server-crash"),
            [Twice, Held, Held, Twice, Held, Twice] if has(LeaseRanOut) => like("lease", "slow-timeout"),
            [Twice, Held, Held, Twice, Held, Twice] if races => like("check-then-write", "racing-copies"),
            [Held, Held, Stuck, Stuck, Held, Twice] => like("release-on-error", "handler-fails"),
            [Held, Held, Stuck, Stuck, Repeated, Repeated] => like("store-errors", "handler-fails"),
            [Held, Held, Held, Held, Held, Held] if self.has_passed_every_step() => {
                let design = if self.was_busy_after_kill() { "fenced-lease" } else { "transactional" };
                Some(Likeness { design, weakness: None })
            }
            _ if races && self.mark(Probe::Repeat) == Held => like("check-then-write", "racing-copies"),
            _ => None,
        }
    }

    /// Only the steps in its database show that the key and the work are kept together.
    fn has_passed_every_step(&self) -> bool {
        let steps = [Probe::KilledAtEachStep, Probe::CutAtEachStep, Probe::RacedAtEachStep];
        self.with(Grade::Fail).is_empty()
            && self.databases.iter().any(|database| self.steps.uses(database))
            && steps.map(|probe| self.mark(probe)) == [Mark::Held; 3]
    }

    fn result_of(&self, probe: Probe) -> Option<&Probed> {
        self.probed.iter().find(|probed| probed.probe == probe)
    }

    fn mark(&self, probe: Probe) -> Mark {
        let Some(probed) = self.result_of(probe) else { return Mark::Other };
        match &probed.finding {
            ProbeFinding::Passed | ProbeFinding::ConflictWhenDone => Mark::Held,
            ProbeFinding::KeyStuck | ProbeFinding::KeyStuckAfterKill => Mark::Stuck,
            ProbeFinding::ErrorRepeated { .. } => Mark::Repeated,
            ProbeFinding::Duplicate(_) => Mark::Twice,
            _ => Mark::Other,
        }
    }

    /// A claim outlived its server, and then ran out.
    fn was_busy_after_kill(&self) -> bool {
        let killed = [Probe::KilledBeforeEffect, Probe::KilledAfterEffect].map(|probe| self.result_of(probe));
        killed.iter().flatten().flat_map(|probed| probed.story.exchanges()).any(Exchange::is_busy)
    }
}
