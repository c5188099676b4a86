//! Sentry's envelopes: a line of JSON about the whole, and then a header line and a payload for each item.
//!
//! An SDK posts all it has to one path. After an event was lost, that includes a count of lost events.

use std::sync::Arc;

use super::call::{Call, Harmless, Incoming, Protocol};
use super::content::json::JsonText;

pub(super) const PROTOCOL: Protocol = Protocol { recognise, ..Protocol::DEFAULT };

#[derive(Debug)]
struct Envelope {
    /// The type of its first item, such as `event`, `session` or `client_report`.
    kind: String,
    /// Sentry keeps one event for each ID.
    event_id: Option<String>,
}

fn recognise(request: &Incoming) -> Option<Arc<dyn Call>> {
    // The SDKs for JavaScript send no media type of their own.
    let has_its_path =
        request.path.contains("/api/") && request.path.trim_end_matches('/').ends_with("/envelope");
    if !has_its_path && request.header("content-type") != "application/x-sentry-envelope" {
        return None;
    }
    let mut lines = request.body.split(|byte| *byte == b'\n');
    let (head, item) =
        (JsonText::parse(lines.next()?)?.outline(1), JsonText::parse(lines.next()?)?.outline(1));
    let event_id = head["event_id"].as_str().map(str::to_owned);
    Some(Arc::new(Envelope { kind: item["type"].as_str()?.to_owned(), event_id }))
}

impl Call for Envelope {
    fn name(&self) -> Option<String> {
        Some(self.kind.clone())
    }

    fn harmless(&self) -> Option<Harmless> {
        if self.kind == "event" { None } else { Some(Harmless::Telemetry) }
    }

    fn is_report(&self) -> bool {
        true
    }

    fn own_key(&self) -> Option<(&'static str, String)> {
        Some(("event_id", self.event_id.clone()?))
    }

    /// The first line has the time of sending, so the ID alone says which event it is.
    fn is_envelope(&self, _member: &str) -> bool {
        self.event_id.is_some()
    }
}
