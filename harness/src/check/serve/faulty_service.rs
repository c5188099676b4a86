//! A listening service, built in or the user's, behind a scenario's faults.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hyper::header::HeaderName;
use retrylab_mock_service::http::{ApiOptions, Gateway, GatewayOptions, Observer, Submits, TicketApi};
use retrylab_mock_service::{Rule, Script};
use tokio::task::JoinSet;

use crate::check::job::{KeyFinder, Reader, Replies};
use crate::check::mcp::{LocalTools, McpBackend, SavedCalls, ToolInspector};
use crate::check::protocol::mcp;
use crate::check::protocol::mcp::MCP_PATH;
use crate::check::tools::ToolSet;
use crate::check::wire::http::{Endpoint, Upstream};
use crate::core::error::Result;
use crate::system::listen::listen;

#[derive(Clone, Default)]
pub struct FaultyServiceOptions {
    pub submits: Submits,
    pub key_header: Option<HeaderName>,
    pub api: ApiOptions,
    pub upstream: Option<Endpoint>,
    /// With these, it speaks MCP.
    pub tools: Option<Arc<ToolSet>>,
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
        faults.submits = options.submits.clone();
        faults.key_header = options.key_header.clone().unwrap_or(faults.key_header);
        let keys = KeyFinder { header: options.key_header.clone(), field: None };
        let reader = Reader { tools: options.tools.clone(), keys, ..Reader::default() };
        if options.tools.is_some() {
            faults.inspector = Some(Arc::new(ToolInspector(reader.clone())));
        } else if options.upstream.is_some() {
            faults.is_uncounted = mcp::is_housekeeping;
        }
        let gateway = Gateway::new(faults);

        let mut server = JoinSet::new();
        let serving = Arc::clone(&gateway);
        let (mut path, mut service, mut mcp_proxy) = (String::new(), None, None);
        match (&options.upstream, &options.tools) {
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
                server.spawn(serving.serve(listener, Arc::clone(tickets)))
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
