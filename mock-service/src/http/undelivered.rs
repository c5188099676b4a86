//! Replies that the client does not get whole: lost, replaced or cut off.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::Response;
use hyper::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use hyper::http::response::Parts;
use tokio::time::timeout;

use super::body::breaking_off;
use super::{Body, Gateway};

/// A reply that takes longer is taken for a stream. Waiting on would turn a lost reply into a timeout.
const WAIT_FOR_WHOLE_REPLY: Duration = Duration::from_millis(250);
/// How long the rest of a stream is still read.
const LONGEST_STREAM: Duration = Duration::from_secs(60);
const MAX_KEPT_BYTES: usize = 16 << 20;

/// As much of a reply as came at once.
pub(super) struct Undelivered {
    head: Parts,
    start: Vec<u8>,
    is_whole: bool,
}

impl Undelivered {
    /// The rest of a stream is read in the background, because a service may stop its work when
    /// nobody is listening.
    pub async fn read(response: Response<Body>, gateway: &Gateway) -> Self {
        let (head, mut body) = response.into_parts();
        let mut start = Vec::new();
        let read_start = async {
            while start.len() <= MAX_KEPT_BYTES {
                match body.frame().await {
                    Some(Ok(frame)) => start.extend_from_slice(&frame.into_data().unwrap_or_default()),
                    Some(Err(_)) => return Some(false),
                    None => return Some(true),
                }
            }
            None
        };
        if let Ok(Some(is_whole)) = timeout(WAIT_FOR_WHOLE_REPLY, read_start).await {
            return Self { head, start, is_whole };
        }
        let gateway_is_gone = gateway.until_dropped();
        tokio::spawn(timeout(LONGEST_STREAM, async move {
            tokio::select! {
                biased;
                () = gateway_is_gone => {}
                () = async { while let Some(Ok(_)) = body.frame().await {} } => {}
            }
        }));
        Self { head, start, is_whole: false }
    }

    /// The head and half of the body, or `None` if there is no body to cut.
    pub fn cut_off(mut self) -> Option<Response<Body>> {
        if self.is_whole && self.start.is_empty() {
            return None;
        }
        // The client has to be able to tell that something is missing. A stream lacks its last chunk.
        self.head.headers.remove(TRANSFER_ENCODING);
        if self.is_whole {
            self.head.headers.insert(CONTENT_LENGTH, self.start.len().into());
        }
        self.start.truncate(self.start.len() / 2);
        Some(Response::from_parts(self.head, breaking_off(Bytes::from(self.start))))
    }
}
