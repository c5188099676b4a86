//! One run of the user's command against a fresh service.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use retrylab_mock_service::{CallId, CallKind, Micros, Rule};
use serde_json::Value;
use tokio::process::Command;
use tokio::time::{Instant, sleep_until};

use super::ClientCheck;
use super::diagnose::{self, Mistake, Remark};
use super::record::Record;
use crate::error::{Error, Exit, Result};
use crate::live::check::process::{self, Termination};
use crate::live::http::{FaultyService, LOOPBACK};
use crate::model::outcome::{Outcome, Reason, Tally, Verdict};
use crate::model::random::unpredictable;
use crate::model::trace::{Run, Step};
use crate::strategy::MAX_RESTARTS;

const EXIT_UNKNOWN: i32 = Exit::Unresolved as i32;

#[derive(Clone, Debug)]
pub struct Trial {
    pub run: Run,
    pub calls: Vec<CallId>,
    /// Why the run tested nothing.
    pub doubt: Option<NotTested>,
    pub cause: Option<Mistake>,
    pub remarks: Vec<Remark>,
    /// As the command printed it.
    pub receipt: Option<Value>,
    pub stderr: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotTested {
    NoCall,
    TimedOut(Micros),
    NoSubmit,
    KeyUsedBefore,
    ControlFailed,
    ControlWroteNothing,
    ControlWroteMany,
    /// The faults would hit a call that is not the write.
    ControlSubmitsElsewhere,
    ControlRedirected,
}

impl Trial {
    pub fn verdict(&self) -> Option<Verdict> {
        self.doubt.is_none().then(|| self.run.tally.verdict())
    }

    pub(super) fn into_control(self) -> Self {
        let steps = || self.run.trace.iter().map(|(_, step)| step);
        let submit_paths: HashSet<&String> = steps()
            .filter_map(|step| match step {
                Step::Sent { call, path, .. } if call.kind == CallKind::Submit => Some(path),
                _ => None,
            })
            .collect();
        // After these the write is sent again, to the service's own address. 302 and 303 follow a write.
        let is_redirect = |step: &Step| matches!(step, Step::Answered { call, code: 301 | 307 | 308, .. } if call.kind == CallKind::Submit);
        let doubt = match (self.run.tally.tickets, self.run.tally.outcome) {
            _ if self.calls.iter().all(|call| call.kind != CallKind::Submit) => Some(NotTested::NoSubmit),
            (2.., _) => Some(NotTested::ControlWroteMany),
            _ if steps().any(is_redirect) => Some(NotTested::ControlRedirected),
            _ if submit_paths.len() > 1 => Some(NotTested::ControlSubmitsElsewhere),
            (1, Outcome::Verified | Outcome::Reported) => None,
            (0, Outcome::Verified | Outcome::Reported) => Some(NotTested::ControlWroteNothing),
            _ => Some(NotTested::ControlFailed),
        };
        Self { doubt: self.doubt.or(doubt), cause: None, ..self }
    }
}

enum Stop {
    Crash(Micros),
    Timeout,
}

fn lock(record: &Mutex<Record>) -> MutexGuard<'_, Record> {
    record.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ClientCheck {
    pub(super) async fn trial(&self, rules: &[Rule]) -> Result<Trial> {
        let record = Arc::new(Mutex::new(Record::default()));
        let recorder = Arc::clone(&record);
        let observer = Box::new(move |at, call, observation| lock(&recorder).see(at, call, observation));
        let service = FaultyService::start(LOOPBACK, rules, &self.service, Some(observer)).await?;
        let gateway = &service.gateway;
        let note = |step| lock(&record).trace.push((gateway.clock().now(), step));
        let state = tempfile::tempdir()
            .map_err(|cause| Error::new(format!("cannot make a STATE_DIR: {cause}")).inconclusive())?;
        let intent_id = format!("intent-{:016x}", unpredictable());
        let before = self.count(&service).await?;

        let deadline = Instant::now() + Duration::from_micros(self.timeout);
        let ended = loop {
            let stop = async {
                tokio::select! {
                    biased;
                    downtime = gateway.crash() => Stop::Crash(downtime),
                    () = sleep_until(deadline) => Stop::Timeout,
                }
            };
            let ended = process::run(self.command(&service.origin, &intent_id, state.path()), stop).await?;
            match ended.death {
                Err(Stop::Crash(downtime)) if lock(&record).restarts < MAX_RESTARTS => {
                    gateway.client_left(downtime).await;
                    lock(&record).restarts += 1;
                    note(Step::Restarted { downtime });
                }
                _ => break ended,
            }
        };
        let receipt = receipt(&ended.stdout).filter(|_| ended.death.is_ok());
        let outcome = match (&receipt, &ended.death) {
            (Some((outcome, _)), _) => *outcome,
            (None, Ok(Termination::Exited(0))) => Outcome::Reported,
            (None, Ok(Termination::Exited(EXIT_UNKNOWN)) | Err(_)) => Outcome::Unknown,
            (None, Ok(_)) => Outcome::Failed,
        };
        note(match ended.death {
            Ok(Termination::Exited(code)) => Step::Exited { code: Some(code), outcome },
            Ok(Termination::Signalled) => Step::Exited { code: None, outcome },
            Err(Stop::Crash(_)) => Step::Ended(Reason::TooManyRestarts),
            Err(Stop::Timeout) => Step::Killed,
        });
        gateway.client_left(0).await;

        let tally = Tally {
            tickets: self.count(&service).await?.saturating_sub(before),
            calls: gateway.calls(),
            outcome,
        };
        let record = std::mem::take(&mut *lock(&record));
        let first_submit = CallId { kind: CallKind::Submit, number: 1 };
        let is_new = |key: &String| self.effects.is_none() || self.used_keys.borrow_mut().insert(key.clone());
        let reused_keys = record.keys.iter().filter(|key| !is_new(key)).count();
        let doubt = match ended.death {
            Err(Stop::Timeout) => Some(NotTested::TimedOut(self.timeout)),
            _ if tally.calls == 0 && gateway.other_requests() > 0 => Some(NotTested::NoSubmit),
            _ if tally.calls == 0 => Some(NotTested::NoCall),
            _ if record.submits.is_empty() && rules.iter().any(|rule| rule.covers(first_submit)) => {
                Some(NotTested::NoSubmit)
            }
            _ => (reused_keys > 0).then_some(NotTested::KeyUsedBefore),
        };
        Ok(Trial {
            doubt,
            cause: diagnose::cause(&record, &tally).filter(|_| doubt.is_none()),
            remarks: diagnose::remarks(&record, self.service.patience),
            calls: record.calls,
            run: Run { tally, trace: record.trace, receipt: None, script: gateway.script() },
            receipt: receipt.map(|(_, receipt)| receipt),
            stderr: ended.stderr,
        })
    }

