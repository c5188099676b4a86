//! The service that the user's server calls. It is the stand-in of `check-client`, with a trap in
//! front that can hold, refuse or lose the first write of a trial.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use hyper::{Request, Response};
use retrylab_mock_service::http::{Backend, Body, Gateway, GatewayOptions, Visit, problem};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::ServerCommand;
use super::journal::Journal;
use super::request::Write;
use crate::check::job::Aim;
use crate::check::job::{JobRequest, Unreadable};
use crate::check::server::judge::{DownstreamCall, DownstreamCalls, IDLE, ProbeStep, Trap};
use crate::check::stand_in::record::Recorder;
use crate::check::stand_in::service::StandIn;
use crate::core::error::Result;
use crate::system::listen::{LOOPBACK, listen};

/// Dropping it stops the service.
pub(super) struct Downstream {
    pub origin: String,
    backend: Arc<TrappedStandIn>,
    _server: JoinSet<()>,
}

struct TrappedStandIn {
    stand_in: StandIn,
    recorder: Arc<Recorder>,
    journal: Journal,
    state: watch::Sender<TrapState>,
}

#[derive(Default)]
struct TrapState {
    calls: DownstreamCalls,
    /// Each request that was sent to the server, with the effects that its trial may have.
    expected: Vec<(Write, u64)>,
    /// A call that holds no marker and no key belongs to this trial.
    current: usize,
    /// It is taken out when it springs.
    trap: Option<Trap>,
    hold: Hold,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Hold {
    Holding,
    LetGo,
    /// The server is dead, so nobody waits for the reply.
    #[default]
    Abandoned,
}

impl Downstream {
    pub async fn start(command: &ServerCommand, journal: Journal) -> Result<Self> {
        let (listener, origin) = listen(LOOPBACK).await?;
        let recorder = Recorder::new(command.reader.clone(), None, &[], Aim::AsNumbered);
        let mut options = GatewayOptions::default();
        options.observer = Some(recorder.observer());
        options.inspector = Some(Arc::clone(&recorder) as _);
        let gateway = Gateway::new(options);
        let (replies, submits) = (command.replies.clone(), command.reader.submits.clone());
        let stand_in = StandIn::new(&origin, Arc::clone(&gateway), Arc::clone(&recorder), replies, submits);
        let backend =
            Arc::new(TrappedStandIn { stand_in, recorder, journal, state: watch::Sender::default() });
        let mut server = JoinSet::new();
        server.spawn(gateway.serve(listener, Arc::clone(&backend)));
        Ok(Self { origin, backend, _server: server })
    }

    /// Call this before `write` is sent to the server.
    pub fn expect(&self, write: &Write, allowed: u64) {
        self.backend.state.send_modify(|state| {
            state.current = write.trial;
            if !state.expected.iter().any(|(known, _)| known.key == write.key && known.marker == write.marker)
            {
                state.expected.push((write.clone(), allowed));
            }
        });
    }

    /// Puts the calls from here on down to no request.
    pub fn expect_nothing(&self) {
        self.backend.state.send_modify(|state| state.current = IDLE);
    }

    pub fn set_trap(&self, trap: Trap) {
        self.backend.state.send_modify(|state| (state.trap, state.hold) = (Some(trap), Hold::Holding));
    }

    /// Waits until a write has met the trap.
    pub fn sprung(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.backend.state.subscribe();
        async move {
            let _ = changes.wait_for(|state| state.trap.is_none()).await;
        }
    }

    /// Sends the reply that is held, and takes away a trap that has not sprung.
    pub fn let_go(&self) {
        self.backend.state.send_modify(|state| (state.trap, state.hold) = (None, Hold::LetGo));
    }

    pub fn abandon_holds(&self) {
        self.backend.state.send_modify(|state| (state.trap, state.hold) = (None, Hold::Abandoned));
    }

    pub fn look<T>(&self, read: impl FnOnce(&DownstreamCalls) -> T) -> T {
        read(&self.backend.state.borrow().calls)
    }

