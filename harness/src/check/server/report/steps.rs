//! The words for a probe at each step: which step was disturbed, what came of it, and what to change there.

use serde_json::{Value, json};

use super::advice::tone;
use super::story::amount;
use crate::check::server::judge::{
    CleanSteps, DuplicateCause, EffectCount, Grade, ProbeFinding, Probed, ServerChecked, StepFault,
    StepResult, WorkStep,
};
use crate::core::input::Word;
use crate::core::input::word::{list, some_of};
use crate::core::report::document::{Cell, Document};

const FENCE: &str = "In the transaction that writes, go on only if the claim is still this attempt's own. Or put the key in a unique column of the row that you write.";
const AFTER_A_POP: &str = "That command takes the job out of Redis, and nothing has a record of it yet. Take jobs with BLMOVE, or from a stream. If your queue's library does this, as Celery does, no change to the job helps: leave out that --database to test the rest.";

/// A finding in a word or two. They are stable, for programs.
pub(super) fn why(finding: &ProbeFinding) -> Option<&'static str> {
    Some(match finding {
        ProbeFinding::Duplicate(_) => "duplicate",
        ProbeFinding::AnsweredTooEarly | ProbeFinding::RetrySkipped => "false success",
        ProbeFinding::KeyStuck | ProbeFinding::KeyStuckAfterKill => "key stuck",
        ProbeFinding::JobLostInKill | ProbeFinding::JobDropped => "lost",
        ProbeFinding::ErrorRepeated { .. } => "error repeated",
        ProbeFinding::ConflictWhenDone | ProbeFinding::RepeatNotReplayed => "not replayed",
        ProbeFinding::ServerExited => "crashed",
        ProbeFinding::NeededRestart => "needed a restart",
        ProbeFinding::OneAtATime => "not raced",
        _ => return None,
    })
}

/// As in "fail, duplicate".
pub(super) fn verdict(finding: &ProbeFinding) -> String {
    if let ProbeFinding::NotRun(why) = finding {
        return format!("{}, {why}", finding.grade());
    }
    match why(finding) {
        Some(why) => format!("{}, {why}", finding.grade()),
        None => finding.grade().to_string(),
    }
}

/// Lists every step, and marks the one whose story follows.
pub(super) fn add_table(document: &mut Document, steps: &CleanSteps, probed: &Probed) {
    let shown = probed.worst_step().filter(|worst| worst.finding != ProbeFinding::Passed);
    let rows = probed.steps.iter().map(|result| {
        let is_shown = shown.is_some_and(|shown| std::ptr::eq(shown, result) && result.trial.is_some());
        let verdict = verdict(&result.finding) + if is_shown { " (traced below)" } else { "" };
        vec![
            Cell::text(steps.name_of(result.disturbance)),
            Cell::number(result.effects.map_or("-".to_owned(), |effects| effects.to_string())),
            Cell::text(verdict).tone(tone(result.finding.grade())),
        ]
    });
    document.table(["Disturbed step", "Effects", "Verdict"], rows);
}

pub(super) fn json(
    checked: &ServerChecked,
    result: &StepResult,
    general: (Option<String>, Option<String>),
) -> Value {
    let (cause, fix) = advice(checked, result, general);
    let counts: Vec<Value> = result.counts.iter().map(count_json).collect();
    json!({
        "step": checked.steps.name_of(result.disturbance),
        "verdict": result.finding.grade().name(),
        "why": why(&result.finding),
        "effects": result.effects,
        "counts": counts,
        "cause": cause,
        "fix": fix,
    })
}

fn count_json(tally: &EffectCount) -> Value {
    json!({"of": tally.name(), "count": tally.count, "expected": tally.usual})
}

/// The other steps at which the probe found the same as at `worst`, as a sentence to append.
pub(super) fn elsewhere(steps: &CleanSteps, probed: &Probed, worst: &StepResult) -> String {
    let mut names = Vec::new();
    for result in probed.steps.iter().filter(|result| !std::ptr::eq(*result, worst)) {
        if result.finding.grade() == worst.finding.grade() && why(&result.finding) == why(&worst.finding) {
            names.push(format!("`{}`", steps.name_of(result.disturbance)));
        }
    }
    match names.len() {
        0 => String::new(),
        1..=8 => format!(" The same at {}.", list(&names, "and")),
        _ => format!(" The same at {}.", some_of(&names)),
    }
}

