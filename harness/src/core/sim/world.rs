//! The service, the calls in flight and the events to come, and the executor that runs clients on them.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use retrylab_mock_service::design::Design;
use retrylab_mock_service::{Fate, Limits, Micros, Service};
use slab::Slab;

use super::agenda::Agenda;
use super::call::{Advanced, CallInFlight};
use super::mailbox::WaitingFor;
use super::message::{CallResult, Received, SentCall, WriteChange};
use super::workers::{Capacity, Demand, QueuedWrite, Workers};
use super::{ClientId, Mailbox, SimKey, SimSubject};
use crate::core::error::Error;
use crate::core::model::trace::{Answer, NoAnswer};

/// A client's future is pending, and no event will ever resume it.
#[derive(Debug, PartialEq)]
pub struct Stalled;

impl From<Stalled> for Error {
    fn from(_: Stalled) -> Self {
        Error::new("a simulated client is waiting for something that will never happen")
            .help("this is a bug in retrylab: a strategy may await only its `Client`")
            .inconclusive()
    }
}

/// An event on the agenda.
#[derive(Clone, Copy)]
enum Due {
    /// A client has slept long enough.
    Wake(ClientId),
    /// A client stops waiting for its call.
    Timeout { client: ClientId, writes: WriteChange },
    /// The network or the server takes the next step of the call in this slot of `calls`.
    CallStep(u32),
    /// The first write in the queue gets a worker.
    WriteStart,
}

/// One service, and any number of clients that call it.
///
/// Give each new client's future to [`resume`](Self::resume). Then call
/// [`next_client`](Self::next_client) and resume the client that it names, until it names none.
pub struct World<'m> {
    mailbox: &'m Mailbox,
    service: Service<SimKey, SimSubject>,
    calls: Slab<CallInFlight>,
    agenda: Agenda<Due>,
    /// Without them, every write starts on its arrival.
    workers: Option<Workers>,
}

impl<'m> World<'m> {
    pub fn new(limits: Limits, design: Design, mailbox: &'m Mailbox) -> Self {
        Self {
            mailbox,
            service: Service::with_design(limits, design),
            calls: Slab::new(),
            agenda: Agenda::new(),
            workers: None,
        }
    }

    /// Limits the writes that run at once. It assumes calls that reach the service at once or never, as the lab's do.
    pub fn limit(&mut self, capacity: Capacity) {
        self.workers = Some(Workers::new(capacity));
    }

    /// All zero unless there is a [`limit`](Self::limit).
    pub fn demand(&self) -> Demand {
        self.workers.as_ref().map(|workers| workers.demand).unwrap_or_default()
    }

    pub fn now(&self) -> Micros {
        self.mailbox.now.get()
    }

    /// Goes back to time zero and an empty service. A search does this instead of allocating anew.
    pub(super) fn reset(&mut self) {
        self.mailbox.now.set(0);
        self.service.reset();
        self.calls.clear();
        self.agenda.clear();
    }

