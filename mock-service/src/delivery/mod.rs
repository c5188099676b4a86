//! The one interpreter of a [`Plan`]. It does no I/O and has no clock, so that every transport can
//! drive it: retrylab's simulator on a virtual clock, and the HTTP gateway on the real one.
//!
//! A call has two parts. [`Delivery`] is its way through the network, to the server and back.
//! [`Handler`] is the server's work on one copy of the request. They are apart because a proxy has
//! only the first: its server is somebody else's program.
//!
//! A transport waits when it is told to, and decides nothing:
//!
//! ```
//! use retrylab_mock_service::delivery::{Delivery, Handled, Handler, Next};
//! use retrylab_mock_service::{Call, Fate, Fault, FaultKind, Key, Limits, Service};
//! # #[derive(Clone, PartialEq, Eq)]
//! # struct Number(u64);
//! # impl Key for Number {
//! #     fn hash_code(&self) -> u64 { self.0 }
//! #     fn stranger() -> Self { Self(0) }
//! # }
//!
//! let mut service = Service::<Number, ()>::new(Limits::default());
//! let plan = Fault::new(FaultKind::DuplicateRequest).plan();
//! let mut delivery = Delivery::new();
//! let mut now = 0;
//! let fate = loop {
//!     match delivery.advance(&plan, drop) {
//!         Next::Wait(span) => now += span,
//!         Next::Serve | Next::ServeRepeat => {
//!             let mut handler = Handler::new(Call::Submit(None, ()));
//!             while let Handled::Wait(span, rest) = handler.advance(&plan, now, &mut service, drop) {
//!                 now += span;
//!                 handler = rest;
//!             }
//!         }
//!         Next::ServeBoth => unreachable!("these copies do not overlap"),
//!         Next::End(fate) => break fate,
//!     }
//! };
//! assert_eq!((fate, service.tickets_written()), (Fate::Answered, 2));
//! ```

mod handler;

pub use handler::{Handled, Handler};

use crate::{Event, Fate, Micros, Plan};

/// One call on its way through the network.
///
/// Call [`advance`](Self::advance), do what it returns, and call it again until it returns
/// [`Next::End`]. Pass the same plan each time. Go on even if the client has stopped waiting,
/// because a request that is on its way still arrives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delivery {
    position: Position,
}

#[derive(Clone, Copy, Debug, Default)]
enum Position {
    #[default]
    Sent,
    InTransit,
    /// The server has answered this many copies of the request.
    Served(u8),
    /// The network holds the reply.
    Returning,
}

/// What the transport has to do next for a [`Delivery`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Let this much time pass.
    Wait(Micros),
    /// Have the server answer the request, and keep its reply for the client.
    Serve,
    /// Have the server answer the request once more. Nobody gets this reply.
    ServeRepeat,
    /// Have the server take in two copies, and only then finish them. The first one's reply is for
    /// the client.
    ServeBoth,
    /// End the call in this way for the client.
    End(Fate),
}

impl Delivery {
    /// A call that the client has just sent.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the call one step on, and tells `log` what the network does to it.
    #[inline]
    pub fn advance(&mut self, plan: &Plan, mut log: impl FnMut(Event)) -> Next {
        match self.position {
            Position::Sent if plan.deliveries == 0 => {
                log(Event::RequestStopped(plan.fate));
                Next::End(plan.fate)
            }
            Position::Sent if plan.transit_time > 0 => {
                log(Event::RequestHeld);
                self.position = Position::InTransit;
                Next::Wait(plan.transit_time)
            }
            Position::Sent if plan.overlap => {
                log(Event::CopiesOverlap);
                self.position = Position::Served(2);
                Next::ServeBoth
            }
            Position::Sent => {
                self.position = Position::Served(1);
                Next::Serve
            }
            Position::InTransit => {
                log(Event::RequestReleased);
                self.position = Position::Served(1);
                Next::Serve
            }
            Position::Served(copies) if copies < plan.deliveries => {
                log(Event::RequestRepeated);
                self.position = Position::Served(copies + 1);
                Next::ServeRepeat
            }
            Position::Served(_) if plan.holds_reply => {
                log(Event::ReplyHeld);
                self.position = Position::Returning;
                Next::Wait(Micros::MAX)
            }
            Position::Served(_) | Position::Returning => {
                if plan.fate != Fate::Answered {
                    log(Event::ReplyStopped(plan.fate));
                }
                Next::End(plan.fate)
            }
        }
    }

    /// Whether a [`Next::ServeRepeat`] is still to come, so that the transport has to keep the request.
    pub fn will_repeat(&self, plan: &Plan) -> bool {
        match self.position {
            Position::Sent | Position::InTransit => plan.deliveries > 1,
            Position::Served(copies) => copies < plan.deliveries,
            Position::Returning => false,
        }
    }

    /// Call this after [`Next::End`] if the client had stopped waiting by then.
    pub fn client_was_gone(&self, plan: &Plan, mut log: impl FnMut(Event)) {
        match plan.fate {
            Fate::Answered | Fate::Truncated | Fate::Error { .. } => log(Event::ReplyTooLate),
            Fate::Closed | Fate::Silent | Fate::Crash { .. } => {}
        }
    }
}
