//! An HTTP connection to a service. Nothing here retries or follows a redirect.

use std::io;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{HOST, HeaderValue, RETRY_AFTER, USER_AGENT};
use hyper::{HeaderMap, Request, Response};
use hyper_util::rt::TokioIo;
use retrylab_mock_service::{MILLISECOND, Micros, SECOND};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::endpoint::Endpoint;
use super::tls;
use super::tunnel::ProxySetting;
use crate::core::error::{Error, Result};
use crate::core::input::duration;
use crate::core::model::trace::NoAnswer;

/// Common firewalls block a request that has no `User-Agent`.
const OWN_NAME: &str = concat!("retrylab/", env!("CARGO_PKG_VERSION"));
/// It bounds the head of a reply too.
pub(super) const BUFFER_BYTES: usize = 32 << 10;

/// Dropping it closes the socket.
pub struct Connection {
    sender: SendRequest<Full<Bytes>>,
    host: HeaderValue,
    _driver: JoinSet<hyper::Result<()>>,
}

/// A socket to `endpoint`, through the proxy that retrylab's own environment names for it, if there is one.
pub async fn connect(endpoint: &Endpoint) -> io::Result<TcpStream> {
    let stream = match ProxySetting::find(endpoint).filter(|proxy| proxy.is_usable_for(endpoint)) {
        Some(proxy) => proxy.tunnel_to(endpoint, OWN_NAME).await?,
        None => TcpStream::connect((endpoint.host(), endpoint.port())).await?,
    };
    stream.set_nodelay(true)?;
    Ok(stream)
}

impl Connection {
    pub async fn open(endpoint: &Endpoint) -> Result<Self> {
        let opening = async {
            let stream = connect(endpoint).await?;
            if endpoint.is_tls() {
                Self::over(tls::secure(endpoint.host(), stream).await?, endpoint).await
            } else {
                Self::over(stream, endpoint).await
            }
        };
        opening.await.map_err(|cause| unreachable(endpoint, &cause.to_string()))
    }

    pub async fn open_within(endpoint: &Endpoint, timeout: Micros) -> Result<Self> {
        let opened = tokio::time::timeout(Duration::from_micros(timeout), Self::open(endpoint)).await;
        opened.unwrap_or_else(|_| Err(unreachable(endpoint, "timed out")))
    }

    async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        endpoint: &Endpoint,
    ) -> io::Result<Self> {
        let handshake = http1::Builder::new().max_buf_size(BUFFER_BYTES).handshake(TokioIo::new(stream));
        let (sender, connection) = handshake.await.map_err(io::Error::other)?;
        let mut driver = JoinSet::new();
        driver.spawn(connection);
        Ok(Self { sender, host: endpoint.authority().parse().map_err(io::Error::other)?, _driver: driver })
    }

    pub fn is_ready(&self) -> bool {
        self.sender.is_ready()
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    /// Sends a request, and returns when the head of its reply has come.
    pub async fn begin(&mut self, mut request: Request<Bytes>) -> hyper::Result<Response<Incoming>> {
        request.headers_mut().entry(USER_AGENT).or_insert(HeaderValue::from_static(OWN_NAME));
        self.forward(request).await
    }

    /// Like [`Self::begin`], for a request that is somebody else's.
    pub(super) fn forward(
        &mut self,
        request: Request<Bytes>,
    ) -> impl Future<Output = hyper::Result<Response<Incoming>>> {
        let mut request = request.map(Full::new);
        request.headers_mut().entry(HOST).or_insert_with(|| self.host.clone());
        self.sender.send_request(request)
    }

    pub async fn send(
        mut self,
        request: Request<Bytes>,
        max_reply_bytes: usize,
    ) -> Result<Response<Bytes>, NoAnswer> {
        let (head, mut body) = self.begin(request).await.map_err(|_| NoAnswer::Closed)?.into_parts();
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            bytes.extend_from_slice(&frame.map_err(|_| NoAnswer::Truncated)?.into_data().unwrap_or_default());
            if bytes.len() > max_reply_bytes {
                return Err(NoAnswer::Oversized);
            }
        }
        Ok(Response::from_parts(head, bytes.into()))
    }
}