/// The cause and the fix. `general` are those of its finding, which know nothing of steps.
pub(super) fn advice(
    checked: &ServerChecked,
    result: &StepResult,
    general: (Option<String>, Option<String>),
) -> (Option<String>, Option<String>) {
    let (Some(cause), Some(_)) = (&general.0, result.trial) else { return general };
    let at = StepInContext { steps: &checked.steps.all, result, is_job: checked.is_worker };
    let (outcome, fix) = match &result.finding {
        ProbeFinding::Duplicate(DuplicateCause::KeysIgnored) => (cause.clone(), None),
        ProbeFinding::Duplicate(cause) => (at.duplicate(*cause), Some(at.fix_for_duplicate(*cause))),
        finding if finding.is_false_success() => (at.false_success(), Some(at.fix_for_false_success())),
        finding if finding.is_stuck_key() => (
            "the key stayed busy, so the client can never learn the result.".to_owned(),
            Some("Claim the key in the transaction that does the work, so that both are undone together. Or give the claim a lease, and check in that transaction that it still holds. If your lease is just longer, raise --patience.".to_owned()),
        ),
        finding if finding.is_lost_job() && is_pop(at.step()) => (cause.clone(), Some(AFTER_A_POP.to_owned())),
        _ => (cause.clone(), None),
    };
    (Some(format!("{}: {outcome}", at.fault())), fix.or(general.1))
}

struct StepInContext<'a> {
    steps: &'a [WorkStep],
    result: &'a StepResult,
    is_job: bool,
}

impl StepInContext<'_> {
    fn step(&self) -> &WorkStep {
        &self.steps[self.result.disturbance.step]
    }

    fn later(&self) -> impl Iterator<Item = &WorkStep> {
        self.steps[self.result.disturbance.step + 1..].iter()
    }

    /// The next step that writes. Failing that, whichever is next.
    fn next(&self) -> Option<&WorkStep> {
        self.later().find(|step| step.writes).or(self.later().next())
    }

    /// The latest write up to the disturbed step, which may itself be only a `begin` or a `commit`.
    fn last_write(&self) -> Option<&WorkStep> {
        self.steps[..=self.result.disturbance.step].iter().rfind(|step| step.writes)
    }

    /// As in "killed after `insert into orders` and before `insert into keys`".
    fn fault(&self) -> String {
        let name = &self.step().name;
        let before = self.next().map(|next| format!(" and before `{}`", next.name)).unwrap_or_default();
        match self.result.disturbance.fault {
            StepFault::KillBefore => format!("killed before `{name}`"),
            StepFault::Kill => format!("killed after `{name}`{before}"),
            StepFault::Cut => format!("`{name}` was carried out, and its reply lost"),
            StepFault::Race => format!("held after `{name}`{before}"),
            StepFault::Refuse => format!("`{name}` got 503"),
        }
    }

    fn repeated(&self) -> Vec<&EffectCount> {
        self.result.counts.iter().filter(|tally| tally.times() > 1).collect()
    }

    fn missing(&self) -> Vec<&EffectCount> {
        self.result.counts.iter().filter(|tally| tally.times() == 0).collect()
    }

    fn is_stored_once(&self) -> bool {
        self.result.counts.iter().any(|tally| !tally.is_downstream() && tally.times() == 1)
            && self.repeated().iter().all(|tally| tally.is_downstream())
    }

    /// Whether work in the background takes `write` from a database, as the sender of an outbox does.
    fn has_sender(&self, write: &str) -> bool {
        let mut up_to_write = self.steps.iter().take_while(|step| step.name != write);
        up_to_write.any(|step| step.is_after_reply && step.is_marked_statement())
    }

    fn duplicate(&self, cause: DuplicateCause) -> String {
        let how = match cause {
            DuplicateCause::DownstreamKeyChanged => "the write was sent again under a new key",
            DuplicateCause::LeaseRanOut if self.is_job => {
                "the queue gave the job to a second worker, and both finished it"
            }
            DuplicateCause::LeaseRanOut => {
                "the claim ran out, a retry took it over, and both finished the work"
            }
            DuplicateCause::RacedIntoDuplicates if self.is_stored_once() => "a retry made the call too",
            DuplicateCause::RacedIntoDuplicates => "a retry found the key unused too, and both did the work",
            _ if self.is_job => "the job was run again",
            _ => "the work was run again",
        };
        match list(self.repeated().into_iter().map(amount), "and") {
            amounts if amounts.is_empty() => format!("{how}."),
            amounts => format!("{how}, which made {amounts}."),
        }
    }

    fn fix_for_duplicate(&self, cause: DuplicateCause) -> String {
        let source = if self.is_job { "the job's ID" } else { "the client's key" };
        let repeated = self.repeated();
        if cause == DuplicateCause::DownstreamKeyChanged {
            return format!("Make the downstream key from {source}, so that every attempt has the same one.");
        }
        if let Some(write) = repeated.first().filter(|_| repeated.iter().all(|tally| tally.is_downstream())) {
            return format!(
                "No transaction of yours can undo {}. Pass a key made from {source} on with it. If you do, name it with --downstream-key-header or --downstream-key-field.",
                write.name()
            );
        }
        let unique = format!("put {source} in a unique column of the row that you write");
        match (cause, self.last_write(), self.later().find(|step| step.writes)) {
            (DuplicateCause::RacedIntoDuplicates, ..) => {
                format!(
                    "Claim the key with an insert under a unique index, and do the work only if that made a row. Or {unique}."
                )
            }
            (DuplicateCause::LeaseRanOut, ..) if self.is_job => {
                format!("Any lease can run out while its job is still running, so {unique}.")
            }
            (DuplicateCause::LeaseRanOut, ..) => FENCE.to_owned(),
            (_, Some(done), Some(next)) if done.database.is_some() && done.database == next.database => {
                format!("{} Or {unique}.", join(done, next))
            }
            (_, Some(done), Some(next)) if done.database.is_some() && next.database.is_some() => {
                format!(
                    "`{}` and `{}` go to two stores, which share no transaction. So {unique}.",
                    done.name, next.name
                )
            }
            (DuplicateCause::RanAgainAfterUnknown, ..) => {
                format!(
                    "A lost reply means unknown, and not undone. Have a repeat check in its own transaction whether the work is done, or {unique}."
                )
            }
            _ => format!("Record that the work is done in the transaction that does it, or {unique}."),
        }
    }

    fn false_success(&self) -> String {
        let who =
            if self.result.finding == ProbeFinding::AnsweredTooEarly { "the request" } else { "the retry" };
        format!("{who} was told of a success, with {}.", list(self.missing().into_iter().map(amount), "and"))
    }

    fn fix_for_false_success(&self) -> String {
        let missing = self.missing();
        if let Some(write) = missing.first().filter(|_| missing.iter().all(|tally| tally.is_downstream())) {
            if self.step().is_after_reply && self.has_sender(write.name()) {
                return format!(
                    "Have the sender mark its work as done only after {}, and retry that under a key until then. If it does, and just comes later, raise --patience.",
                    write.name()
                );
            }
            return format!(
                "Store {} in an outbox table, in the same transaction, and have a sender retry it under a key until it is done. If you do, and it just comes later, raise --patience. If it may be lost, name it with --harmless.",
                write.name()
            );
        }
        match (self.last_write(), self.later().find(|step| step.writes)) {
            (Some(done), Some(next)) if done.database.is_some() && done.database == next.database => {
                join(done, next)
            }
            _ => "Mark the key as done only in the transaction that does the work.".to_owned(),
        }
    }
}

