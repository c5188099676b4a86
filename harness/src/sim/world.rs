//! The service, the clock, and the work that goes on when no client is waiting for it.

use retrylab_mock_service::{Begun, Call, CallId, Event, FaultKind, Limits, Micros, Reply, Service, Work};

use super::agenda::Agenda;
use super::ids::SimKey;
use crate::model::trace::{Step, Trace};

pub(super) type SimCall = Call<SimKey, ()>;
pub(super) type SimReply = Reply<SimKey, ()>;

/// What is still to happen to a call whose client will have stopped waiting by then.
pub(super) enum Late {
    Arrival(SimCall),
    Commit(Work<SimKey, ()>),
    Reply,
}

enum Due {
    Wake(u32),
    Late(Box<(CallId, Late)>),
}

pub struct World {
    pub(super) now: Micros,
    pub service: Service<SimKey, ()>,
    agenda: Agenda<Due>,
    trace: Option<Trace>,
}

impl World {
    pub fn new(limits: Limits, keep_trace: bool) -> Self {
        Self {
            now: 0,
            service: Service::new(limits),
            agenda: Agenda::new(),
            trace: keep_trace.then(Vec::new),
        }
    }

    /// Moves time on to the next client that has to be resumed. Without one, lands all late work.
    pub fn next_wake(&mut self) -> Option<u32> {
        loop {
            let due;
            (self.now, due) = self.agenda.pop()?;
            match due {
                Due::Wake(slot) => return Some(slot),
                Due::Late(late) => self.land(late.0, late.1),
            }
        }
    }

    /// Moves time on to `at` if nothing is due before, and else books a wake-up and returns false.
    pub(super) fn advance(&mut self, at: Micros, slot: u32) -> bool {
        let is_clear = self.agenda.is_clear_until(at);
        if is_clear {
            self.now = at;
        } else {
            self.agenda.push(at, Due::Wake(slot));
        }
        is_clear
    }

    pub fn wake_after(&mut self, span: Micros, slot: u32) {
        self.agenda.push(self.now + span, Due::Wake(slot));
    }

    pub(super) fn leave(&mut self, at: Micros, id: CallId, late: Late) {
        self.agenda.push(at, Due::Late(Box::new((id, late))));
    }

    pub(super) fn begin(&mut self, id: CallId, call: SimCall, fault: Option<FaultKind>) -> Begun<SimKey, ()> {
        let Self { now, service, trace, .. } = self;
        service.begin(*now, call, fault, |event| record(trace, *now, || Step::Unseen(id, event)))
    }

    pub(super) fn finish(&mut self, id: CallId, begun: Begun<SimKey, ()>) -> SimReply {
        let Self { now, service, trace, .. } = self;
        match begun {
            Begun::Answer(reply) => reply,
            Begun::Write(work) => {
                service.commit(*now, work, |event| record(trace, *now, || Step::Unseen(id, event)))
            }
        }
    }

    /// Delivers a call whose reply nobody will read. A call has one fault, so this takes no time.
    pub(super) fn deliver_unheard(&mut self, id: CallId, call: SimCall, how: Event) {
        self.log(id, how);
        let begun = self.begin(id, call, None);
        self.finish(id, begun);
    }

    pub(super) fn log(&mut self, id: CallId, event: Event) {
        self.note(|| Step::Unseen(id, event));
    }

    pub(super) fn note(&mut self, step: impl FnOnce() -> Step) {
        record(&mut self.trace, self.now, step);
    }

    pub(super) fn take_trace(&mut self) -> Trace {
        self.trace.take().unwrap_or_default()
    }

    fn land(&mut self, id: CallId, late: Late) {
        match late {
            Late::Arrival(call) => self.deliver_unheard(id, call, Event::RequestReleased),
            Late::Commit(work) => drop(self.finish(id, Begun::Write(work))),
            Late::Reply => {}
        }
        self.log(id, Event::ReplyTooLate);
    }
}

fn record(trace: &mut Option<Trace>, now: Micros, step: impl FnOnce() -> Step) {
    if let Some(trace) = trace {
        trace.push((now, step()));
    }
}
