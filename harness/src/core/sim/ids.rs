//! Keys, IDs and tickets as small values, which read like their JSON without becoming it.

use std::fmt::{self, Display};

use retrylab_mock_service::{Input, Key, Ticket, TicketId};
use serde_json::Value;

use crate::core::model::conduct::Phrasing;
use crate::core::model::profile::Resource;
use crate::core::strategy::DemoKey;

/// A number by which the owner of the clients' futures tells them apart.
pub type ClientId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SimKey {
    pub(super) action: u32,
    pub(super) key: DemoKey,
}

impl Key for SimKey {
    fn hash_code(&self) -> u64 {
        let serial = match self.key {
            DemoKey::Fresh(serial) | DemoKey::Numbered(serial) => serial,
            DemoKey::Content(phrasing) => phrasing as u16,
            DemoKey::Intent | DemoKey::Stranger => 0,
        };
        // Actions that follow each other get buckets that do too, so the lab walks through the key
        // store in order and misses no cache. The large odd factor keeps an action's own keys apart.
        u64::from(self.action) + u64::from(serial) * 0x9e37_79b9
    }

    fn stranger() -> Self {
        Self { action: 0, key: DemoKey::Stranger }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SimId {
    Request(SimKey),
    Ticket(TicketId),
}

impl SimId {
    pub(super) fn key(self) -> SimKey {
        if let Self::Request(key) = self { key } else { SimKey::stranger() }
    }

    pub(super) fn ticket(self) -> Option<TicketId> {
        if let Self::Ticket(id) = self { Some(id) } else { None }
    }
}

impl Display for SimId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(request) => request.key.fmt(out),
            Self::Ticket(id) => id.fmt(out),
        }
    }
}

/// What a submit asks for. Each action has a subject of its own, and the lowest bit says how it is worded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SimSubject(u32);

impl SimSubject {
    pub(super) fn new(action: u32, phrasing: Phrasing) -> Self {
        Self(action << 1 | phrasing as u32)
    }

    pub(super) fn code(self) -> u64 {
        self.0.into()
    }

    fn text(self) -> &'static str {
        if self.0 & 1 == 0 { Phrasing::First.subject() } else { Phrasing::Reworded.subject() }
    }
}

impl Input for SimSubject {
    fn search_code(&self) -> Option<u64> {
        Some(self.code())
    }
}

pub type SimTicket = Ticket<SimKey, SimSubject>;

fn id_at(ticket: &SimTicket, pointer: &str) -> Option<SimId> {
    match pointer {
        "/id" => Some(SimId::Ticket(ticket.id)),
        "/request_id" => ticket.request.map(SimId::Request),
        _ => None,
    }
}

impl Resource<SimId> for SimTicket {
    fn has_id(&self, pointer: &str, id: &SimId) -> bool {
        id_at(self, pointer) == Some(*id)
    }

    fn has_text(&self, pointer: &str, text: &str) -> bool {
        match pointer {
            "/status" => text == "open",
            "/subject" => text == self.input.text(),
            _ => id_at(self, pointer).is_some_and(|id| id.to_string() == text),
        }
    }

    fn has_value(&self, pointer: &str, value: &Value) -> bool {
        value.as_str().is_some_and(|text| self.has_text(pointer, text))
    }
}
