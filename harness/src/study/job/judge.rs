//! Holds one run of a job against its clean run, and says when a run has tested nothing.

use retrylab_mock_service::Micros;

use super::claim::claim;
use super::count::{count_writes, first_damage};
use super::diagnose::diagnose;
use super::story::story;
use super::{
    CallRole, CleanRun, CommandEnd, Harmless, JobCall, JobRun, LeftBehind, Unreadable, WriteCount, remarks,
};
use crate::model::outcome::{JobEffects, Tally, Verdict};
use crate::model::trace::Run;
use crate::study::client_check::Trial;

/// Why a run tested nothing, or not enough to pass.
#[derive(Clone, Debug, PartialEq)]
pub enum NotTested {
    NoCall,
    Unreadable(Unreadable),
    TimedOut(Micros),
    ServiceTimedOut(Micros),
    LeftAProcess(Micros),
    /// `could_write` is a call that was taken for harmless, and might not be.
    NoWrite {
        could_write: Option<String>,
    },
    FaultNotMet,
    KeyUsedBefore,
    /// The run made this write, which the clean run does not.
    UnexpectedWrite(String),
    /// Before it wrote again, the command looked for its write with this call, which we cannot answer.
    LookedFirst(String),
    /// The user's service counted more effects than the calls that reached it can explain.
    CountedTooMany,
    CleanRunFailed,
    CleanRunLacksSuccessText,
    CleanRunRedirected,
    /// The user's service counted fewer effects than the job has writes.
    CleanRunUncounted {
        writes: u64,
        effects: u64,
    },
    /// An operation, and how many writes to it each clean run made.
    CleanRunsDiffer(String, usize, usize),
}

pub struct Judge<'a> {
    pub clean: &'a CleanRun,
    /// The longest that the gateway holds a call.
    pub patience: Micros,
}

