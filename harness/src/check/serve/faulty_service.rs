//! A listening service, built in or the user's, behind a scenario's faults.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use retrylab_mock_service::http::{ApiOptions, Gateway, GatewayOptions, Observer, TicketApi};
use retrylab_mock_service::{Rule, Script};
use tokio::task::JoinSet;

use super::inspector::ServedCalls;
use super::tickets::ServedTickets;
use crate::check::job::{Reader, Replies};
use crate::check::mcp::{LocalTools, McpBackend, SavedCalls};
use crate::check::protocol::mcp::MCP_PATH;
use crate::check::wire::http::{Endpoint, Upstream};
use crate::core::error::Result;
use crate::core::input::duration::LONGEST;
use crate::system::listen::listen;

/// How long an upstream service gets to finish its calls at the end.
const LAST_CALLS: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct FaultyServiceOptions {
    /// If it has tools, the service speaks MCP.
    pub reader: Reader,
    pub api: ApiOptions,
    pub upstream: Option<Endpoint>,
}

/// Dropping it stops the server.
pub struct FaultyService {
    pub origin: String,
    /// What a client is given: the origin, or the MCP endpoint.
    pub url: String,
    mcp_proxy: Option<Arc<McpBackend<Upstream>>>,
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
        let reader = options.reader.clone();
        faults.inspector = Some(Arc::new(ServedCalls(reader.clone())));
        let gateway = Gateway::new(faults);

        let mut server = JoinSet::new();
        let serving = Arc::clone(&gateway);
        let (mut path, mut service, mut mcp_proxy) = (String::new(), None, None);
        match (&options.upstream, &options.reader.tools) {
            (Some(endpoint), None) => {
                server.spawn(serving.serve(listener, Arc::new(Upstream::new(endpoint.clone()))))
            }
            (Some(endpoint), Some(_)) => {
                path = endpoint.or_at(MCP_PATH).target();
                let proxy = mcp_proxy.insert(McpBackend::new(
                    Arc::new(Upstream::new(endpoint.at("/"))),
                    reader,
                    None,
                ));
                server.spawn(serving.serve(listener, Arc::clone(proxy)))
            }
            (None, None) => {
                let tickets = service.insert(TicketApi::new(&origin, options.api.clone()));
                let served = ServedTickets {
                    tickets: Arc::clone(tickets),
                    reader,
                    reply: options.api.success_body.clone(),
                };
                server.spawn(serving.serve(listener, Arc::new(served)))
            }
            (None, Some(tools)) => {
                path = MCP_PATH.to_owned();
                let mut api = options.api.clone();
                api.answer_anything = false;
                let replies = Replies { for_writes: api.success_body.take(), ..Replies::default() };
                let tickets = service.insert(TicketApi::new(&origin, api));
                let local = LocalTools { tools: Arc::clone(tools), tickets: Arc::clone(tickets), replies };
                server
                    .spawn(serving.serve(listener, McpBackend::new(Arc::clone(tickets), reader, Some(local))))
            }
        };
        Ok(Self { url: format!("{origin}{path}"), origin, mcp_proxy, gateway, service, _server: server })
    }

    /// Returns once `stop` is ready and late work has landed, so that the service's counts are final.
    pub async fn serve_until(&self, stop: impl Future<Output = ()>) {
        let gateway = &self.gateway;
        let crashes = async {
            // The client is not ours to kill, so a crash only closes its connection and moves the clock.
            loop {
                gateway.client_left(gateway.crash().await).await;
            }
        };
        tokio::select! {
            biased;
            () = stop => {}
            () = crashes => {}
        }
        let land_late_work = async {
            gateway.client_left(LONGEST).await;
            gateway.idle().await;
        };
        let _ = tokio::time::timeout(LAST_CALLS, land_late_work).await;
    }

    /// Brings the service to where it was after the saved calls. `url` is its own.
    pub async fn catch_up(&self, saved: &SavedCalls, url: &Endpoint) {
        let set = |is_on| {
            self.mcp_proxy.as_ref().inspect(|proxy| proxy.is_catching_up.store(is_on, Ordering::Relaxed))
        };
        set(true);
        saved.catch_up(url, &self.gateway).await;
        set(false);
    }

    /// `None` for an upstream service, which keeps its own count.
    pub fn tickets_written(&self) -> Option<u64> {
        self.service.as_ref().map(|service| service.tickets_written())
    }
}