    /// The first thing about the server's calls that the stand-in could not take in.
    pub fn unreadable(&self) -> Option<Unreadable> {
        self.backend.recorder.lock().unreadable
    }
}

impl TrapState {
    /// The trial whose marker or key is in the request. The current one goes first.
    fn marked_trial(&self, request: &Request<Bytes>) -> Option<usize> {
        let mut bytes = [request.uri().to_string().as_bytes(), request.body()].concat();
        request.headers().values().for_each(|value| bytes.extend(value.as_bytes()));
        let holds = |text: &str| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
        let found = self.expected.iter().filter(|(write, _)| holds(&write.marker) || holds(&write.key));
        found.map(|(write, _)| write.trial).max_by_key(|trial| (*trial == self.current, *trial))
    }

    fn allowed(&self, trial: usize) -> u64 {
        self.expected.iter().find(|(write, _)| write.trial == trial).map_or(u64::MAX, |(_, allowed)| *allowed)
    }
}

impl TrappedStandIn {
    /// Returns the call's place among all calls, its trial, and the trap that it meets.
    fn take_in(&self, request: &Request<Bytes>, read: &JobRequest) -> (usize, usize, Option<Trap>) {
        let mut taken_in = (0, 0, None);
        self.state.send_modify(|state| {
            let marked = state.marked_trial(request);
            let mut call = DownstreamCall::new(marked.unwrap_or(state.current), marked.is_some(), read);
            let is_target = call.trial == state.current && state.calls.is_usual_write(&call);
            taken_in = (state.calls.0.len(), call.trial, if is_target { state.trap.take() } else { None });
            call.was_trapped = taken_in.2.is_some();
            let markers: HashSet<&String> = state
                .expected
                .iter()
                .filter(|(write, _)| write.trial == call.trial)
                .map(|(write, _)| &write.marker)
                .collect();
            call.markers = markers
                .into_iter()
                .map(|marker| memchr::memmem::find_iter(request.body(), marker).count())
                .sum();
            let key = if call.is_write { read.key_text().map(str::to_owned) } else { None };
            self.journal.note(
                call.trial,
                ProbeStep::Called { operation: call.name.clone(), is_write: call.is_write, key },
            );
            state.calls.0.push(call);
        });
        taken_in
    }

    /// Notes what the stand-in has made of the call at `place`.
    fn note_result(&self, place: usize, visit: &Visit<'_>, response: &Response<Body>) {
        let Some(seen) = visit.call().and_then(|id| self.recorder.lock().call(id).cloned()) else { return };
        self.state.send_modify(|state| {
            let trial = state.calls.0[place].trial;
            let before = state.calls.effects(trial);
            let call = &mut state.calls.0[place];
            (call.has_effect, call.got_empty_answer) = (!seen.tickets.is_empty(), seen.got_empty_answer);
            if call.has_effect {
                let is_duplicate = state.calls.effects(trial) > before.max(state.allowed(trial));
                self.journal.note(trial, ProbeStep::Done { is_duplicate });
            } else if call.is_write && response.status().is_success() {
                self.journal.note(trial, ProbeStep::Replayed);
            }
        });
    }

    /// Returns whether the reply is to be sent.
    async fn hold(&self) -> bool {
        let mut changes = self.state.subscribe();
        let ended = changes.wait_for(|state| state.hold != Hold::Holding).await;
        ended.is_ok_and(|state| state.hold == Hold::LetGo)
    }
}

impl Backend for TrappedStandIn {
    fn max_body_bytes(&self) -> usize {
        self.stand_in.max_body_bytes()
    }

    async fn handle(&self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        let read = visit.call().and_then(|id| Some(Arc::clone(&self.recorder.lock().call(id)?.request)));
        let Some(read) = read else { return self.stand_in.handle(request, visit).await };
        let (place, trial, trap) = self.take_in(&request, &read);

        let response = if matches!(trap, Some(Trap::HoldRequest | Trap::Refuse)) {
            problem(503, "retrylab injected this error.")
        } else {
            let response = self.stand_in.handle(request, visit).await;
            self.note_result(place, visit, &response);
            response
        };
        if let Some(trap) = trap {
            self.journal.note(trial, ProbeStep::Trapped(trap));
        }
        let is_sent = match trap {
            None | Some(Trap::Refuse) => true,
            Some(Trap::LoseReply) => false,
            Some(Trap::HoldReply | Trap::HoldRequest) => self.hold().await,
        };
        if is_sent {
            self.journal.note(trial, ProbeStep::Answered(response.status().as_u16()));
        } else {
            visit.close_without_reply();
        }
        response
    }
}
