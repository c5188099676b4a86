//! One HTTP exchange on a connection of its own. Nothing here retries or follows a redirect.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{HOST, HeaderValue, RETRY_AFTER};
use hyper::{HeaderMap, Request, Response, Uri};
use hyper_util::rt::TokioIo;
use retrylab_mock_service::{MILLISECOND, Micros, SECOND};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::trace::Silence;

/// Dropping it closes the socket.
pub struct Connection {
    sender: SendRequest<Full<Bytes>>,
    host: HeaderValue,
    _driver: JoinSet<hyper::Result<()>>,
}

impl Connection {
    pub async fn open(origin: &Uri) -> std::io::Result<Self> {
        let authority = origin.authority().map_or("", |authority| authority.as_str());
        let stream = TcpStream::connect(authority).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) =
            http1::handshake(TokioIo::new(stream)).await.map_err(std::io::Error::other)?;
        let mut driver = JoinSet::new();
        driver.spawn(connection);
        Ok(Self { sender, host: authority.parse().map_err(std::io::Error::other)?, _driver: driver })
    }

    pub async fn send(
        mut self,
        request: Request<Bytes>,
        max_reply_bytes: usize,
    ) -> Result<Response<Bytes>, Silence> {
        let mut request = request.map(Full::new);
        request.headers_mut().entry(HOST).or_insert(self.host);
        let (head, mut body) =
            self.sender.send_request(request).await.map_err(|_| Silence::Closed)?.into_parts();
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            bytes.extend_from_slice(&frame.map_err(|_| Silence::Truncated)?.into_data().unwrap_or_default());
            if bytes.len() > max_reply_bytes {
                return Err(Silence::Oversized);
            }
        }
        Ok(Response::from_parts(head, bytes.into()))
    }
}

/// Gives up on `exchange` after `timeout`.
pub async fn within<T>(
    timeout: Micros,
    exchange: impl Future<Output = Result<T, Silence>>,
) -> Result<T, Silence> {
    tokio::time::timeout(Duration::from_micros(timeout), exchange).await.unwrap_or(Err(Silence::TimedOut))
}

/// `Retry-After` as seconds or as a date, or the finer `Retry-After-Ms`.
pub fn retry_after(headers: &HeaderMap) -> Option<Micros> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let scaled = |name, unit: Micros| Some(text(name)?.parse::<Micros>().ok()?.saturating_mul(unit));
    scaled("retry-after-ms", MILLISECOND).or_else(|| scaled(RETRY_AFTER.as_str(), SECOND)).or_else(|| {
        let date = httpdate::parse_http_date(text(RETRY_AFTER.as_str())?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default().as_micros() as Micros)
    })
}
