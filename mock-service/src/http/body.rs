//! Replies and their bodies, whole or cut short.

use std::io::{Error, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Frame;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Response, StatusCode};
use serde_json::json;

use super::budget::{Need, Share};

/// Why a body could not be produced.
pub type BodyError = Box<dyn std::error::Error + Send + Sync>;
/// The body of a reply.
pub type Body = UnsyncBoxBody<Bytes, BodyError>;

pub(super) const NO_ROOM: &str = "Too many large replies are waiting to be read.";

/// `text` as bytes that count against the budget until they are sent, or `None` if there is no room.
pub(super) fn within_room(mut text: String) -> Option<Bytes> {
    let share = Share::take(Need::Body, text.len())?;
    text.shrink_to_fit();
    Some(share.attach(text.into_bytes()))
}

/// A body that is all there.
pub fn full(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(BodyError::from).boxed_unsync()
}

/// A reply with this status, media type and body.
pub fn respond(status: u16, media_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

/// Like [`respond`], or 503 if too many large replies are waiting to be read.
#[doc(hidden)]
pub fn respond_within_room(status: u16, media_type: &'static str, text: String) -> Response<Body> {
    match within_room(text) {
        Some(bytes) => respond(status, media_type, full(bytes)),
        None => problem(503, NO_ROOM),
    }
}

/// A reply with a body that a user wrote. Its media type goes by how it starts.
#[doc(hidden)]
pub fn respond_with_text(status: u16, text: String) -> Response<Body> {
    let start = text.trim_start();
    let media_type = if start.starts_with('<') {
        "application/xml"
    } else if start.starts_with("data:") || start.starts_with("event:") {
        "text/event-stream"
    } else {
        "application/json"
    };
    respond(status, media_type, full(text))
}

/// An error reply in `application/problem+json`.
pub fn problem(status: u16, detail: &str) -> Response<Body> {
    let title = StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
    let body = json!({
        "type": "about:blank",
        "title": title.unwrap_or("Error"),
        "status": status,
        "detail": detail,
        // Some SDKs, such as stripe-node, take any reply without this member for a success.
        "error": {"type": "api_error", "message": detail},
    });
    respond(status, "application/problem+json", full(body.to_string()))
}

/// A body that breaks off after `half`.
pub(super) fn breaking_off(half: Bytes) -> Body {
    Truncated { half: Some(half), flushed: false }.boxed_unsync()
}

struct Truncated {
    half: Option<Bytes>,
    flushed: bool,
}

impl hyper::body::Body for Truncated {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        if let Some(half) = self.half.take().filter(|half| !half.is_empty()) {
            return Poll::Ready(Some(Ok(Frame::data(half))));
        }
        // hyper discards what it has buffered when a body fails, so give it a turn to write.
        if !self.flushed {
            self.flushed = true;
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(Some(Err(Error::from(ErrorKind::ConnectionAborted).into())))
    }
}
