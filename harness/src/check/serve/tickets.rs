//! The ticket service as `serve` offers it to any client.

use std::sync::Arc;

use bytes::Bytes;
use hyper::header::AUTHORIZATION;
use hyper::{Method, Request, Response};
use retrylab_mock_service::CallKind;
use retrylab_mock_service::http::inspect::is_cheap_to_parse;
use retrylab_mock_service::http::{Backend, Body, TicketApi, Visit, problem, respond_with_text};

use crate::check::job::{Reader, Replies};
use crate::check::protocol::content::encoding::opened_body;
use crate::check::stand_in::write_batch;

pub struct ServedTickets {
    pub tickets: Arc<TicketApi>,
    pub reader: Reader,
    /// The text of `--reply`.
    pub reply: Option<String>,
}

impl ServedTickets {
    async fn answer(&self, request: &Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        if visit.call().is_some_and(|call| call.kind == CallKind::Submit) && is_cheap_to_parse(request.body())
        {
            let read = self.reader.read(request);
            if let Some(form) = &read.batch_form {
                let replies = Replies { for_writes: self.reply.clone(), ..Replies::default() };
                return write_batch(
                    &self.tickets,
                    &replies,
                    |_| request.headers().get(AUTHORIZATION).cloned(),
                    (&read, form),
                    visit,
                )
                .await
                .0;
            }
        }
        self.tickets.handle(request.clone(), visit).await
    }
}

impl Backend for ServedTickets {
    fn max_body_bytes(&self) -> usize {
        self.tickets.max_body_bytes()
    }

    /// A POST that writes nothing, such as a request for a token, still needs an answer that its client can read.
    async fn handle(&self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        if opened_body(&request).is_err() {
            return problem(413, "The body is too large once it is opened.");
        }
        if visit.call().is_none() && request.method() == Method::POST && is_cheap_to_parse(request.body()) {
            // With `--submit`, the user's reply is meant for the writes that it names.
            let given = if self.reader.submits.is_empty() { self.reply.clone() } else { None };
            if let Some(text) = given.or_else(|| self.reader.read(&request).protocol.harmless_reply(0)) {
                return respond_with_text(if text.is_empty() { 202 } else { 200 }, text);
            }
        }
        let response = self.answer(&request, visit).await;
        let status = response.status().as_u16();
        if status >= 400
            && let Some(error_body) = self.reader.read(&request).protocol.error_body()
        {
            return respond_with_text(status, error_body(status));
        }
        response
    }
}