    pub fn mailbox(&self) -> &'m Mailbox {
        self.mailbox
    }

    pub fn service(&self) -> &Service<SimKey, SimSubject> {
        &self.service
    }

    /// Has [`next_client`](Self::next_client) name `client` after `span`.
    pub fn wake_after(&mut self, span: Micros, client: ClientId) {
        self.agenda.push(self.mailbox.now.get() + span, Due::Wake(client));
    }

    /// Runs a client until it ends, or has to wait for a later event. Returns its output if it ended.
    pub fn resume<T>(
        &mut self,
        client: ClientId,
        mut future: Pin<&mut impl Future<Output = T>>,
    ) -> Result<Option<T>, Stalled> {
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                return Ok(Some(output));
            }
            let may_go_on = match self.mailbox.waiting_for.take() {
                Some(WaitingFor::Time(at)) => self.skip_or_schedule_wake(client, at),
                Some(WaitingFor::Call(sent)) if self.workers.is_some() => {
                    self.send_to_workers(sent, client).is_some()
                }
                Some(WaitingFor::Call(sent)) => {
                    let slot = self.calls.insert(CallInFlight::new(sent, client));
                    self.advance(slot).is_some()
                }
                None => return Err(Stalled),
            };
            if !may_go_on {
                return Ok(None);
            }
        }
    }

    /// Runs events until one of them is for a client, and returns that client.
    pub fn next_client(&mut self) -> Option<ClientId> {
        while let Some((at, due)) = self.agenda.pop() {
            self.mailbox.now.set(at);
            match due {
                Due::Wake(client) => return Some(client),
                Due::Timeout { client, writes } => {
                    let received = Received::Other(Answer::Nothing(NoAnswer::TimedOut));
                    self.mailbox.result.set(Some(CallResult { received, writes }));
                    return Some(client);
                }
                Due::CallStep(slot) => {
                    if let Some(client) = self.advance(slot as usize) {
                        return Some(client);
                    }
                }
                Due::WriteStart => self.start_queued_write(),
            }
        }
        None
    }

    /// Lets the calls that have outlived their clients run to their end, so that late writes count.
    pub(super) fn finish_remaining_calls(&mut self) {
        while self.next_client().is_some() {}
    }

    /// Jumps to `until` and returns true if no event comes before it. Otherwise the client has to
    /// wait for its turn on the agenda.
    fn skip_or_schedule_wake(&mut self, client: ClientId, until: Micros) -> bool {
        if self.agenda.is_clear_until(until) {
            self.mailbox.now.set(until);
            return true;
        }
        self.agenda.push(until, Due::Wake(client));
        false
    }

    /// Sends a call whose write, if it makes one, may have to wait. Returns as [`Self::advance`] does.
    #[inline(never)]
    fn send_to_workers(&mut self, mut sent: SentCall, client: ClientId) -> Option<ClientId> {
        let (now, workers) = (self.mailbox.now.get(), self.workers.as_mut()?);
        let start = workers.next_start(now);
        workers.demand.calls += 1;
        sent.plan.is_queue_full = start > now && workers.is_queue_full();
        sent.plan.write_time = (start - now) + sent.plan.write_time.max(1);
        let slot = self.calls.insert(CallInFlight::new(sent, client));
        let advanced = self.calls[slot].advance(&mut self.service, self.mailbox);
        if self.calls[slot].writes.began_one {
            let end = now + sent.plan.write_time;
            workers.take(now, QueuedWrite { start, end, slot: slot as u32 });
            if start > now {
                if workers.demand.waiting == 1 {
                    self.agenda.push(start, Due::WriteStart);
                }
                self.time_out_if_late(slot, end);
                return None;
            }
        }
        self.follow(slot, advanced)
    }

    fn start_queued_write(&mut self) {
        let Some(workers) = &mut self.workers else { return };
        if let Some(write) = workers.start_first_in_queue() {
            self.agenda.push(write.end, Due::CallStep(write.slot));
        }
        if let Some(next) = workers.first_in_queue() {
            self.agenda.push(next.start, Due::WriteStart);
        }
    }

    /// Takes the steps that are due now of the call in `slot`. Returns its client if the result is
    /// in the mailbox.
    fn advance(&mut self, slot: usize) -> Option<ClientId> {
        let advanced = self.calls[slot].advance(&mut self.service, self.mailbox);
        self.follow(slot, advanced)
    }

    #[inline(always)]
    fn follow(&mut self, slot: usize, advanced: Advanced) -> Option<ClientId> {
        match advanced {
            Advanced::Wait(span) => {
                let at = self.now() + span;
                self.agenda.push(at, Due::CallStep(slot as u32));
                self.time_out_if_late(slot, at);
                None
            }
            Advanced::End(fate) => {
                let client = self.end(slot, fate);
                self.calls.remove(slot);
                client
            }
        }
    }

    /// A timeout goes on the agenda only once it is sure to happen, so none is ever cancelled.
    fn time_out_if_late(&mut self, slot: usize, next_step: Micros) {
        let call = &mut self.calls[slot];
        if next_step >= call.sent.deadline
            && let Some(client) = call.client.take()
        {
            self.agenda.push(call.sent.deadline, Due::Timeout { client, writes: call.writes });
        }
    }

    /// Returns the call's client if it is still waiting, and has a result now.
    fn end(&mut self, slot: usize, fate: Fate) -> Option<ClientId> {
        let call = &self.calls[slot];
        let Some(client) = call.client else {
            call.log_late_reply(self.mailbox);
            return None;
        };
        let Some(result) = call.result(fate) else {
            self.agenda.push(call.sent.deadline, Due::Timeout { client, writes: call.writes });
            return None;
        };
        self.mailbox.result.set(Some(result));
        Some(client)
    }
}
