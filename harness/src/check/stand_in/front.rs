//! Stands in front of the service, and takes the requests that are not meant for it.

use std::sync::Arc;

use bytes::Bytes;
use hyper::{Request, Response};
use retrylab_mock_service::Fate;
use retrylab_mock_service::http::{Backend, Body, Visit};

use super::record::Recorder;
use crate::check::wire::http::Upstream;

pub(super) struct Front<B> {
    pub recorder: Arc<Recorder>,
    pub service: Arc<B>,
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
        self.service.handle(request, visit).await
    }

    fn reply_under(&self, fate: Fate, request: &Request<Bytes>) -> Option<Response<Body>> {
        self.service.reply_under(fate, request)
    }
}
