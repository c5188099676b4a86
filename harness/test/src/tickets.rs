//! The ticket service as a client sees it: a `tower::Service`.

use std::fmt;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use bytes::{BufMut, Bytes};
use http::{Request, Response};
use http_body::{Body, Frame};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use retrylab::parts::{Answer, NoAnswer, Step};
use tower_service::Service;

use crate::network::{Network, Sent, Waiting};

const INTENT_ID: &str = "order-42-ticket";
/// The limit of the service on real sockets. It also ends a body that never would.
const MAX_BODY_BYTES: usize = 1 << 20;

type Reply = Response<BoxBody<Bytes, io::Error>>;

/// The ticket service, behind a network that has the faults of one run.
///
/// It is a [`tower_service::Service`] for a request with any body. Only the path of the URL matters.
///
/// | Request | Reply |
/// |---|---|
/// | Any `POST` or `PATCH`, with a key in `Idempotency-Key` or without | 201 and `{"id": "T-0001", …}`, also for a repeat. 409 while the key's first request runs, and 422 for another body |
/// | `GET /requests/KEY` | 200 and `{"status": …, "resource_id": …}`. The status is `succeeded`, `pending`, `failed` or `unknown` |
/// | `GET /tickets/ID` | 200 and the ticket, or 404 |
///
/// These paths take no prefix such as `/v1`. A request that the service does not know gets a 4xx, and is neither
/// counted nor shown.
///
/// A lost connection is its `Err`. A reply that is cut off has its head, and the error comes from its body.
///
/// With the feature `reqwest-middleware`, it is also a middleware that answers in place of the network.
/// Add it last, as in `ClientBuilder::new(client).with(your_retries).with(tickets)`.
#[derive(Clone)]
pub struct Tickets {
    pub(crate) network: Arc<Network>,
    #[cfg(feature = "reqwest-middleware")]
    pub(crate) timeout: Option<std::time::Duration>,
}

impl Tickets {
    pub(crate) fn new(network: &Arc<Network>) -> Self {
        Self {
            network: Arc::clone(network),
            #[cfg(feature = "reqwest-middleware")]
            timeout: None,
        }
    }

    /// Names the action, as the ID of an order would. It is the same after a crash.
    pub fn intent_id(&self) -> &'static str {
        INTENT_ID
    }
}

impl fmt::Debug for Tickets {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Tickets").finish_non_exhaustive()
    }
}

impl<B: Body> Service<Request<B>> for Tickets {
    type Response = Reply;
    type Error = io::Error;
    type Future = Sending<B>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Sending<B> {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, Vec::new());
        Sending {
            network: Arc::clone(&self.network),
            unsent: Some(request),
            body: Box::pin(body),
            waiting: None,
        }
    }
}

/// A request on its way. It is a type of its own so that it is `Send` exactly if the request's body is.
pub struct Sending<B> {
    network: Arc<Network>,
    /// What has been read of the request, until it is sent.
    unsent: Option<Request<Vec<u8>>>,
    body: Pin<Box<B>>,
    waiting: Option<Waiting>,
}

impl<B: Body> Future for Sending<B> {
    type Output = io::Result<Reply>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        if let Some(request) = &mut this.unsent {
            ready!(read_body(this.body.as_mut(), request.body_mut(), context))?;
        }
        if let Some(request) = this.unsent.take() {
            match this.network.send(request.map(Bytes::from)) {
                Sent::Answered(response) => {
                    return Poll::Ready(Ok(response.map(|body| received(body, &this.network))));
                }
                Sent::Closed => return Poll::Ready(Err(closed())),
                Sent::Unanswered(waiting) => this.waiting = Some(waiting),
            }
        }
        match &mut this.waiting {
            Some(waiting) => waiting.poll_closed(context).map(|()| Err(closed())),
            None => Poll::Pending,
        }
    }
}

fn read_body<B: Body>(
    mut body: Pin<&mut B>,
    bytes: &mut Vec<u8>,
    context: &mut Context<'_>,
) -> Poll<io::Result<()>> {
    while let Some(frame) = ready!(body.as_mut().poll_frame(context)) {
        let frame =
            frame.map_err(|_| io::Error::new(ErrorKind::InvalidInput, "the request's body failed"))?;
        if let Ok(data) = frame.into_data() {
            bytes.put(data);
        }
        if bytes.len() > MAX_BODY_BYTES {
            return Poll::Ready(Err(io::Error::new(
                ErrorKind::InvalidInput,
                "the request's body is over 1 MiB",
            )));
        }
    }
    Poll::Ready(Ok(()))
}

fn closed() -> io::Error {
    io::Error::new(ErrorKind::ConnectionReset, "the connection closed before the whole reply had come")
}

/// The service's body is not `Sync`, as those of real clients are. It never waits, so it is read here and now.
fn received(mut body: retrylab_mock_service::http::Body, network: &Network) -> BoxBody<Bytes, io::Error> {
    let mut bytes = Vec::new();
    loop {
        match read_body(Pin::new(&mut body), &mut bytes, &mut Context::from_waker(Waker::noop())) {
            Poll::Pending => {}
            Poll::Ready(Ok(())) => return Full::from(bytes).map_err(|never| match never {}).boxed(),
            Poll::Ready(Err(_)) => {
                network.note(Step::Got(Answer::Nothing(NoAnswer::Truncated)));
                return CutOff(Some(bytes.into())).boxed();
            }
        }
    }
}

/// A body that breaks off after these bytes.
struct CutOff(Option<Bytes>);

impl Body for CutOff {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        Poll::Ready(Some(self.0.take().map(Frame::data).ok_or_else(closed)))
    }
}
