//! Has the ticket service write the items of a batch, each under its own key.

use hyper::Response;
use hyper::header::HeaderValue;
use retrylab_mock_service::TicketId;
use retrylab_mock_service::http::inspect::{BatchItem, Content};
use retrylab_mock_service::http::{Body, TicketApi, Visit, respond_with_text};

use crate::check::job::{JobRequest, Replies};
use crate::check::protocol::batch::BatchForm;

/// Returns the reply, and for each item that is a write the ticket that it stored. The keys of each
/// `caller` are kept apart.
pub async fn write_batch(
    tickets: &TicketApi,
    replies: &Replies,
    caller: impl Fn(&JobRequest) -> Option<HeaderValue>,
    (batch, form): (&JobRequest, &BatchForm),
    visit: &Visit<'_>,
) -> (Response<Body>, Vec<Option<TicketId>>) {
    let writes = batch.items.iter().filter(|item| item.is_write());
    let items = writes.map(|item| BatchItem {
        caller: caller(item),
        key: item.key_text().map(str::to_owned),
        content: Content { fingerprint: item.fingerprint, subject: item.subject.clone() },
    });
    let result = tickets.submit_batch(items.collect(), visit).await;
    // Clients of an RPC service expect no other success.
    let status = if batch.items[0].operation.name.is_some() { 200 } else { replies.created_status() };
    let response = match result.tickets {
        Ok(tickets) => respond_with_text(status, replies.to_batch(batch, form, &tickets)),
        Err(refusal) => refusal,
    };
    (response, result.written)
}
