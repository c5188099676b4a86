//! The simulated [`Client`]: acts out the plan for each call in virtual time.

use std::cell::{RefCell, RefMut};
use std::future::poll_fn;
use std::task::Poll;

use retrylab_mock_service::{
    Begun, Call, CallCounter, CallId, CallKind, Event, Fate, Key, Micros, Plan, Reply,
};

use super::ids::{SimKey, SimTicket};
use super::world::{Late, SimCall, SimReply};
use super::{Faults, SimId, World};
use crate::model::profile::Route;
use crate::model::random::{Dice, Purpose};
use crate::model::trace::{Answer, NoAnswer, Step};
use crate::strategy::{Client, Crash, DemoKey, Entry, Fetched, KeySource, Status};

pub struct SimClient<'w, F> {
    world: &'w RefCell<World>,
    /// What [`World::next_wake`] returns for this client.
    slot: u32,
    action: u32,
    dice: Dice,
    pub faults: F,
    counter: CallCounter,
    fresh_keys: u16,
    ledger: Option<Entry<SimId>>,
}

impl<'w, F: Faults> SimClient<'w, F> {
    pub fn new(world: &'w RefCell<World>, slot: u32, action: u32, dice: Dice, faults: F) -> Self {
        Self {
            world,
            slot,
            action,
            dice,
            faults,
            counter: CallCounter::default(),
            fresh_keys: 0,
            ledger: None,
        }
    }

    pub fn calls(&self) -> u64 {
        self.counter.total()
    }

    fn world(&self) -> RefMut<'w, World> {
        self.world.borrow_mut()
    }

    fn sleep_until(&self, at: Micros) -> impl Future<Output = ()> {
        let mut booked = false;
        poll_fn(move |_| {
            let has_come = std::mem::replace(&mut booked, true) || self.world().advance(at, self.slot);
            if has_come { Poll::Ready(()) } else { Poll::Pending }
        })
    }

    async fn call(
        &mut self,
        kind: CallKind,
        route: &Route,
        id: Option<&SimId>,
        timeout: Micros,
    ) -> Fetched<SimReply, Crash> {
        let call_id = self.counter.count(kind);
        self.note(|| Step::sent(call_id, route, id));
        let (served_at, call) = match kind {
            CallKind::Submit => ("/tickets", Call::Submit(id.map(|id| id.key()), ())),
            CallKind::Status => ("/requests/", Call::Status(id.map_or_else(SimKey::stranger, |id| id.key()))),
            CallKind::Read => ("/tickets/", Call::Read(id.and_then(|id| id.ticket()))),
        };
        if !route.is(served_at) {
            return Ok(Err(Answer::status(404)));
        }
        let plan = self.faults.plan(call_id);
        let deadline = self.now() + timeout;
        let reply = self.deliver(call_id, call, &plan, deadline).await;
        Ok(Err(match (plan.fate, reply) {
            (Fate::Answered, Some(reply)) => return Ok(Ok(reply)),
            (Fate::Crash { downtime }, _) => return Err(Crash { downtime }),
            (Fate::Error { status, retry_after }, _) => Answer::Status { code: status, retry_after },
            (Fate::Closed, _) => Answer::Nothing(NoAnswer::Closed),
            (Fate::Truncated, _) => Answer::Nothing(NoAnswer::Truncated),
            (Fate::Answered | Fate::Silent, _) => {
                self.sleep_until(deadline).await;
                Answer::Nothing(NoAnswer::TimedOut)
            }
        }))
    }

    /// Returns the service's reply if it is ready before `deadline`. Later work is left to the world.
    async fn deliver(
        &mut self,
        id: CallId,
        call: SimCall,
        plan: &Plan,
        deadline: Micros,
    ) -> Option<SimReply> {
        if plan.deliveries == 0 {
            self.world().log(id, Event::RequestStopped(plan.fate));
            return None;
        }
        if plan.transit_time > 0 {
            self.world().log(id, Event::RequestHeld);
            let arrival = self.now() + plan.transit_time;
            if arrival >= deadline {
                self.world().leave(arrival, id, Late::Arrival(call));
                return None;
            }
            self.sleep_until(arrival).await;
            self.world().log(id, Event::RequestReleased);
        }
        let begun = self.world().begin(id, call, plan.internal);
        if let (Begun::Write(_), Call::Submit(key, ())) = (&begun, call) {
            self.faults.write_began(key);
        }
        let (span, event) = match begun {
            Begun::Write(_) => (plan.write_time, Event::WriteStarted),
            Begun::Answer(_) => (plan.answer_time, Event::ReplyHeld),
        };
        if span > 0 {
            self.world().log(id, event);
            let ready = self.now() + span;
            if ready >= deadline {
                let late = if let Begun::Write(work) = begun { Late::Commit(work) } else { Late::Reply };
                self.world().leave(ready, id, late);
                return None;
            }
            self.sleep_until(ready).await;
        }
        let mut world = self.world();
        let reply = world.finish(id, begun);
        if plan.deliveries > 1 {
            world.deliver_unheard(id, call, Event::RequestRepeated);
        }
        if plan.fate != Fate::Answered {
            world.log(id, Event::ReplyStopped(plan.fate));
        }
        Some(reply)
    }
}

impl<F: Faults> Client for SimClient<'_, F> {
    type Id = SimId;
    type Resource = SimTicket;
    type Halt = Crash;

    async fn submit(&mut self, route: &Route, key: Option<&SimId>, timeout: Micros) -> Result<Answer, Crash> {
        let reply = self.call(CallKind::Submit, route, key, timeout).await?;
        Ok(reply.map_or_else(|answer| answer, |reply| Answer::status(reply.status())))
    }

    async fn status(&mut self, route: &Route, id: &SimId, timeout: Micros) -> Fetched<Status<SimId>, Crash> {
        Ok(self.call(CallKind::Status, route, Some(id), timeout).await?.and_then(|reply| match reply {
            Reply::Status(key, progress) => {
                Ok(Status { request_id: SimId::Request(key), progress: progress.map(SimId::Ticket) })
            }
            other => Err(Answer::status(other.status())),
        }))
    }

    async fn read(&mut self, route: &Route, id: &SimId, timeout: Micros) -> Fetched<SimTicket, Crash> {
        Ok(self.call(CallKind::Read, route, Some(id), timeout).await?.and_then(|reply| match reply {
            Reply::Found(ticket) => Ok(ticket),
            other => Err(Answer::status(other.status())),
        }))
    }

    fn now(&self) -> Micros {
        self.world.borrow().now
    }

    async fn sleep(&mut self, span: Micros) {
        self.sleep_until(self.now() + span).await;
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
        self.world().note(step);
    }
}
