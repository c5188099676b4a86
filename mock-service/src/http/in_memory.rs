//! Passes a call through a [`Gateway`] without a socket, on a clock that the caller keeps.

use bytes::Bytes;
use hyper::{Request, Response};
use tokio::sync::oneshot;

pub use super::clock::Pace;
use super::inspect::Inspected;
use super::interim::InterimSender;
use super::{Backend, Body, Gateway, Visit};
use crate::{CallId, Plan};

/// A request that has been given its number and its fault.
pub struct Admitted {
    request: Request<Bytes>,
    inspected: Option<Inspected>,
    order: u64,
    /// What is to happen to it.
    pub plan: Plan,
}

impl Admitted {
    /// `None` for a request that is not counted as a call.
    pub fn call(&self) -> Option<CallId> {
        self.inspected.as_ref().map(|inspected| inspected.call)
    }
}

impl Gateway {
    #[doc(hidden)]
    pub fn admit(&self, request: Request<Bytes>) -> Admitted {
        let (inspected, order, plan) = self.number(&request);
        Admitted { request, inspected, order, plan }
    }

    /// Acts the plan out. Unless `client` is sent a reply, the client gets no answer.
    #[doc(hidden)]
    pub async fn deliver(
        &self,
        admitted: Admitted,
        backend: &impl Backend,
        pace: &dyn Pace,
        client: oneshot::Sender<Response<Body>>,
    ) {
        let Admitted { request, inspected, order, plan } = admitted;
        let visit = self.visit(inspected, order, plan, InterimSender::to_nobody());
        Visit { pace: Some(pace), ..visit }.run(backend, request, client).await;
    }
}
