//! What the gateway saw of a command, as a trace with nothing random left in it.

use percent_encoding::percent_decode_str;
use retrylab_mock_service::http::{Arrival, Observation};
use retrylab_mock_service::{CallId, CallKind, Micros};

use crate::model::trace::{Step, Trace};

/// A command that calls without end must not fill memory.
const MAX_STEPS: usize = 2_000;

#[derive(Default)]
pub(super) struct Record {
    pub trace: Trace,
    pub calls: Vec<CallId>,
    pub submits: Vec<Submit>,
    /// As they were sent. The trace calls them key-1, key-2 and so on.
    pub keys: Vec<String>,
    pub restarts: u32,
    other_ids: Vec<String>,
}

pub(super) struct Submit {
    pub arrival: Arrival,
    /// How many restarts came before it.
    pub life: u32,
    pub status: Option<u16>,
}

impl Record {
    pub fn see(&mut self, at: Micros, call: CallId, observation: Observation) {
        if self.trace.len() >= MAX_STEPS {
            return;
        }
        let observation = match observation {
            Observation::Arrived(mut arrival) => {
                self.calls.push(call);
                if call.kind == CallKind::Submit {
                    self.submits.push(Submit { arrival: arrival.clone(), life: self.restarts, status: None });
                }
                arrival.key = arrival.key.map(|key| format!("key-{}", number(&mut self.keys, &key)));
                arrival.path =
                    arrival.path.split('/').map(|segment| self.steady(segment)).collect::<Vec<_>>().join("/");
                Observation::Arrived(arrival)
            }
            Observation::Answered(status, _) if call.kind == CallKind::Submit => {
                self.submits
                    .get_mut(call.number as usize - 1)
                    .into_iter()
                    .for_each(|submit| submit.status = Some(status));
                observation
            }
            other => other,
        };
        self.trace.extend(Step::sighted(call, observation).map(|step| (at, step)));
    }

    /// A path segment, or its name if it is a key or looks random.
    fn steady(&mut self, segment: &str) -> String {
        let decoded = percent_decode_str(segment).decode_utf8_lossy();
        let digits = decoded.bytes().filter(u8::is_ascii_digit).count();
        match self.keys.iter().position(|key| *key == decoded) {
            Some(place) => format!("key-{}", place + 1),
            None if digits > 4 || digits > 0 && decoded.len() >= 12 => {
                format!("id-{}", number(&mut self.other_ids, &decoded))
            }
            None => segment.to_owned(),
        }
    }
}

/// The place of `text` among those seen so far, from 1.
fn number(seen: &mut Vec<String>, text: &str) -> usize {
    seen.iter().position(|known| known == text).map_or_else(
        || {
            seen.push(text.to_owned());
            seen.len()
        },
        |place| place + 1,
    )
}
