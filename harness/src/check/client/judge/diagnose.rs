//! Works out from a job's calls why it got the result that it did.

use retrylab_mock_service::Event;
use serde::Serialize;

use super::count::WriteCount;
use super::damage::Damage;
use super::model::{self, ModelsPart};
use super::setup::Starts;
use crate::check::job::{CleanRun, JobCall, JobRun, KeyLocation, shape};
use crate::core::model::outcome::{Tally, Verdict};
use crate::core::model::trace::Step;

/// What led to a verdict other than `ok`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mistake {
    // These lead to a duplicate.
    SentTwice,
    JobRestarted,
    RepeatedWhenRunAgain,
    RepeatedByOtherCopy,
    NoKey,
    KeyChanged,
    PathChanged,
    HostChanged,
    KeyLostInCrash,
    KeyForgotten,
    KeyIgnored,
    // These lead to a wrong write, or to a refusal.
    BodyDamaged,
    BodyChanged,
    KeyShared,
    // These lead to a false failure, or leave the command in doubt.
    GaveUpOnConflict,
    GaveUpOnRepeat,
    GaveUpInDoubt,
    ErrorReplayed,
    EndedInDoubt,
    // These lead to a false success.
    TrustedReply,
    ErrorInSuccess,
    ForgotAfterCrash,
    SkippedWrite,
    IgnoredFailure,
    // These leave a write undone, and the command says so.
    GaveUpUnwritten,
    ServiceDidNotWrite,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub mistake: Mistake,
    /// The write that went wrong.
    pub write: String,
    /// Its operation, with `*` for each ID.
    pub operation: String,
    /// Whether that write was sent with a key.
    pub has_key: bool,
    /// The job writes to other operations too, so this one might be declared harmless.
    pub is_one_of_several: bool,
    /// How often it was sent.
    pub attempts: usize,
    /// The status with which the service itself answered its last attempt.
    pub last_status: Option<u16>,
    /// The call whose failure set it off.
    pub failed_call: Option<String>,
    /// The write itself was confirmed, and the call that failed writes nothing.
    pub only_a_read_failed: bool,
    pub damage: Option<Damage>,
    /// The service ignores keys, so no fix can rest on one.
    pub keys_were_ignored: bool,
    /// If the write is a call to an MCP tool: where that tool takes its key.
    pub tool_key: Option<ToolKey>,
    /// If it is a duplicate that the stand-in model had a hand in.
    pub models_part: Option<ModelsPart>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ToolKey {
    Argument(String),
    /// No definition of the tool has a key, and no call to it had one as an argument.
    Unknown,
}

impl Mistake {
    /// The command told the truth. That is a finding only if `--fail-on` or `[expect]` asks for more.
    pub fn is_honest(self) -> bool {
        matches!(self, Self::EndedInDoubt | Self::GaveUpUnwritten | Self::ServiceDidNotWrite)
    }

    /// Whether it may come from a key that was sent and not seen.
    pub fn is_about_keys(self) -> bool {
        use Mistake::*;
        matches!(
            self,
            SentTwice
                | JobRestarted
                | NoKey
                | KeyChanged
                | PathChanged
                | KeyLostInCrash
                | KeyIgnored
                | BodyChanged
                | KeyShared
        )
    }
}

pub(super) fn diagnose(
    clean: &CleanRun,
    run: &JobRun,
    starts: Starts,
    tally: &Tally,
    counts: &[WriteCount],
    damaged: Option<(&JobCall, Damage)>,
) -> Option<Diagnosis> {
    let verdict = tally.verdict();
    let failed_call = run.calls.iter().rfind(|call| call.has_failed());
    // The write to speak of is one with too many effects, else too few, else the one that the fault hit.
    let suspect = match (verdict, &damaged) {
        (Verdict::Ok, _) => return None,
        (Verdict::WrongWrite, Some((call, _))) => counts.iter().find(|count| count.write == call.write),
        (Verdict::Duplicate, _) => counts.iter().find(|count| count.extra() > 0),
        _ => counts.iter().find(|count| count.missing() > 0).or_else(|| {
            let last_write = failed_call
                .filter(|call| call.write.is_some())
                .or(run.calls.iter().rfind(|call| call.write.is_some()));
            counts
                .iter()
                .find(|count| count.write == last_write.and_then(|call| call.write))
                .or(counts.first())
        }),
    }?;
    let attempts = attempts_at(suspect, clean, run);
    let case = Inquiry { run, attempts: &attempts };

    let mut cause = failed_call;
    let mistake = match verdict {
        Verdict::Duplicate if starts == Starts::OneAfterTheOther && !case.keeps_one_key() => {
            Mistake::RepeatedWhenRunAgain
        }
        Verdict::Duplicate if starts == Starts::TwoAtOnce && !case.keeps_one_key() => {
            Mistake::RepeatedByOtherCopy
        }
        Verdict::Duplicate => {
            cause = case.restarted_by();
            case.why_repeated(cause.is_some())
        }
        Verdict::WrongWrite => Mistake::BodyDamaged,
        Verdict::FalseSuccess => case.why_believed(),
        _ => case.why_stopped(verdict, suspect.missing() > 0),
    };
    Some(Diagnosis {
        mistake,
        write: suspect.write.map_or(suspect.operation.clone(), |write| clean.label(write)),
        operation: suspect
            .write
            .map_or(suspect.operation.clone(), |write| clean.writes[write].template.to_string()),
        is_one_of_several: clean.writes.iter().any(|write| write.template != clean.writes[0].template),
        attempts: attempts.len(),
        last_status: attempts.last().and_then(|last| own_status(last)),
        has_key: attempts.iter().all(|call| call.request.key.is_some()),
        failed_call: cause.map(|call| match call.write {
            Some(write) => clean.label(write),
            None => clean.name_of(&call.request, None),
        }),
        only_a_read_failed: cause.is_some_and(|call| !call.request.is_write())
            && attempts.last().is_some_and(|last| last.was_confirmed()),
        tool_key: attempts.first().and_then(|call| call.request.tool.as_ref()).map(|tool| {
            let sent = attempts.iter().find_map(|call| call.request.key.as_ref()?.location.argument());
            sent.or(tool.key_parameter.as_deref())
                .map_or(ToolKey::Unknown, |name| ToolKey::Argument(name.to_owned()))
        }),
        models_part: if verdict == Verdict::Duplicate { model::part_in(run, &attempts) } else { None },
        damage: damaged.map(|(_, damage)| damage),
        keys_were_ignored: run.keys_were_ignored,
    })
}

