//! Drives the delivery of one simulated call. The HTTP gateway drives the same interpreter.

use retrylab_mock_service::delivery::{Delivery, Handled, Handler, Next};
use retrylab_mock_service::{Event, Fate, Micros, Reply, Service};

use super::message::{CallResult, Received, SentCall, SimReply, WriteChange};
use super::{ClientId, Mailbox, SimKey, SimSubject};
use crate::core::model::trace::{Answer, NoAnswer, Step};
use crate::core::strategy::restart::Crash;

/// How far [`CallInFlight::advance`] got.
pub(super) enum Advanced {
    /// Advance the call again after this long.
    Wait(Micros),
    End(Fate),
}

/// A call that has been sent and has not ended. It goes on whether or not its client still waits.
pub(super) struct CallInFlight {
    pub sent: SentCall,
    /// `None` once the client is sure to time out before the call ends.
    pub client: Option<ClientId>,
    pub writes: WriteChange,
    delivery: Delivery,
    /// The server's work, while it is waiting between two steps.
    handler: Option<Handler<SimKey, SimSubject>>,
    reply: Option<SimReply>,
}

impl CallInFlight {
    pub fn new(sent: SentCall, client: ClientId) -> Self {
        Self {
            sent,
            client: Some(client),
            writes: WriteChange::default(),
            delivery: Delivery::new(),
            handler: None,
            reply: None,
        }
    }

    /// Takes every step of the call that is due now.
    #[inline]
    pub fn advance(&mut self, service: &mut Service<SimKey, SimSubject>, mailbox: &Mailbox) -> Advanced {
        if let Some(handler) = self.handler.take()
            && let Some(wait) = self.serve(handler, service, mailbox)
        {
            return Advanced::Wait(wait);
        }
        loop {
            let log = |event| mailbox.note(|| Step::Unseen(self.sent.id, event));
            match self.delivery.advance(&self.sent.plan, log) {
                Next::Wait(span) => return Advanced::Wait(span),
                Next::End(fate) => return Advanced::End(fate),
                Next::Serve | Next::ServeRepeat => {
                    if let Some(wait) = self.serve(Handler::new(self.sent.request), service, mailbox) {
                        return Advanced::Wait(wait);
                    }
                }
                Next::ServeBoth => self.serve_both(service, mailbox),
            }
        }
    }

    /// Takes two copies in, and then finishes them in the same order. No time passes.
    #[cold]
    fn serve_both(&mut self, service: &mut Service<SimKey, SimSubject>, mailbox: &Mailbox) {
        let taken_in = [(); 2].map(|()| {
            self.serve(Handler::new(self.sent.request), service, mailbox);
            (self.handler.take(), self.reply.take())
        });
        let [first, _copy] = taken_in.map(|(unfinished, reply)| {
            if let Some(handler) = unfinished {
                self.serve(handler, service, mailbox);
            }
            reply.or(self.reply.take())
        });
        self.reply = first;
    }

    /// Lets the server work until it has replied, or has to wait. Returns the length of that wait.
    #[inline(always)]
    fn serve(
        &mut self,
        handler: Handler<SimKey, SimSubject>,
        service: &mut Service<SimKey, SimSubject>,
        mailbox: &Mailbox,
    ) -> Option<Micros> {
        let log = |event| {
            self.writes.fenced_one |= matches!(event, Event::HolderFenced);
            mailbox.note(|| Step::Unseen(self.sent.id, event));
        };
        match handler.advance(&self.sent.plan, mailbox.now.get(), service, log) {
            Handled::Wait(span, rest) => {
                self.writes.began_one |= rest.is_writing();
                self.handler = Some(rest);
                Some(span)
            }
            Handled::Replied(reply) => {
                self.writes.began_one |= matches!(reply, Reply::Created(_));
                // Only the first reply is for the client.
                self.reply.get_or_insert(reply);
                None
            }
        }
    }

    /// What a waiting client gets when the call ends. With `None` it waits on until its timeout.
    #[inline]
    pub fn result(&self, fate: Fate) -> Option<CallResult> {
        let received = match fate {
            Fate::Answered => match self.reply {
                Some(Reply::Died) => Received::Other(Answer::Nothing(NoAnswer::Closed)),
                Some(reply) => Received::Reply(reply),
                // No copy of the request was delivered, so there is no reply to pass on.
                None => return None,
            },
            Fate::Silent => return None,
            Fate::Closed => Received::Other(Answer::Nothing(NoAnswer::Closed)),
            Fate::Truncated => Received::Other(Answer::Nothing(NoAnswer::Truncated)),
            Fate::Error { status, retry_after } => {
                Received::Other(Answer::Status { code: status, retry_after })
            }
            Fate::Crash { downtime } => Received::Crash(Crash { downtime }),
        };
        Some(CallResult { received, writes: self.writes })
    }

    /// Says in the trace that the reply came after its client had timed out.
    pub fn log_late_reply(&self, mailbox: &Mailbox) {
        if matches!(self.reply, Some(Reply::Died)) {
            return;
        }
        self.delivery
            .client_was_gone(&self.sent.plan, |event| mailbox.note(|| Step::Unseen(self.sent.id, event)));
    }
}
