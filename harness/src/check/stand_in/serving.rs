//! Opens a port with a gateway on it, in front of the stand-in or of the user's own service.

use std::sync::Arc;

use retrylab_mock_service::http::{Gateway, GatewayOptions};
use tokio::task::JoinSet;

use super::barrier::{Barrier, BehindBarrier};
use super::record::Recorder;
use super::service::StandIn;
use super::written;
use crate::check::job::Replies;
use crate::check::mcp::{LocalTools, McpBackend};
use crate::check::wire::http::{Endpoint, Upstream};
use crate::core::error::Result;
use crate::system::listen::{LOOPBACK, listen};

/// Dropping it closes the port.
pub struct Serving {
    pub origin: String,
    pub gateway: Arc<Gateway>,
    pub barrier: Arc<Barrier>,
    _task: JoinSet<()>,
}

impl Serving {
    /// The inspector and the observer in `options` have to pass all that they see on to `recorder`.
    pub async fn start(
        mut options: GatewayOptions,
        recorder: &Arc<Recorder>,
        replies: &Replies,
        upstream: Option<&Endpoint>,
    ) -> Result<Self> {
        let (listener, origin) = listen(LOOPBACK).await?;
        options.error_body.clone_from(&replies.error);
        let gateway = Gateway::new(options);
        let mut replies = replies.clone();
        if replies.any_has_written() {
            recorder.lock().bodies.get_or_insert_default();
            let recorder = Arc::clone(recorder);
            replies.list_written = Some(Arc::new(move |asking| written::list(&recorder.lock(), asking)));
        }
        let (serving, reader) = (Arc::clone(&gateway), recorder.reader.clone());
        let stand_in =
            || Arc::new(StandIn::new(&origin, Arc::clone(&gateway), Arc::clone(recorder), replies.clone()));

        let barrier = Barrier::new(recorder);
        let mut task = JoinSet::new();
        match (upstream, reader.tools.clone()) {
            (Some(endpoint), tools) => {
                // The path of an MCP server is in MCP_URL, so it is not put in front again.
                let upstream =
                    Upstream::new(if tools.is_some() { endpoint.at("/") } else { endpoint.clone() });
                let service = McpBackend::new(Arc::new(upstream), reader, None);
                task.spawn(serving.serve(listener, BehindBarrier::new(&barrier, service)))
            }
            (None, Some(tools)) => {
                let stand_in = stand_in();
                let local =
                    LocalTools { tools, tickets: Arc::clone(&stand_in.tickets), replies: replies.clone() };
                let service = McpBackend::new(stand_in, reader, Some(local));
                task.spawn(serving.serve(listener, BehindBarrier::new(&barrier, service)))
            }
            (None, None) => task.spawn(serving.serve(listener, BehindBarrier::new(&barrier, stand_in()))),
        };
        Ok(Self { origin, gateway, barrier, _task: task })
    }
}
