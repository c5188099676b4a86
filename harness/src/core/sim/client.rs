//! The simulated [`ClientIo`]. It numbers each call, gives it its plan, and hands it to the world.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use retrylab_mock_service::{Call, CallKind, Micros, Reply};

use super::ids::SimTicket;
use super::message::{CallResult, Received, SentCall, WriteChange};
use super::{Faults, Mailbox, SimId, SimKey, SimSubject};
use crate::core::model::conduct::Phrasing;
use crate::core::model::profile::Route;
use crate::core::model::random::{Dice, Purpose};
use crate::core::model::trace::{Answer, Step};
use crate::core::strategy::restart::Crash;
use crate::core::strategy::{ClientIo, DemoAction, Entry, Fetched, KeySource, Status};

/// What outlives a crash of the client, and what its copies share.
pub struct Lasting<F> {
    pub faults: F,
    pub action: DemoAction<SimId>,
}

impl<F> Lasting<F> {
    pub fn new(faults: F) -> Self {
        Self { faults, action: DemoAction::new(false) }
    }
}

/// How a client holds what lasts. One that is alone owns it, so the search and the lab pay nothing for copies.
pub trait Holds {
    type Faults: Faults;

    fn get(&self) -> impl Deref<Target = Lasting<Self::Faults>>;
    fn get_mut(&mut self) -> impl DerefMut<Target = Lasting<Self::Faults>>;
}

impl<F: Faults> Holds for Lasting<F> {
    type Faults = F;

    fn get(&self) -> impl Deref<Target = Self> {
        self
    }

    fn get_mut(&mut self) -> impl DerefMut<Target = Self> {
        self
    }
}

impl<F: Faults> Holds for &RefCell<Lasting<F>> {
    type Faults = F;

    fn get(&self) -> impl Deref<Target = Lasting<F>> {
        self.borrow()
    }

    fn get_mut(&mut self) -> impl DerefMut<Target = Lasting<F>> {
        self.borrow_mut()
    }
}

pub struct SimClient<'m, H> {
    mailbox: &'m Mailbox,
    /// The number of its action, which keeps its keys apart from those of other clients.
    number: u32,
    dice: Dice,
    pub lasting: H,
}

impl<'m, H: Holds> SimClient<'m, H> {
    pub fn new(mailbox: &'m Mailbox, number: u32, dice: Dice, lasting: H) -> Self {
        Self { mailbox, number, dice, lasting }
    }

    #[inline(always)]
    fn phrase(&mut self) -> Phrasing {
        let mailbox = self.mailbox;
        self.lasting.get_mut().action.phrase(|step| mailbox.note(|| step))
    }

    /// Hands a call to the world. Await [`Mailbox::result`] next.
    #[inline(always)]
    fn send(
        &mut self,
        kind: CallKind,
        route: &Route,
        id: Option<&impl ToString>,
        request: Call<SimKey, SimSubject>,
        timeout: Micros,
    ) {
        let call = self.lasting.get_mut().action.count(kind);
        self.mailbox.note(|| Step::sent(call, route, id));
        let is_served = match request {
            Call::Submit(..) => route.is("/tickets"),
            Call::Status(_) => route.is("/requests/"),
            Call::Read(_) => route.is("/tickets/"),
            _ => *route == Route::SEARCH,
        };
        if is_served {
            let plan = self.lasting.get_mut().faults.plan(call);
            self.mailbox.send(SentCall { id: call, request, plan, deadline: self.now() + timeout });
        } else {
            // A user's profile may name a path that the service does not have.
            let received = Received::Other(Answer::status(404));
            self.mailbox.result.set(Some(CallResult { received, writes: WriteChange::default() }));
        }
    }
}

impl<H: Holds> ClientIo for SimClient<'_, H> {
    type Id = SimId;
    type Resource = SimTicket;
    type Halt = Crash;

    async fn submit(&mut self, route: &Route, id: Option<&SimId>, timeout: Micros) -> Result<Answer, Crash> {
        let key = id.map(|id| id.key());
        let subject = SimSubject::new(self.number, self.phrase());
        self.send(CallKind::Submit, route, id, Call::Submit(key, subject), timeout);
        let sent_at = self.now();
        let result = self.mailbox.result().await;
        self.lasting.get_mut().faults.submitted(key, sent_at, result.writes);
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

    async fn search(&mut self, timeout: Micros) -> Result<Fetched<Option<SimId>>, Crash> {
        let phrasing = self.phrase();
        let request = Call::Search(SimSubject::new(self.number, phrasing).code());
        self.send(CallKind::Read, &Route::SEARCH, Some(&phrasing.subject()), request, timeout);
        match self.mailbox.result().await.received {
            Received::Reply(Reply::Searched(found)) => {
                Ok(Fetched::Document(found.map(|ticket| SimId::Ticket(ticket.id))))
            }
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
        SimId::Request(SimKey { action: self.number, key: self.lasting.get_mut().action.key(source) })
    }

    fn random(&self) -> f64 {
        self.dice.roll(self.lasting.get().action.calls(), Purpose::Jitter)
    }

    fn recall(&self) -> Option<Entry<SimId>> {
        self.lasting.get().action.ledger.clone()
    }

    fn save(&mut self, entry: &Entry<SimId>) -> Result<(), Crash> {
        self.lasting.get_mut().action.ledger = Some(entry.clone());
        Ok(())
    }

    #[inline(always)]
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
