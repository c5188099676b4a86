//! Replies that the client does not get whole: lost, replaced or cut off.

use std::time::Duration;

use http_body_util::BodyExt;
use hyper::Response;
use hyper::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use hyper::http::response::Parts;
use tokio::time::timeout;

use super::Body;
use super::activity::Activity;
use super::body::breaking_off;
use super::budget::{Need, Share};

/// A reply that takes longer is taken for a stream. Waiting on would turn a lost reply into a timeout.
const WAIT_FOR_WHOLE_REPLY: Duration = Duration::from_millis(250);
/// How long the rest of a stream is still read.
const LONGEST_STREAM: Duration = Duration::from_secs(60);
const MAX_START_BYTES: usize = 16 << 20;

/// Reads a reply that nobody will get, and keeps none of it.
pub(super) async fn discard(response: Response<Body>, activity: &Activity) {
    read_start(response.into_body(), activity, |_| true).await;
}

/// Hands what comes at once to `take`, for as long as that returns true. Returns whether that was the
/// whole body. The rest of a stream is read in the background, because a service may stop its work
/// when nobody is listening.
async fn read_start(mut body: Body, activity: &Activity, mut take: impl FnMut(&[u8]) -> bool) -> bool {
    let mut length = 0;
    let start = async {
        loop {
            let data = match body.frame().await {
                Some(Ok(frame)) => frame.into_data().unwrap_or_default(),
                Some(Err(_)) => return Some(false),
                None => return Some(true),
            };
            length += data.len();
            if !take(&data) || length > MAX_START_BYTES {
                return None;
            }
        }
    };
    if let Ok(Some(is_whole)) = timeout(WAIT_FOR_WHOLE_REPLY, start).await {
        return is_whole;
    }
    let gateway_is_gone = activity.until_dropped();
    tokio::spawn(timeout(LONGEST_STREAM, async move {
        tokio::select! {
            biased;
            () = gateway_is_gone => {}
            () = async { while let Some(Ok(_)) = body.frame().await {} } => {}
        }
    }));
    false
}

/// As much of a reply as came at once, and as there was room for.
pub(super) struct Undelivered {
    head: Parts,
    start: Vec<u8>,
    share: Share,
    is_whole: bool,
}

impl Undelivered {
    pub async fn read(response: Response<Body>, activity: &Activity) -> Self {
        let (head, body) = response.into_parts();
        let (mut start, mut share) = (Vec::new(), Share::empty(Need::Body));
        let keep = |data: &[u8]| {
            let has_room = share.resize(start.len() + data.len());
            if has_room {
                start.extend_from_slice(data);
            }
            has_room
        };
        let is_whole = read_start(body, activity, keep).await;
        Self { head, start, share, is_whole }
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
        Some(Response::from_parts(self.head, breaking_off(self.share.attach(self.start))))
    }
}
