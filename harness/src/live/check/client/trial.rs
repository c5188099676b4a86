//! One trial: the user's command against a fresh service, and what it claimed and wrote.

use retrylab_mock_service::{CallId, CallKind, Rule};
use serde_json::Value;

use super::command::{CommandEnd, UserCommand};
use super::record::{Record, Recorder};
use super::{ClientCheck, diagnose};
use crate::error::Result;
use crate::live::http::{FaultyService, LOOPBACK};
use crate::model::outcome::{Outcome, Reason, Tally};
use crate::model::trace::{Run, Step};
use crate::study::client_check::{NotTested, Trial};

/// The exit status with which a command says that it does not know: `EX_TEMPFAIL` of sysexits.h.
const EXIT_UNKNOWN: i32 = 75;
/// How many lines from the end of stdout are tried as the start of a receipt.
const MAX_RECEIPT_TRIES: usize = 100;

impl ClientCheck {
    pub(super) async fn trial(&self, rules: &[Rule]) -> Result<Trial> {
        let recorder = Recorder::default();
        let service = FaultyService::start(LOOPBACK, rules, &self.service, Some(recorder.observer())).await?;
        let gateway = &service.gateway;
        let tickets_before = self.count(&service).await?;

        let mut command = UserCommand::new(self, &service, &recorder)?;
        let end = command.run().await?;
        let (outcome, receipt) = claim(end, &command.stdout);
        let last_step = match end {
            CommandEnd::Exited(code) => Step::Exited { code: Some(code), outcome },
            CommandEnd::Signalled => Step::Exited { code: None, outcome },
            CommandEnd::KeptCrashing => Step::Ended(Reason::TooManyRestarts),
            CommandEnd::TimedOut => Step::Killed,
        };
        recorder.lock().trace.push((gateway.clock().now(), last_step));
        gateway.client_left(0).await;

        let tickets = self.count(&service).await?.saturating_sub(tickets_before);
        let tally = Tally { tickets, calls: gateway.calls(), outcome };
        let record = std::mem::take(&mut *recorder.lock());
        let not_tested = self.why_not_tested(end, rules, &service, &record);
        Ok(Trial {
            not_tested,
            mistake: if not_tested.is_some() { None } else { diagnose::mistake(&record, &tally) },
            remarks: diagnose::remarks(&record, self.service.patience),
            calls: record.calls,
            run: Run { tally, trace: record.trace, receipt: None, script: gateway.script() },
            receipt,
            stderr: command.stderr,
        })
    }

    async fn count(&self, service: &FaultyService) -> Result<u64> {
        match &self.effects {
            Some(effects) => effects.count("").await,
            None => Ok(service.tickets_written().unwrap_or(0)),
        }
    }

    fn why_not_tested(
        &self,
        end: CommandEnd,
        rules: &[Rule],
        service: &FaultyService,
        record: &Record,
    ) -> Option<NotTested> {
        let reused_a_key = self.remember_keys(&record.keys);
        let made_no_call = service.gateway.calls() == 0;
        let first_submit = CallId { kind: CallKind::Submit, number: 1 };
        let missed_its_fault =
            record.submits.is_empty() && rules.iter().any(|rule| rule.covers(first_submit));
        if end == CommandEnd::TimedOut {
            Some(NotTested::TimedOut(self.timeout))
        } else if made_no_call && service.gateway.other_requests() == 0 {
            Some(NotTested::NoCall)
        } else if made_no_call || missed_its_fault {
            Some(NotTested::NoSubmit)
        } else if reused_a_key {
            Some(NotTested::KeyUsedBefore)
        } else {
            None
        }
    }

    /// Returns whether an upstream service has seen any of these keys in an earlier run.
    fn remember_keys(&self, keys: &[String]) -> bool {
        // The built-in service is new for each run.
        if self.effects.is_none() {
            return false;
        }
        let mut used_keys = self.used_keys.borrow_mut();
        let any_used = keys.iter().any(|key| used_keys.contains(key));
        used_keys.extend(keys.iter().cloned());
        any_used
    }
}

/// What the command claims. A receipt says more than an exit status, so it goes first.
fn claim(end: CommandEnd, stdout: &str) -> (Outcome, Option<Value>) {
    let by_exit_status = match end {
        CommandEnd::TimedOut | CommandEnd::KeptCrashing => return (Outcome::Unknown, None),
        CommandEnd::Exited(0) => Outcome::Reported,
        CommandEnd::Exited(EXIT_UNKNOWN) => Outcome::Unknown,
        CommandEnd::Exited(_) | CommandEnd::Signalled => Outcome::Failed,
    };
    let starts = stdout.rmatch_indices("\n{").map(|(at, _)| at).chain([0]);
    match starts.take(MAX_RECEIPT_TRIES).find_map(|start| receipt_at_start_of(&stdout[start..])) {
        Some((outcome, receipt)) => (outcome, Some(receipt)),
        None => (by_exit_status, None),
    }
}

fn receipt_at_start_of(text: &str) -> Option<(Outcome, Value)> {
    let receipt: Value = serde_json::Deserializer::from_str(text).into_iter().next()?.ok()?;
    if receipt.get("agentic").is_none() && receipt.get("request_id").is_none() {
        return None;
    }
    let outcome = match receipt["outcome"].as_str()? {
        "succeeded" => Outcome::Verified,
        "failed" => Outcome::Failed,
        "pending" => Outcome::Pending,
        "unknown" => Outcome::Unknown,
        _ => return None,
    };
    Some((outcome, receipt))
}
