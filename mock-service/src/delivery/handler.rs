//! The server's work on one copy of a request, as steps with waits between them.

use crate::{Begun, Call, Event, Input, Key, Micros, Plan, Reply, Service, Work};

/// A request that the server is working on.
///
/// Call [`advance`](Self::advance) on its arrival, and again after each wait that it asks for.
/// Other requests may be served during a wait, but never between two steps that have none.
#[derive(Debug)]
pub struct Handler<K, I> {
    next: ServerStep<K, I>,
}

/// Each step holds all that it needs from the steps before it.
#[derive(Debug)]
enum ServerStep<K, I> {
    /// Look the key up, and claim it.
    TakeIn(Call<K, I>),
    /// Write the ticket, and record it under the key.
    Write(Work<K, I>),
    Reply(Reply<K, I>),
}

/// How far a [`Handler`] got.
#[derive(Debug)]
#[must_use]
pub enum Handled<K, I> {
    /// Let this much time pass, and then advance the rest of the work. A wait of zero gives the
    /// other of two overlapping copies its turn.
    Wait(Micros, Handler<K, I>),
    /// The work is done.
    Replied(Reply<K, I>),
}

impl<K: Key, I: Input> Handler<K, I> {
    /// A request that has just reached the server.
    pub fn new(call: Call<K, I>) -> Self {
        Self { next: ServerStep::TakeIn(call) }
    }

    /// Whether the request has been taken in as new work, and its ticket is still to be written.
    pub fn is_writing(&self) -> bool {
        matches!(self.next, ServerStep::Write(_))
    }

    /// Takes every step up to the next wait, and tells `log` what the server does.
    #[inline]
    pub fn advance(
        self,
        plan: &Plan,
        now: Micros,
        service: &mut Service<K, I>,
        mut log: impl FnMut(Event),
    ) -> Handled<K, I> {
        let work = match self.next {
            ServerStep::TakeIn(call) => match service.take_in(now, call, plan, &mut log) {
                Begun::Answer(reply) => return Self::answer(reply, plan, log),
                Begun::Write(work) if plan.write_time > 0 || plan.overlap => {
                    if plan.write_time > 0 {
                        log(Event::WriteStarted);
                    }
                    return Handled::Wait(plan.write_time, Self { next: ServerStep::Write(work) });
                }
                Begun::Write(work) => work,
            },
            ServerStep::Write(work) => work,
            ServerStep::Reply(reply) => return Handled::Replied(reply),
        };
        Handled::Replied(service.finish(now, work, plan.before_write, log))
    }

    /// Replies to a request that writes nothing, after the plan's time for that.
    #[inline]
    fn answer(reply: Reply<K, I>, plan: &Plan, mut log: impl FnMut(Event)) -> Handled<K, I> {
        if plan.answer_time == 0 {
            return Handled::Replied(reply);
        }
        log(Event::ReplyHeld);
        Handled::Wait(plan.answer_time, Self { next: ServerStep::Reply(reply) })
    }
}
