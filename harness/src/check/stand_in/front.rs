//! Stands in front of the service, and takes the requests that are not meant for it: those for the
//! stand-in model, and those for a host that is let through.

use std::sync::Arc;

use bytes::Bytes;
use hyper::{Request, Response};
use retrylab_mock_service::http::{Backend, Body, Gateway, Visit, respond_with_text};
use retrylab_mock_service::{CallId, Event, Fate};

use super::model;
use super::record::Recorder;
use crate::check::wire::http::Upstream;
use crate::core::model::trace::Step;

pub(super) struct Front<B> {
    pub recorder: Arc<Recorder>,
    pub gateway: Arc<Gateway>,
    pub service: Arc<B>,
}

impl<B> Front<B> {
    /// `None` unless the call is one for the stand-in model.
    fn model_reply(&self, call: CallId) -> Option<Response<Body>> {
        let model = self.recorder.reader.model.as_ref()?;
        let mut record = self.recorder.lock();
        let request = Arc::clone(&record.call(call)?.request);
        let (turn, spoken) = (request.turn.as_ref()?, request.protocol.as_model_call()?);
        if let Some(said) = model::said(turn) {
            record.trace.push((self.gateway.clock().now(), Step::Model { call, said: Box::new(said) }));
        }
        Some(respond_with_text(200, model.reply(spoken, turn)))
    }
}

impl<B: Backend> Backend for Front<B> {
    fn max_body_bytes(&self) -> usize {
        self.service.max_body_bytes()
    }

    async fn handle(&self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        // Plain proxy requests for several hosts may share a connection, so the proxy cannot sort them.
        if let Some(host) = self.recorder.reader.let_through_to(&request) {
            return Upstream::new(host).handle_once(request, visit).await;
        }
        if let Some(reply) = visit.call().and_then(|call| self.model_reply(call)) {
            visit.pause(visit.plan().answer_time, Event::ReplyHeld).await;
            return reply;
        }
        self.service.handle(request, visit).await
    }

    fn reply_under(&self, fate: Fate, request: &Request<Bytes>) -> Option<Response<Body>> {
        self.service.reply_under(fate, request)
    }
}