    async fn count(&self, service: &FaultyService) -> Result<u64> {
        match &self.effects {
            Some(effects) => effects.count("").await,
            None => Ok(service.tickets_written().unwrap_or(0)),
        }
    }

    fn command(&self, url: &str, intent_id: &str, state_dir: &Path) -> Command {
        let fill = |word: &String| {
            word.replace("{url}", url)
                .replace("{intent_id}", intent_id)
                .replace("{state_dir}", &state_dir.to_string_lossy())
        };
        let mut words = self.command.iter().map(fill);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).env("BASE_URL", url).env("INTENT_ID", intent_id).env("STATE_DIR", state_dir);
        command.envs(self.url_variables.iter().map(|name| (name, url)));
        // A proxy from the environment could not reach our port.
        let direct = std::env::var("no_proxy").or_else(|_| std::env::var("NO_PROXY")).unwrap_or_default();
        if direct != "*" {
            let direct = format!("{direct},127.0.0.1");
            command.envs(["no_proxy", "NO_PROXY"].map(|name| (name, direct.trim_start_matches(','))));
        }
        command
    }
}

/// The last Agentic receipt that starts a line of `stdout`.
fn receipt(stdout: &str) -> Option<(Outcome, Value)> {
    let starts = stdout.rmatch_indices("\n{").map(|(at, _)| at).chain([0]);
    starts.take(100).find_map(|start| {
        let receipt: Value = serde_json::Deserializer::from_str(&stdout[start..]).into_iter().next()?.ok()?;
        receipt.get("agentic").or_else(|| receipt.get("request_id"))?;
        let outcome = match receipt["outcome"].as_str()? {
            "succeeded" => Outcome::Verified,
            "failed" => Outcome::Failed,
            "pending" => Outcome::Pending,
            "unknown" => Outcome::Unknown,
            _ => return None,
        };
        Some((outcome, receipt))
    })
}
