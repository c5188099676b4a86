//! Keys, input and tickets in the form that they have over HTTP.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use bytes::Bytes;
use hyper::HeaderMap;
use hyper::body::Frame;
use hyper::header::AUTHORIZATION;
use serde_json::json;

use super::body::{NO_ROOM, within_room};
use super::budget::SMALL_BODY_BYTES;
use super::request::{Content, digest};
use super::{BodyError, lock};
use crate::{Input, Key, Service, Ticket, TicketId};

pub(super) type SharedService = Arc<Mutex<Service<ScopedKey, Subject>>>;

/// A key together with its caller, so that one user's key never replays another's reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ScopedKey {
    caller: u64,
    pub text: Arc<str>,
}

impl ScopedKey {
    pub fn new(headers: &HeaderMap, text: &str) -> Self {
        Self { caller: digest(headers.get(AUTHORIZATION)), text: text.into() }
    }
}

impl Key for ScopedKey {
    fn hash_code(&self) -> u64 {
        digest((self.caller, &self.text))
    }

    fn stranger() -> Self {
        Self { caller: 0, text: "another-request".into() }
    }

    fn heap_bytes(&self) -> usize {
        self.text.len()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Subject {
    fingerprint: u64,
    json: Arc<str>,
}

impl From<Content> for Subject {
    fn from(content: Content) -> Self {
        Self { fingerprint: content.fingerprint, json: content.subject.to_string().into() }
    }
}

impl Subject {
    /// The search code of every ticket that has this text as its subject.
    pub fn code_of(text: &str) -> u64 {
        digest(json!(text).to_string().as_str())
    }
}

impl Input for Subject {
    fn search_code(&self) -> Option<u64> {
        Some(digest(&*self.json))
    }

    fn heap_bytes(&self) -> usize {
        self.json.len()
    }
}

pub(super) fn ticket_json(ticket: &Ticket<ScopedKey, Subject>) -> String {
    let Ticket { id, request, input: Subject { json: subject, .. } } = ticket;
    let request_id = json!(request.as_ref().map(|key| &*key.text));
    format!(r#"{{"id":"{id}","request_id":{request_id},"subject":{subject},"status":"open"}}"#)
}

/// All tickets as a JSON array, made piece by piece so that no reader costs a copy of the store.
pub(super) struct TicketList {
    service: SharedService,
    remaining: std::ops::Range<TicketId>,
    separator: &'static str,
    closed: bool,
}

impl TicketList {
    pub fn new(service: SharedService) -> Self {
        let remaining = TicketId(1)..lock(&service).tickets.next_id();
        Self { service, remaining, separator: "[", closed: false }
    }
}

impl hyper::body::Body for TicketList {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        const PIECE_BYTES: usize = SMALL_BODY_BYTES / 2;
        let list = self.get_mut();
        if list.closed {
            return Poll::Ready(None);
        }
        let mut piece = String::new();
        for ticket in lock(&list.service).tickets.since(list.remaining.start) {
            if piece.len() >= PIECE_BYTES || !list.remaining.contains(&ticket.id) {
                break;
            }
            piece += list.separator;
            list.separator = ",";
            piece += &ticket_json(ticket);
            list.remaining.start = TicketId(ticket.id.0 + 1);
        }
        if piece.is_empty() {
            list.closed = true;
            piece += if list.separator == "[" { "[]" } else { "]" };
        }
        Poll::Ready(Some(within_room(piece).map(Frame::data).ok_or_else(|| NO_ROOM.into())))
    }
}
