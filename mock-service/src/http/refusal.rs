//! Says why a request never became a call, so that a check does not pass on what it could not see.

use std::error::Error as _;
use std::io;

use hyper::Uri;
use hyper::header::UPGRADE;
use hyper::http::request::Parts;

/// A longer request line is judged and named by its start.
pub(super) const MAX_LINE_BYTES: usize = 1 << 10;

/// Why a request never became a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Its body is over this many bytes.
    TooLarge(usize),
    /// The client speaks HTTP/2, as gRPC does.
    Http2,
    /// The client began a TLS handshake.
    Tls,
    /// The client sent bytes that do not begin a request.
    NotHttp,
    /// The memory that all servers share was used up.
    NoRoom,
    /// The method and the path of a request, without the query, and what is wrong with it.
    Flawed(String, Flaw),
}

/// What is wrong with a request that began as HTTP/1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// Its URL has a character that has to be percent-encoded.
    Url,
    /// A header is malformed, or the version is not 1.0 or 1.1.
    Header,
    /// Its URL and its headers are too long, or the headers too many.
    HeadTooLarge,
    /// Its chunks are malformed.
    Chunks,
    /// It stopped before its end.
    CutShort,
    /// It is a CONNECT.
    Tunnel,
    /// It asks for a WebSocket.
    WebSocket,
}

impl Refusal {
    /// What the first bytes of a connection show, if they are of a protocol that we know.
    pub(super) fn of_opening(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [b'P', b'R', b'I', b' ', ..] => Some(Self::Http2),
            [0x16, 0x03, ..] => Some(Self::Tls),
            _ => None,
        }
    }

    /// What it means that hyper ended a connection with `error`. `start` is how the last request on it
    /// began, and `unread` is what hyper has left over.
    pub(super) fn of_connection(error: &hyper::Error, start: &[u8], unread: &[u8]) -> Option<Self> {
        // A client may hang up at any time, as long as it has no request half sent.
        if !error.is_parse() && unread.trim_ascii().is_empty() {
            return None;
        }
        let start = String::from_utf8_lossy(if start.is_empty() { unread } else { start });
        let line = start.trim_start().lines().next().unwrap_or_default();
        let Some((method, rest)) = line.split_once(' ') else { return Some(Self::NotHttp) };
        let (target, has_version) = match rest.rsplit_once(" HTTP/") {
            Some((target, _)) => (target, true),
            None => (rest, false),
        };
        if !method.bytes().all(|byte| byte.is_ascii_alphabetic()) || !(has_version || target.starts_with('/'))
        {
            return Some(Self::NotHttp);
        }
        let flaw = if !error.is_parse() {
            Flaw::CutShort
        } else if error.is_parse_too_large() {
            Flaw::HeadTooLarge
        } else if target.parse::<Uri>().is_err() {
            Flaw::Url
        } else {
            Flaw::Header
        };
        let path = target.split('?').next().unwrap_or_default();
        Some(Self::Flawed(format!("{method} {path}"), flaw))
    }

    pub(super) fn of_request(head: &Parts, flaw: Flaw) -> Self {
        // A CONNECT has a host in place of a path.
        let target = if flaw == Flaw::Tunnel { head.uri.host().unwrap_or_default() } else { head.uri.path() };
        Self::Flawed(format!("{} {target}", head.method), flaw)
    }
}

impl Flaw {
    /// That of a body which hyper could not read.
    pub(super) fn of_body(error: &hyper::Error) -> Self {
        let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        match cause.map(io::Error::kind) {
            Some(io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData) => Self::Chunks,
            _ => Self::CutShort,
        }
    }
}

pub(super) fn asks_for_websocket(head: &Parts) -> bool {
    head.headers.get(UPGRADE).is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))
}
