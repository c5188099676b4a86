//! What the gateway saw of a command. Random keys and IDs get names, so that two runs read the same.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use percent_encoding::percent_decode_str;
use retrylab_mock_service::http::{Arrival, Observation, Observer};
use retrylab_mock_service::{CallId, CallKind, Micros};

use crate::live::http::observed_step;
use crate::model::trace::Trace;

/// A command that calls without end must not fill memory.
const MAX_STEPS: usize = 2_000;

/// A [`Record`] that the gateway's tasks and the trial both write to.
#[derive(Clone, Default)]
pub(super) struct Recorder(Arc<Mutex<Record>>);

impl Recorder {
    pub fn lock(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn observer(&self) -> Observer {
        let recorder = self.clone();
        Box::new(move |at, call, observation| recorder.lock().add(at, call, observation))
    }
}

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
    pub restarts_before: u32,
    pub status: Option<u16>,
}

impl Record {
    fn add(&mut self, at: Micros, call: CallId, mut observation: Observation) {
        if self.trace.len() >= MAX_STEPS {
            return;
        }
        match &mut observation {
            Observation::Arrived(arrival) => {
                self.calls.push(call);
                if call.kind == CallKind::Submit {
                    self.submits.push(Submit {
                        arrival: arrival.clone(),
                        restarts_before: self.restarts,
                        status: None,
                    });
                }
                if let Some(key) = &mut arrival.key {
                    *key = format!("key-{}", number(&mut self.keys, key));
                }
                let segments: Vec<String> =
                    arrival.path.split('/').map(|segment| self.name_for(segment)).collect();
                arrival.path = segments.join("/");
            }
            Observation::Answered(status, _) if call.kind == CallKind::Submit => {
                if let Some(submit) = self.submits.get_mut(call.number as usize - 1) {
                    submit.status = Some(*status);
                }
            }
            _ => {}
        }
        if let Some(step) = observed_step(call, observation) {
            self.trace.push((at, step));
        }
    }

    /// A name for a path segment that is a key or looks random. Any other stays as it is.
    fn name_for(&mut self, segment: &str) -> String {
        let decoded = percent_decode_str(segment).decode_utf8_lossy();
        let digits = decoded.bytes().filter(u8::is_ascii_digit).count();
        let looks_random = digits > 4 || (digits > 0 && decoded.len() >= 12);
        match self.keys.iter().position(|key| *key == decoded) {
            Some(place) => format!("key-{}", place + 1),
            None if looks_random => format!("id-{}", number(&mut self.other_ids, &decoded)),
            None => segment.to_owned(),
        }
    }
}

/// The place of `text` among those seen so far, from 1. A new one is added at the end.
fn number(seen: &mut Vec<String>, text: &str) -> usize {
    if let Some(place) = seen.iter().position(|known| known == text) {
        return place + 1;
    }
    seen.push(text.to_owned());
    seen.len()
}
