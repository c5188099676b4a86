//! How the ticket service reads a request when it has no inspector: by its method, its path and one header.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use bytes::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderName};
use hyper::{HeaderMap, Method, Request};
use serde_json::Value;

use crate::CallKind;

/// Which requests are submits.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Submits {
    /// Every POST and PATCH.
    #[default]
    Any,
    /// This method on this path, where a segment `*` or `{name}` stands for any segment.
    Only(Method, String),
}

impl Submits {
    /// The kind of call that a request is, or `None` if it is not counted.
    pub(super) fn classify(&self, method: &Method, path: &str) -> Option<CallKind> {
        let is_submit = match self {
            Self::Any => method == Method::POST || method == Method::PATCH,
            Self::Only(only, pattern) => method == only && path_matches(pattern, path),
        };
        if is_submit {
            Some(CallKind::Submit)
        } else if method == Method::GET && path_matches("/requests/*", path) {
            Some(CallKind::Status)
        } else if method == Method::GET && path_matches("/tickets/*", path) {
            Some(CallKind::Read)
        } else {
            None
        }
    }
}

fn path_matches(pattern: &str, path: &str) -> bool {
    let mut segments = path.split('/');
    let all_match = pattern.split('/').all(|wanted| {
        let is_wildcard = wanted == "*" || wanted.starts_with('{');
        segments.next().is_some_and(|segment| segment == wanted || is_wildcard && !segment.is_empty())
    });
    all_match && segments.next().is_none()
}

/// Keyed for each process, so that no client can make two values collide.
pub(super) fn digest(value: impl Hash) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    HASHER.hash_one(value)
}

/// The idempotency key, which may be sent quoted or bare. An empty one is none.
pub(super) fn key(headers: &HeaderMap, name: &HeaderName) -> Option<String> {
    let text = String::from_utf8_lossy(headers.get(name)?.as_bytes());
    let key = match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => quoted.replace("\\\"", "\"").replace("\\\\", "\\"),
        None => text.into_owned(),
    };
    if key.is_empty() { None } else { Some(key) }
}

/// What a submit asks for.
#[derive(Clone)]
pub struct Content {
    /// Ignores JSON layout and multipart boundaries, which differ between honest repeats.
    pub fingerprint: u64,
    /// The subject of its ticket.
    pub subject: Value,
}

pub(super) fn content(request: &Request<Bytes>) -> Content {
    let target = (request.method(), request.uri().path_and_query().map(|target| target.as_str()));
    let body = request.body();
    if is_cheap_to_parse(body)
        && let Ok(mut json) = serde_json::from_slice::<Value>(body)
    {
        let subject = json.get("subject").cloned().unwrap_or_default();
        json.sort_all_objects();
        return Content { fingerprint: digest((target, json.to_string())), subject };
    }
    let fingerprint = match boundary(request.headers()) {
        Some(boundary) => digest((target, without(body, boundary.as_bytes()))),
        None => digest((target, body)),
    };
    let field = form_urlencoded::parse(body).find(|(name, _)| name == "subject");
    Content { fingerprint, subject: field.map(|(_, value)| value.into_owned()).into() }
}

/// Each value of parsed JSON takes some hundred bytes, however few it had as text. A body with too
/// many is compared byte for byte.
pub fn is_cheap_to_parse(body: &[u8]) -> bool {
    body.len() <= 1 << 20 && body.iter().filter(|byte| b",[{&".contains(byte)).count() <= 50_000
}

fn boundary(headers: &HeaderMap) -> Option<&str> {
    let (_, rest) = headers.get(CONTENT_TYPE)?.to_str().ok()?.split_once("boundary=")?;
    let boundary = rest.split(';').next()?.trim().trim_matches('"');
    if (1..=70).contains(&boundary.len()) { Some(boundary) } else { None }
}

fn without(mut bytes: &[u8], unwanted: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(bytes.len());
    while let Some((first, rest)) = bytes.split_first() {
        if let Some(after) = bytes.strip_prefix(unwanted) {
            bytes = after;
        } else {
            kept.push(*first);
            bytes = rest;
        }
    }
    kept
}