impl Endpoint {
    /// The body of a 200 reply to a GET. Anything else is an error that says what came.
    pub async fn fetch(&self, headers: &HeaderMap, timeout: Micros, max_bytes: usize) -> Result<Bytes> {
        let failed = |what: String| Error::new(format!("GET {self} {what}")).inconclusive();
        let connection = Connection::open_within(self, timeout).await?;
        let mut request = Request::get(self.target())
            .body(Bytes::new())
            .map_err(|cause| failed(format!("cannot be sent: {cause}")))?;
        request.headers_mut().clone_from(headers);
        match within(timeout, connection.send(request, max_bytes)).await.map(Response::into_parts) {
            Ok((head, body)) if head.status == 200 => Ok(body),
            Ok((head, _)) if head.status.is_redirection() => {
                Err(failed(format!("got {}, and redirects are not followed", head.status)))
            }
            Ok((head, _)) => Err(failed(format!("got {}", head.status))),
            Err(NoAnswer::Oversized) => {
                Err(failed(format!("got a reply over the limit of {} KiB", max_bytes >> 10)))
            }
            Err(NoAnswer::TimedOut) => Err(failed(format!("timed out after {}", duration::show(timeout)))),
            Err(NoAnswer::Truncated) => {
                Err(failed("got a reply that was cut off".to_owned()).help(self.help_for_a_cut_reply()))
            }
            Err(_) => Err(failed("got no whole reply".to_owned())),
        }
    }

    /// Over TLS, a reply without a length is whole only if the server closes TLS too (RFC 9112, section 9.8).
    pub fn help_for_a_cut_reply(&self) -> &'static str {
        if self.is_tls() {
            "if the server has not crashed, have it send a Content-Length, or end TLS with close_notify"
        } else {
            "see whether the server has crashed, and check its Content-Length"
        }
    }
}

fn unreachable(endpoint: &Endpoint, cause: &str) -> Error {
    let help = if ["UnknownIssuer", "BadSignature", "no trusted"].iter().any(|sign| cause.contains(sign)) {
        "to trust your own authority, set SSL_CERT_FILE to its certificate"
    } else if cause.contains("certificate") {
        "check the certificate, and the host's name in the URL"
    } else if cause == tls::CUT_HANDSHAKE {
        "the server is running. Check that this port speaks TLS, and that nothing in between turns this client or host name away"
    } else if cause == tls::NOT_TLS {
        "if the server speaks plain HTTP, write the URL with http://"
    } else {
        "check that the server is running, and the URL's scheme and port"
    };
    let (way, proxy_help) = match ProxySetting::find(endpoint) {
        Some(proxy) if proxy.is_usable_for(endpoint) => (
            format!(" through the proxy in {}", proxy.variable),
            ". To leave the proxy out, put the host in NO_PROXY",
        ),
        Some(proxy) => (
            format!(" without the proxy in {}", proxy.variable),
            ". Only an https:// URL goes through a proxy, and only through an http:// one",
        ),
        None => (String::new(), ""),
    };
    let error = Error::new(format!("cannot connect to {}{way}: {cause}", endpoint.authority()));
    error.help(format!("{help}{proxy_help}")).inconclusive()
}

/// Gives up on `exchange` after `timeout`.
pub(super) async fn within<T>(
    timeout: Micros,
    exchange: impl Future<Output = Result<T, NoAnswer>>,
) -> Result<T, NoAnswer> {
    tokio::time::timeout(Duration::from_micros(timeout), exchange).await.unwrap_or(Err(NoAnswer::TimedOut))
}

/// `Retry-After` as seconds or as a date, or the finer `Retry-After-Ms`.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Micros> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let scaled = |name, unit: Micros| Some(text(name)?.parse::<Micros>().ok()?.saturating_mul(unit));
    if let Some(wait) = scaled("retry-after-ms", MILLISECOND).or(scaled(RETRY_AFTER.as_str(), SECOND)) {
        return Some(wait);
    }
    let date = httpdate::parse_http_date(text(RETRY_AFTER.as_str())?).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default().as_micros() as Micros)
}
