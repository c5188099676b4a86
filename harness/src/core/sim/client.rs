//! The simulated [`ClientIo`]. It numbers each call, gives it its plan, and hands it to the world.

use retrylab_mock_service::{Call, CallCounter, CallKind, Micros, Reply};

use super::ids::SimTicket;
use super::message::{CallResult, Received, SentCall, WriteChange};
use super::{Faults, Mailbox, SimId, SimKey};
use crate::core::model::profile::Route;
use crate::core::model::random::{Dice, Purpose};
use crate::core::model::trace::{Answer, Step};
use crate::core::strategy::restart::Crash;
use crate::core::strategy::{ClientIo, DemoKey, Entry, Fetched, KeySource, Status};

pub struct SimClient<'m, F> {
    mailbox: &'m Mailbox,
    /// The number of its action, which keeps its keys apart from those of other clients.
    action: u32,
    dice: Dice,
    pub faults: F,
    counter: CallCounter,
    fresh_keys: u16,
    ledger: Option<Entry<SimId>>,
}

impl<'m, F: Faults> SimClient<'m, F> {
    pub fn new(mailbox: &'m Mailbox, action: u32, dice: Dice, faults: F) -> Self {
        Self { mailbox, action, dice, faults, counter: CallCounter::default(), fresh_keys: 0, ledger: None }
    }

    pub fn calls(&self) -> u64 {
        self.counter.total()
    }

    /// Hands a call to the world. Await [`Mailbox::result`] next.
    #[inline(always)]
    fn send(
        &mut self,
        kind: CallKind,
        route: &Route,
        id: Option<&SimId>,
        request: Call<SimKey, ()>,
        timeout: Micros,
    ) {
        let call = self.counter.count(kind);
        self.note(|| Step::sent(call, route, id));
        let served_at = match kind {
            CallKind::Submit => "/tickets",
            CallKind::Status => "/requests/",
            CallKind::Read => "/tickets/",
        };
        if route.is(served_at) {
            let plan = self.faults.plan(call);
            self.mailbox.send(SentCall { id: call, request, plan, deadline: self.now() + timeout });
        } else {
            // A user's profile may name a path that the service does not have.
            let received = Received::Other(Answer::status(404));
            self.mailbox.result.set(Some(CallResult { received, writes: WriteChange::default() }));
        }
    }
}

impl<F: Faults> ClientIo for SimClient<'_, F> {
    type Id = SimId;
    type Resource = SimTicket;
    type Halt = Crash;

    async fn submit(&mut self, route: &Route, id: Option<&SimId>, timeout: Micros) -> Result<Answer, Crash> {
        let key = id.map(|id| id.key());
        self.send(CallKind::Submit, route, id, Call::Submit(key, ()), timeout);
        let sent_at = self.now();
        let result = self.mailbox.result().await;
        self.faults.submitted(key, sent_at, result.writes);
        answer(result.received)
    }

    async fn status(
        &mut self,
        route: &Route,
        key: &SimId,
        timeout: Micros,
    ) -> Result<Fetched<Status<SimId>>, Crash> {
        self.send(CallKind::Status, route, Some(key), Call::Status(key.key()), timeout);
        match self.mailbox.result().await.received {
            Received::Reply(Reply::Status(key, progress)) => Ok(Fetched::Document(Status {
                request_id: SimId::Request(key),
                progress: progress.map(SimId::Ticket),
            })),
            other => Ok(Fetched::Other(answer(other)?)),
        }
    }

    async fn read(
        &mut self,
        route: &Route,
        id: &SimId,
        timeout: Micros,
    ) -> Result<Fetched<SimTicket>, Crash> {
        self.send(CallKind::Read, route, Some(id), Call::Read(id.ticket()), timeout);
        match self.mailbox.result().await.received {
            Received::Reply(Reply::Found(ticket)) => Ok(Fetched::Document(ticket)),
            other => Ok(Fetched::Other(answer(other)?)),
        }
    }

    fn now(&self) -> Micros {
        self.mailbox.now.get()
    }

    fn sleep(&mut self, span: Micros) -> impl Future<Output = ()> {
        self.mailbox.sleep(span)
    }

    fn key(&mut self, source: KeySource) -> SimId {
        SimId::Request(SimKey { action: self.action, key: DemoKey::make(source, &mut self.fresh_keys) })
    }

    fn random(&self) -> f64 {
        self.dice.roll(self.calls(), Purpose::Jitter)
    }

    fn recall(&self) -> Option<Entry<SimId>> {
        self.ledger.clone()
    }

    fn save(&mut self, entry: &Entry<SimId>) -> Result<(), Crash> {
        self.ledger = Some(entry.clone());
        Ok(())
    }

    fn note(&mut self, step: impl FnOnce() -> Step) {
        self.mailbox.note(step);
    }
}

/// What was received, without its body.
fn answer(received: Received) -> Result<Answer, Crash> {
    match received {
        Received::Reply(reply) => Ok(Answer::status(reply.status())),
        Received::Other(answer) => Ok(answer),
        Received::Crash(crash) => Err(crash),
    }
}
