//! The service that the user's server calls. It is the stand-in of `check-client`, behind the same gateway.
//!
//! A script cannot name the call to disturb, because a server may make others at any time. So a probe
//! leaves a [`Plan`] here, and the next usual write of its trial gets it. The gateway acts it out.

use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;
use hyper::Request;
use retrylab_mock_service::http::inspect::{Flaw, Inspected, Inspector, Refusal};
use retrylab_mock_service::http::{GatewayOptions, Observation, lock};
use retrylab_mock_service::{CallCounter, CallId, Event, Fate, Micros, Plan};
use tokio::sync::watch;

use super::journal::Journal;
use super::launch::ServerCommand;
use crate::check::job::Aim;
use crate::check::server::judge::{DownstreamCall, DownstreamCalls, IDLE, PLAIN_TRIALS, ProbeStep};
use crate::check::stand_in::{Ports, Recorder, Serving};
use crate::core::error::Result;

/// The write is done, and its reply is held until [`Downstream::let_go`].
pub(super) const HOLD_REPLY: Plan = {
    let mut plan = Plan::HEALTHY;
    plan.holds_reply = true;
    plan
};

/// Dropping it stops the service.
pub(super) struct Downstream {
    pub serving: Serving,
    watcher: Arc<CallWatcher>,
}

/// Puts each call down to a trial, and notes in the journal what becomes of it.
struct CallWatcher {
    recorder: Arc<Recorder>,
    journal: Journal,
    calls: Mutex<DownstreamCalls>,
    focus: watch::Sender<Focus>,
}

#[derive(Default)]
struct Focus {
    /// A call that holds no marker and no key belongs to this trial.
    trial: usize,
    /// It is taken out when a write gets it.
    plan: Option<Plan>,
    /// Which usual write gets it, and after how many attempts at that. Without this, any does.
    only_for: Option<(usize, usize)>,
    /// That write has come as far as the plan lets it.
    is_disturbed: bool,
}

impl Downstream {
    pub async fn start(command: &ServerCommand, journal: Journal) -> Result<Self> {
        let ports = Ports::open(command.interception.as_ref()).await?;
        let recorder = Recorder::new(ports.reader(&command.reader), None, &[], Aim::AsNumbered);
        let (calls, focus) = Default::default();
        let watcher = Arc::new(CallWatcher { recorder, journal, calls, focus });
        let (record, observing) = (watcher.recorder.observer(), Arc::clone(&watcher));
        let mut options = GatewayOptions::default();
        // A hold lasts until the probe ends it.
        options.patience = Some(Micros::MAX);
        options.inspector = Some(Arc::clone(&watcher) as _);
        options.observer = Some(Box::new(move |at, id, observation| {
            record(at, id, observation.clone());
            observing.observe(id, &observation);
        }));
        let serving = Serving::start(ports, options, &watcher.recorder, &command.replies, None);
        Ok(Self { serving, watcher })
    }

    /// Let go of them before any `await`.
    pub fn calls(&self) -> MutexGuard<'_, DownstreamCalls> {
        let mut calls = lock(&self.watcher.calls);
        calls.unreadable = self.serving.unreadable();
        calls
    }

    /// Call this before a request of `trial` is sent to the server.
    pub fn expect(&self, trial: usize) {
        self.watcher.focus.send_modify(|focus| focus.trial = trial);
    }

    /// Gives the plan to the next usual write of the trial that is expected. Returns the wait for that.
    pub fn disturb(&self, plan: Plan) -> impl Future<Output = ()> + use<> {
        self.disturb_only(plan, None)
    }

    /// The same, for one of the usual writes in one of its turns.
    pub fn disturb_only(
        &self,
        plan: Plan,
        write: Option<(usize, usize)>,
    ) -> impl Future<Output = ()> + use<> {
        self.watcher.focus.send_modify(|focus| {
            (focus.plan, focus.only_for, focus.is_disturbed) = (Some(plan), write, false);
        });
        let mut changes = self.watcher.focus.subscribe();
        async move {
            let _ = changes.wait_for(|focus| focus.is_disturbed).await;
        }
    }

    /// Takes back a plan that no write has got.
    pub fn take_back(&self) {
        self.watcher.focus.send_modify(|focus| focus.plan = None);
    }

    /// Ends the holds too.
    pub fn let_go(&self) {
        self.take_back();
        self.serving.gateway.end_holds();
    }
}

