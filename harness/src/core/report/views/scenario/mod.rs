//! What to say about scenarios that have run.
//!
//! One scenario is told as a story: its table, each strategy's trace, and its lesson. Several become a
//! matrix. Every failed check comes with the command that makes its run again.
//!
//! | Command | View |
//! |---|---|
//! | `retrylab scenario response-lost` | [`ScenarioReport`] |
//! | The same with `--view client` | [`ClientSideReport`] |
//! | The same with a folder of files for `--strategy` | [`GradesReport`] |
//! | Any of them with `--table` | [`TableAlone`] |

mod cards;
mod client_side;
mod grades;
mod json;
mod report;
mod server_grid;
mod table_alone;

pub use client_side::ClientSideReport;
pub use grades::GradesReport;
pub use report::ScenarioReport;
use serde::Serialize;
pub use table_alone::TableAlone;

use crate::core::report::Report;
use crate::core::report::document::{Document, Section, Suite};
use crate::core::study::scenario::Comparison;

impl Report for ScenarioReport<'_> {
    fn document(&self) -> Document {
        let mut document = Document::default();
        self.add_results(&mut document);
        self.add_expectations(&mut document);
        document
    }

    fn json(&self) -> impl Serialize {
        json::results(self.comparisons)
    }

    fn sections(&self) -> Vec<Section> {
        cards::sections(self)
    }

    fn suites(&self) -> Vec<Suite> {
        let mut suites = Vec::new();
        for Comparison { scenario, rows } in self.comparisons {
            let cases = rows.iter().map(|row| self.case(scenario, row)).collect();
            suites.push(Suite::new(&scenario.name, cases));
        }
        suites
    }
}
