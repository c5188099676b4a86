//! Opens a port with a gateway on it, in front of the stand-in or of the user's own service. With `--intercept`,
//! a proxy on a second port leads to it.

use std::sync::Arc;

use retrylab_mock_service::http::{Backend, Gateway, GatewayOptions};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::barrier::{Barrier, BehindBarrier};
use super::front::Front;
use super::model;
use super::record::Recorder;
use super::service::StandIn;
use super::written;
use crate::check::job::{Reader, Replies, Unreadable};
use crate::check::mcp::{LocalTools, McpBackend};
use crate::check::wire::http::{Endpoint, Upstream};
use crate::check::wire::intercept::{Interception, Proxy};
use crate::core::error::Result;
use crate::system::listen::{LOOPBACK, listen};

/// The ports of one run. They are opened first, because its calls are read with their addresses in mind.
pub struct Ports {
    listener: TcpListener,
    origin: String,
    proxy: Option<Proxy>,
}

impl Ports {
    pub async fn open(interception: Option<&Arc<Interception>>) -> Result<Self> {
        let (listener, origin) = listen(LOOPBACK).await?;
        let proxy = match interception {
            Some(interception) => {
                Some(Proxy::start(interception, Endpoint::parse("the stand-in", &origin)?).await?)
            }
            None => None,
        };
        Ok(Self { listener, origin, proxy })
    }

    /// `reader`, for the calls that come in here.
    pub fn reader(&self, reader: &Reader) -> Reader {
        Reader { hosts: self.proxy.as_ref().map(Proxy::hosts), ..reader.clone() }
    }
}

/// Dropping it closes the ports.
pub struct Serving {
    pub origin: String,
    /// With `--intercept`.
    pub proxy: Option<Proxy>,
    pub recorder: Arc<Recorder>,
    pub gateway: Arc<Gateway>,
    pub barrier: Arc<Barrier>,
    _task: JoinSet<()>,
}

impl Serving {
    /// The inspector and the observer in `options` have to pass all that they see on to `recorder`.
    pub fn start(
        Ports { listener, origin, proxy }: Ports,
        mut options: GatewayOptions,
        recorder: &Arc<Recorder>,
        replies: &Replies,
        upstream: Option<&Endpoint>,
    ) -> Self {
        options.error_body.clone_from(&replies.error);
        let gateway = Gateway::new(options);
        let mut replies = replies.clone();
        if replies.any_has_written() {
            recorder.lock().bodies.get_or_insert_default();
            let recorder = Arc::clone(recorder);
            replies.list_written = Some(Arc::new(move |asking| written::list(&recorder.lock(), asking)));
        }
        let reader = recorder.reader.clone();
        let stand_in =
            || Arc::new(StandIn::new(&origin, Arc::clone(&gateway), Arc::clone(recorder), replies.clone()));

        let barrier = Barrier::new(recorder);
        let parts = (listener, &gateway, &barrier, recorder);
        let task = match (upstream, reader.tools.clone()) {
            (Some(endpoint), tools) => {
                // The path of an MCP server is in MCP_URL, so it is not put in front again.
                let upstream =
                    Upstream::new(if tools.is_some() { endpoint.at("/") } else { endpoint.clone() });
                serve(McpBackend::new(Arc::new(upstream), reader, None), parts)
            }
            (None, Some(tools)) => {
                let stand_in = stand_in();
                let local =
                    LocalTools { tools, tickets: Arc::clone(&stand_in.tickets), replies: replies.clone() };
                serve(McpBackend::new(stand_in, reader, Some(local)), parts)
            }
            (None, None) => serve(stand_in(), parts),
        };
        Self { origin, proxy, recorder: Arc::clone(recorder), gateway, barrier, _task: task }
    }

    /// Those that lead the user's command here, besides the one that holds the URL.
    pub fn variables(&self) -> Vec<(String, String)> {
        let mut variables: Vec<_> = self.proxy.iter().flat_map(Proxy::variables).collect();
        if self.recorder.reader.model.is_some() {
            variables.extend(model::variables(if self.proxy.is_some() { None } else { Some(&self.origin) }));
        }
        variables
    }

    /// The first thing about the command's requests that could not be taken in.
    pub fn unreadable(&self) -> Option<Unreadable> {
        let at_the_proxy = || self.proxy.as_ref()?.trouble().map(Unreadable::Proxy);
        self.recorder.lock().unreadable.clone().or_else(at_the_proxy)
    }
}

/// A call passes the gateway, the front and the barrier on its way to `service`.
fn serve(
    service: Arc<impl Backend>,
    (listener, gateway, barrier, recorder): (TcpListener, &Arc<Gateway>, &Arc<Barrier>, &Arc<Recorder>),
) -> JoinSet<()> {
    let service = BehindBarrier::new(barrier, service);
    let front = Front { recorder: Arc::clone(recorder), gateway: Arc::clone(gateway), service };
    let mut task = JoinSet::new();
    task.spawn(Arc::clone(gateway).serve(listener, Arc::new(front)));
    task
}