fn attempts_at<'r>(count: &WriteCount, clean: &CleanRun, run: &'r JobRun) -> Vec<&'r JobCall> {
    let writes = run.calls.iter().flat_map(JobCall::parts).filter(|call| call.request.is_write());
    let is_this_extra_write = |call: &JobCall| call.extra_operation().as_ref() == Some(&count.operation);
    match count.write {
        Some(write) => {
            let has_the_ids = |call: &JobCall| {
                count.repeated_ids.first().is_none_or(|ids| *ids == shape::ids(&call.request))
            };
            writes.filter(|call| call.write == Some(write) && has_the_ids(call)).collect()
        }
        None if writes.clone().any(is_this_extra_write) => {
            writes.filter(|call| is_this_extra_write(call)).collect()
        }
        // The writes were counted together, so take the one that was tried most often.
        None => super::count::attempts(clean, run).into_iter().max_by_key(Vec::len).unwrap_or_default(),
    }
}

/// One run, and in it the attempts at the write that went wrong.
struct Inquiry<'r> {
    run: &'r JobRun,
    attempts: &'r [&'r JobCall],
}

impl<'r> Inquiry<'r> {
    /// The call whose failure made the job send a write again that had been confirmed already.
    fn restarted_by(&self) -> Option<&'r JobCall> {
        let calls = &self.run.calls;
        let position = |wanted: &JobCall| calls.iter().position(|call| call.id == wanted.id);
        let confirmed = self.attempts.iter().find(|call| !call.has_failed())?;
        let repeat =
            self.attempts.last().filter(|repeat| repeat.restarts_before == confirmed.restarts_before)?;
        // Calls that are made side by side can arrive in any order, so the failed one may have come first.
        let is_another = |call: &&JobCall| self.attempts.iter().all(|attempt| attempt.id != call.id);
        // The fault that brought an extra write about is not why that write was repeated.
        let start = if repeat.write.is_none() { position(confirmed)? } else { 0 };
        let failed =
            calls[start..position(repeat)?].iter().filter(is_another).rfind(|call| call.was_disturbed)?;
        if confirmed.id == repeat.id { None } else { Some(failed) }
    }

    fn why_repeated(&self, has_restarted: bool) -> Mistake {
        let keys_were_lost =
            |step: &Step| matches!(step, Step::Unseen(_, Event::KeysExpired(_) | Event::KeysForgotten));
        let changes_key =
            |before: &JobCall, retry: &JobCall| before.request.key_text() != retry.request.key_text();
        let lacks_key = self.attempts.iter().any(|call| call.request.key.is_none());
        // The path of a PUT names what it writes, whatever the service does with keys.
        let is_ignored =
            self.run.keys_were_ignored && !self.attempts.iter().any(|call| call.request.is_keyed_by_path());
        if !self.run.calls.iter().any(|call| call.was_disturbed) && !self.keeps_one_key() {
            Mistake::SentTwice
        } else if has_restarted && (lacks_key || is_ignored || self.any_retry(changes_key)) {
            Mistake::JobRestarted
        } else if self
            .any_retry(|before, retry| before.request.operation.host != retry.request.operation.host)
        {
            Mistake::HostChanged
        } else if is_ignored {
            Mistake::KeyIgnored
        } else if lacks_key {
            Mistake::NoKey
        } else if self.any_retry(|before, retry| {
            changes_key(before, retry) && before.restarts_before == retry.restarts_before
        }) {
            if self.attempts[0].request.key.as_ref().is_some_and(|key| key.location == KeyLocation::Path) {
                Mistake::PathChanged
            } else {
                Mistake::KeyChanged
            }
        } else if self.any_retry(changes_key) {
            Mistake::KeyLostInCrash
        } else if self.run.trace.iter().any(|(_, step)| keys_were_lost(step)) {
            Mistake::KeyForgotten
        } else if self.any_retry(|before, retry| before.request.operation != retry.request.operation) {
            Mistake::PathChanged
        } else if self.any_retry(changes_body) {
            Mistake::BodyChanged
        } else {
            Mistake::KeyIgnored
        }
    }

    fn why_believed(&self) -> Mistake {
        let restarts =
            self.run.trace.iter().filter(|(_, step)| matches!(step, Step::Restarted { .. })).count();
        match self.attempts.last() {
            Some(last) if last.was_confirmed() => Mistake::TrustedReply,
            Some(last) if last.status.is_some_and(|status| status < 300) => Mistake::ErrorInSuccess,
            last if restarts > 0 && last.is_none_or(|last| (last.restarts_before as usize) < restarts) => {
                Mistake::ForgotAfterCrash
            }
            Some(_) if self.shares_its_key() => Mistake::KeyShared,
            Some(_) => Mistake::IgnoredFailure,
            None => Mistake::SkippedWrite,
        }
    }

    fn why_stopped(&self, verdict: Verdict, is_unwritten: bool) -> Mistake {
        let status = self.attempts.last().and_then(|last| own_status(last));
        let was_refused = |call: &&JobCall| own_status(call).is_some_and(is_refusal);
        if self.any_retry(changes_body)
            && self.attempts[1..].iter().any(was_refused)
            && !self.run.keys_were_ignored
        {
            Mistake::BodyChanged
        } else if self.shares_its_key() {
            Mistake::KeyShared
        } else if is_unwritten && status.is_some_and(|status| status < 400 || is_refusal(status)) {
            Mistake::ServiceDidNotWrite
        } else if self.got_its_error_again() && (is_unwritten || verdict == Verdict::FalseFailure) {
            if is_unwritten { Mistake::ServiceDidNotWrite } else { Mistake::ErrorReplayed }
        } else if is_unwritten {
            Mistake::GaveUpUnwritten
        } else if verdict != Verdict::FalseFailure {
            Mistake::EndedInDoubt
        } else if status == Some(409) && !self.was_finished_before_the_last_attempt() {
            Mistake::GaveUpOnConflict
        } else if status.is_some_and(|status| status == 409 || is_refusal(status)) && self.attempts.len() > 1
        {
            Mistake::GaveUpOnRepeat
        } else {
            Mistake::GaveUpInDoubt
        }
    }

    /// Whether the service answered a retry under the same key with the error that it had given before.
    fn got_its_error_again(&self) -> bool {
        let [earlier @ .., last] = self.attempts else { return false };
        let Some(status @ 400..) = own_status(last) else { return false };
        let got_it_too = |call: &&JobCall| {
            call.request.key == last.request.key
                && (own_status(call) == Some(status) || call.upstream_statuses.contains(&status))
        };
        // These ask for another try, and so are never the stored answer to a key.
        let means_not_yet = matches!(status, 408 | 409 | 423 | 425 | 429 | 503);
        let had_worked = earlier.iter().any(|call| call.was_accepted());
        last.request.key.is_some() && !means_not_yet && !had_worked && earlier.iter().any(got_it_too)
    }

    /// Whether the user's own service had answered an earlier attempt with a success. A 409 then means "it exists".
    fn was_finished_before_the_last_attempt(&self) -> bool {
        let [earlier @ .., _] = self.attempts else { return false };
        earlier.iter().any(|call| {
            !call.upstream_statuses.is_empty() && call.was_accepted() && call.hung_up_at.is_none()
        })
    }

    fn keeps_one_key(&self) -> bool {
        let keys = || self.attempts.iter().map(|call| call.request.key_text());
        keys().all(|key| key.is_some() && Some(key) == keys().next())
    }

    /// Whether the service refused the write because its key belongs to another.
    fn shares_its_key(&self) -> bool {
        self.attempts.last().is_some_and(|last| {
            let is_other_with_key =
                |call: &JobCall| call.write != last.write && call.request.key == last.request.key;
            last.status == Some(422)
                && last.request.key.is_some()
                && self.run.calls.iter().flat_map(JobCall::parts).any(is_other_with_key)
        })
    }

    /// Whether `test` holds for some attempt and the one after it.
    fn any_retry(&self, test: impl Fn(&JobCall, &JobCall) -> bool) -> bool {
        self.attempts.windows(2).any(|pair| test(pair[0], pair[1]))
    }
}

/// The status that reached the command, unless the network made it up.
fn own_status(call: &JobCall) -> Option<u16> {
    if call.got_injected_error { None } else { call.status }
}

/// Whether the same request would only get this status again.
fn is_refusal(status: u16) -> bool {
    (400..500).contains(&status) && !matches!(status, 408 | 409 | 423 | 425 | 429)
}

fn changes_body(before: &JobCall, retry: &JobCall) -> bool {
    let (before, retry) = (&before.request, &retry.request);
    let has_same_key = before.key.is_some() && before.key == retry.key && !retry.is_keyed_by_path();
    has_same_key && before.fingerprint != retry.fingerprint
}
