//! The tally that `serve` prints when it is stopped.

use serde::Serialize;

use crate::core::report::Report;
use crate::core::report::document::Document;
use crate::core::report::views::phrase::count;

#[derive(Serialize)]
pub struct ServeReport {
    /// `None` behind `--upstream`, where the service keeps its own count.
    pub tickets: Option<u64>,
    /// `None` behind `--upstream` too.
    pub server: Option<String>,
    pub calls: u64,
    pub faults_fired: u64,
}

impl Report for ServeReport {
    fn document(&self) -> Document {
        let mut tally = format!("{}, {} fired", count(self.calls, "call"), count(self.faults_fired, "fault"));
        if let Some(tickets) = self.tickets {
            tally = format!("{} written, {tally}", count(tickets, "ticket"));
        }
        let mut document = Document::default();
        document.heading("Tally", tally);
        document
    }

    fn json(&self) -> impl Serialize {
        self
    }
}