impl Judge<'_> {
    /// `missed_its_fault` says that a write which was to get a fault was never sent.
    pub fn trial(&self, run: JobRun, missed_its_fault: bool) -> Trial {
        let writes = count_writes(self.clean, &run);
        let damaged = first_damage(self.clean, &run);
        let (outcome, receipt) = claim(&run);
        let effects = JobEffects {
            extra: writes.iter().map(WriteCount::extra).sum::<u64>() as u32,
            missing: writes.iter().map(WriteCount::missing).sum::<u64>() as u32,
            has_wrong_write: damaged.is_some(),
        };
        let tickets = run.counted.unwrap_or(writes.iter().map(|count| count.effects).sum());
        let tally = Tally { tickets, calls: run.calls.len() as u64, outcome, job: Some(effects) };

        let not_tested = self.why_not_tested(&run, &tally, &writes, missed_its_fault);
        let diagnosis =
            if not_tested.is_some() { None } else { diagnose(self.clean, &run, &tally, &writes, damaged) };
        let trace = story(self.clean, &run, &writes, outcome);
        Trial {
            remarks: remarks::about_run(self.clean, &run, self.patience),
            calls: run.calls.iter().map(|call| call.id).collect(),
            run: Run { tally, trace, receipt: None, script: run.script },
            stderr: run.stderr,
            writes,
            not_tested,
            diagnosis,
            receipt,
        }
    }

    /// Judges the clean runs themselves. Unless they work, no other run means anything.
    pub fn clean_trial(&self, mut second: JobRun) -> Trial {
        self.clean.identify_all(&mut second.calls);
        let unusable = self.why_unusable(&second);
        let mut trial = self.trial(second, false);
        if trial.not_tested.is_none() && unusable.is_some() && trial.run.tally.verdict() != Verdict::Duplicate
        {
            (trial.not_tested, trial.diagnosis) = (unusable, None);
        }
        trial
    }

    fn why_unusable(&self, run: &JobRun) -> Option<NotTested> {
        let writes: u64 = self.clean.writes.iter().map(|write| write.expected).sum();
        // After these the write is sent again, to the service's own address.
        let is_redirected =
            |call: &JobCall| call.request.is_write() && matches!(call.status, Some(301 | 307 | 308));
        if run.calls.iter().any(is_redirected) {
            Some(NotTested::CleanRunRedirected)
        } else if run.end == CommandEnd::Exited(0) && run.said_success == Some(false) {
            Some(NotTested::CleanRunLacksSuccessText)
        } else if !claim(run).0.is_success() {
            Some(NotTested::CleanRunFailed)
        } else if let Some((operation, first, second)) = self.clean.disagreement.clone() {
            Some(NotTested::CleanRunsDiffer(operation, first, second))
        } else {
            let effects = run.counted.filter(|effects| *effects < writes.max(1))?;
            Some(NotTested::CleanRunUncounted { writes, effects })
        }
    }

    fn why_not_tested(
        &self,
        run: &JobRun,
        tally: &Tally,
        writes: &[WriteCount],
        missed_its_fault: bool,
    ) -> Option<NotTested> {
        if let Some(unreadable) = run.unreadable {
            return Some(NotTested::Unreadable(unreadable));
        }
        if let CommandEnd::ServiceTimedOut(timeout) = run.end {
            return Some(NotTested::ServiceTimedOut(timeout));
        }
        if run.reused_a_key {
            return Some(NotTested::KeyUsedBefore);
        }
        let unexpected = run
            .calls
            .iter()
            .find(|call| call.request.is_write() && call.write.is_none() && call.was_accepted());
        let unexpected =
            unexpected.map(|call| NotTested::UnexpectedWrite(self.clean.name_of(&call.request, None)));
        if run.counted.is_some() && unexpected.is_some() && self.clean.disagreement.is_none() {
            // One count for all writes cannot say whether that write is in it.
            return unexpected;
        }
        if self.counted_too_many(run) {
            return Some(NotTested::CountedTooMany);
        }
        // A second effect that was seen stands, even if the command never ended.
        if tally.verdict() == Verdict::Duplicate {
            return self.looked_first(run, writes).map(NotTested::LookedFirst);
        }

        if let CommandEnd::TimedOut(timeout) = run.end {
            Some(NotTested::TimedOut(timeout))
        } else if run.calls.is_empty() && self.clean.calls.is_empty() {
            Some(NotTested::NoCall)
        } else if let LeftBehind::Killed(waited) = run.left_behind {
            Some(NotTested::LeftAProcess(waited))
        } else if self.clean.writes.is_empty()
            && self.clean.disagreement.is_none()
            && !run.calls.iter().any(|call| call.request.is_write())
        {
            let could_write = |call: &&JobCall| {
                !matches!(call.request.role, CallRole::Harmless(Harmless::Read | Harmless::Token))
            };
            let could_write =
                run.calls.iter().rfind(could_write).map(|call| self.clean.name_of(&call.request, None));
            Some(NotTested::NoWrite { could_write })
        } else if missed_its_fault {
            Some(NotTested::FaultNotMet)
        } else if matches!(tally.verdict(), Verdict::WrongWrite) {
            None
        } else {
            // It may be a fallback that does the missing write's work, or one more copy of it.
            unexpected
        }
    }

    fn counted_too_many(&self, run: &JobRun) -> bool {
        let (Some(counted), Some(in_clean_run)) = (run.counted, self.clean.counted) else { return false };
        let writes = run.calls.iter().filter(|call| call.request.is_write());
        let reached: u64 = writes.map(|call| call.upstream_statuses.len() as u64).sum();
        let clean_writes: u64 = self.clean.writes.iter().map(|write| write.expected).sum();
        // One write may make all the items that the others do not.
        counted > reached * (in_clean_run.saturating_sub(clean_writes) + 1)
    }

    /// The call with which the command looked for a write that was there, just before it sent it again.
    fn looked_first(&self, run: &JobRun, writes: &[WriteCount]) -> Option<String> {
        let mut look = None;
        for count in writes.iter().filter(|count| count.extra() > 0) {
            let is_attempt = |call: &JobCall| call.write == count.write;
            let written = run
                .calls
                .iter()
                .find(|call| is_attempt(call) && call.was_accepted() && !call.was_confirmed())?;
            let repeat = run.calls.iter().rposition(is_attempt)?;
            let before = run.calls.get(written.wrote_after?..repeat)?.last()?;
            if !before.got_empty_answer
                || !before.request.operation.path.starts_with(&written.request.operation.path)
            {
                return None;
            }
            look = Some(self.clean.name_of(&before.request, None));
        }
        look
    }
}