/// Whether it is a command of Redis that removes an item and returns it.
fn is_pop(step: &WorkStep) -> bool {
    let command = step.name.split(' ').next().unwrap_or_default();
    ["lpop", "rpop", "lmpop", "spop", "zpopmin", "zpopmax", "zmpop"]
        .contains(&command.trim_start_matches('b'))
}

/// The advice to commit two writes together. An exchange that cannot be read may be a commit, so it is not named.
fn join(done: &WorkStep, next: &WorkStep) -> String {
    if done.is_unread {
        return "Put the work and the record that it is done in one transaction.".to_owned();
    }
    format!("Put `{}` and `{}` in one transaction.", done.name, next.name)
}

/// How many of its steps share the grade of the probe, as in "at 2 of 5 steps".
pub(super) fn extent(probed: &Probed) -> String {
    let grade = probed.finding.grade();
    let all = probed.steps.iter().filter(|result| result.finding.grade() != Grade::Skipped).count();
    let noun = if all == 1 { "step" } else { "steps" };
    match probed.steps.iter().filter(|result| result.finding.grade() == grade).count() {
        alike if matches!(grade, Grade::Pass | Grade::Skipped) || alike == 0 => format!("at {all} {noun}"),
        alike => format!("at {alike} of {all} {noun}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::server::judge::{CountOf, Disturbance, StepAction, StepId};

    fn statement(name: &str, is_after_reply: bool) -> WorkStep {
        WorkStep {
            id: StepId { action: StepAction::Statement { shape: 1, is_marked: true }, turn: 0 },
            name: name.to_owned(),
            database: Some("DB".to_owned()),
            is_unread: false,
            writes: true,
            in_transaction: false,
            is_after_reply,
        }
    }

    #[test]
    fn a_server_that_has_an_outbox_is_not_told_to_get_one() {
        let killed = Disturbance { step: 0, fault: StepFault::Kill };
        let mut result = StepResult::new(killed, Some(3), ProbeFinding::AnsweredTooEarly);
        result.counts =
            vec![EffectCount { of: CountOf::Write("POST /emails".to_owned()), count: 0, usual: 1 }];
        let fix =
            |step| StepInContext { steps: &[step], result: &result, is_job: false }.fix_for_false_success();
        assert!(fix(statement("update outbox", true)).contains("as done only after POST /emails"));
        assert!(fix(statement("commit", false)).contains("Store POST /emails in an outbox table"));
    }

    #[test]
    fn a_command_that_keeps_the_job_in_redis_is_no_pop() {
        let names = ["brpop", "bzpopmin (2)", "brpoplpush", "blmove", "delete from jobs"];
        assert_eq!(names.map(|name| is_pop(&statement(name, false))), [true, true, false, false, false]);
    }
}