impl Inspector for CallWatcher {
    fn inspect(&self, request: &Request<Bytes>, counter: &mut CallCounter) -> Option<Inspected> {
        let mut inspected = self.recorder.inspect(request, counter)?;
        // No other call of the server says that it has given up on one that is held.
        inspected.is_routine = true;
        let seen = self.recorder.lock().call(inspected.call)?.clone();
        let mut calls = lock(&self.calls);
        let Focus { trial: current, only_for, .. } = *self.focus.borrow();
        let mut call = DownstreamCall::new(seen, request, &self.journal.trials(), current);
        let write = calls.usual_index(&call).map(|usual| (usual, calls.attempts(call.trial, usual)));
        if call.trial == current && write.is_some() && (only_for.is_none() || only_for == write) {
            self.focus.send_modify(|focus| inspected.plan = focus.plan.take());
            call.seen.was_disturbed = inspected.plan.is_some();
        }
        calls.all.push(call);
        Some(inspected)
    }

    fn refused(&self, refusal: Refusal) {
        // A probe may kill the server in the middle of a request.
        let has_begun_probes = self.journal.trials().len() > PLAIN_TRIALS[1] + 1;
        if !has_begun_probes || !matches!(refusal, Refusal::Flawed(_, Flaw::CutShort)) {
            self.recorder.refused(refusal);
        }
    }
}

impl CallWatcher {
    fn observe(&self, id: CallId, observation: &Observation) {
        let mut calls = lock(&self.calls);
        let Some(index) = calls.all.iter().rposition(|call| call.seen.id == id) else { return };
        let Some(recorded) = self.recorder.lock().call(id).cloned() else { return };
        let call = &mut calls.all[index];
        call.seen.got_empty_answer = recorded.got_empty_answer;
        let trial = call.trial;
        let step = match *observation {
            Observation::Arrived(_) => {
                let is_write = recorded.request.is_write();
                let key = recorded.request.key_text().filter(|_| is_write).map(str::to_owned);
                ProbeStep::Called { call: index, operation: call.name.clone(), is_write, key }
            }
            Observation::Happened(Event::Wrote(_)) => {
                let before = calls.effects(trial);
                calls.all[index].has_effect = true;
                if trial == IDLE || PLAIN_TRIALS.contains(&trial) {
                    calls.learn();
                }
                let allowed = self.journal.trials()[trial].allowed;
                ProbeStep::Done { is_duplicate: calls.effects(trial) > before.max(allowed) }
            }
            Observation::Happened(Event::Replayed(_)) => ProbeStep::Replayed,
            Observation::Happened(event) => {
                let Some(step) = fault_step(event) else { return };
                self.focus.send_modify(|focus| focus.is_disturbed = true);
                step
            }
            Observation::Answered(status, _) => {
                // A PUT that is repeated never reaches the store of keys.
                if recorded.overwrote {
                    self.journal.note(trial, ProbeStep::Replayed);
                }
                ProbeStep::Answered(status)
            }
            _ => return,
        };
        self.journal.note(trial, step);
    }
}

fn fault_step(event: Event) -> Option<ProbeStep> {
    match event {
        Event::ReplyHeld | Event::ReplyStopped(Fate::Crash { .. }) => Some(ProbeStep::ReplyHeld),
        Event::ReplyStopped(_) => Some(ProbeStep::ReplyLost),
        Event::RequestStopped(Fate::Crash { .. }) => Some(ProbeStep::CallHeld),
        Event::RequestStopped(_) => Some(ProbeStep::Refused),
        _ => None,
    }
}
