//! The live trace and the tally of `serve`.

use retrylab_mock_service::{MILLISECOND, Micros};
use serde_json::{Value, json};

use super::narrate::Narrator;
use super::phrase::{count, instant};
use crate::live::serve::Served;
use crate::model::trace::Step;
use crate::report::document::Document;
use crate::report::formats::text;
use crate::report::{JSON_FORMAT, Report};

pub struct LiveTrace(Narrator);

impl LiveTrace {
    pub fn new() -> Self {
        Self(Narrator::for_many_actions())
    }

    pub fn line(&mut self, at: Micros, step: &Step) -> String {
        let tenth = 100 * MILLISECOND;
        text::step(&format!("{:>8}", instant(at / tenth * tenth)), &self.0.tell(at, step))
    }
}

impl Report for Served {
    fn document(&self) -> Document {
        let mut document = Document::default();
        let tickets =
            self.tickets.map(|tickets| format!("{} written, ", count(tickets, "ticket"))).unwrap_or_default();
        document.heading(
            "Tally",
            format!("{tickets}{}, {} fired", count(self.calls, "call"), count(self.script.fired(), "fault")),
        );
        document
    }

    fn json(&self) -> Value {
        json!({"format": JSON_FORMAT, "tickets": self.tickets, "calls": self.calls, "faults_fired": self.script.fired()})
    }
}
