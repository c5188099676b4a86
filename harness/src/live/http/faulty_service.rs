//! A listening service, built in or the user's, behind a scenario's faults.

use std::net::SocketAddr;
use std::sync::Arc;

use hyper::header::HeaderName;
use retrylab_mock_service::http::{
    ApiOptions, Arrival, Gateway, GatewayOptions, Observation, Observer, Submits, TicketApi,
};
use retrylab_mock_service::{CallId, Rule, Script};
use tokio::task::JoinSet;

use super::{Endpoint, Upstream, listen};
use crate::error::Result;
use crate::model::trace::Step;

#[derive(Clone, Default)]
pub struct FaultyServiceOptions {
    pub submits: Submits,
    pub key_header: Option<HeaderName>,
    pub api: ApiOptions,
    pub upstream: Option<Endpoint>,
}

/// Dropping it stops the server.
pub struct FaultyService {
    pub origin: String,
    pub gateway: Arc<Gateway>,
    service: Option<Arc<TicketApi>>,
    _server: JoinSet<()>,
}

impl FaultyService {
    pub async fn start(
        address: SocketAddr,
        rules: &[Rule],
        options: &FaultyServiceOptions,
        observer: Option<Observer>,
    ) -> Result<Self> {
        let (listener, origin) = listen(address).await?;
        let mut faults = GatewayOptions::default();
        faults.script = Script::new(rules);
        faults.observer = observer;
        faults.submits = options.submits.clone();
        faults.key_header = options.key_header.clone().unwrap_or(faults.key_header);
        let gateway = Gateway::new(faults);
        let mut server = JoinSet::new();
        let service = if let Some(endpoint) = &options.upstream {
            server.spawn(Arc::clone(&gateway).serve(listener, Arc::new(Upstream::new(endpoint.clone()))));
            None
        } else {
            let service = TicketApi::new(&origin, options.api.clone());
            server.spawn(Arc::clone(&gateway).serve(listener, Arc::clone(&service)));
            Some(service)
        };
        Ok(Self { origin, gateway, service, _server: server })
    }

    /// `None` for an upstream service, which keeps its own count.
    pub fn tickets_written(&self) -> Option<u64> {
        self.service.as_ref().map(|service| service.tickets_written())
    }
}

/// What the gateway saw, as a step in the trace of a client that keeps none of its own.
pub fn observed_step(call: CallId, observation: Observation) -> Option<Step> {
    match observation {
        Observation::Arrived(Arrival { method, path, key, .. }) => {
            Some(Step::Sent { call, method, path, key, key_place: None })
        }
        Observation::Happened(event) => Some(Step::Unseen(call, event)),
        Observation::Answered(code, retry_after) => Some(Step::Answered { call, code, retry_after }),
        _ => None,
    }
}
