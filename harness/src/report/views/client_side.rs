//! `scenario --view client`: only what the client can see. The story, the tickets and the verdict
//! would give away what really happened, so they are left out.

use serde::Serialize;

use super::narrate::narrate;
use super::phrase::outcome_label;
use super::run::add_steps;
use super::scenario::ScenarioReport;
use crate::input::word;
use crate::report::Report;
use crate::report::document::{Cell, Document};
use crate::study::scenario::{Comparison, Row};

/// Its traces have been cut down by [`Comparison::hide_unseen_steps`].
pub struct ClientSideReport<'a>(pub ScenarioReport<'a>);

impl Report for ClientSideReport<'_> {
    fn document(&self) -> Document {
        let comparisons = self.0.comparisons;
        let mut document = Document::default();
        for Comparison { scenario, rows } in comparisons {
            // Without its name, a class can be asked to guess the scenario.
            match comparisons {
                [_] => document.title("What the client sees"),
                _ => document.title(format!("What the client sees in {}", scenario.name)),
            }
            for row in rows {
                document.heading(row.server.place(&row.strategy.label), &row.strategy.summary);
                add_steps(&mut document, &row.run);
            }
            document.table(["Strategy", "Calls", "Outcome"], rows.iter().map(claim_cells));
        }
        if let [first, second] = comparisons {
            add_likeness(&mut document, first, second);
        }
        self.0.add_failures(&mut document);
        document
    }

    fn json(&self) -> impl Serialize {
        self.0.json()
    }
}

fn claim_cells(Row { strategy, server, run, .. }: &Row) -> Vec<Cell> {
    vec![
        Cell::text(server.place(&strategy.label)),
        Cell::number(run.tally.calls),
        Cell::text(outcome_label(run.tally.outcome)),
    ]
}

fn add_likeness(document: &mut Document, first: &Comparison, second: &Comparison) {
    let seen =
        |row: &Row| narrate(&row.run.trace).into_iter().map(|line| (line.at, line.text)).collect::<Vec<_>>();
    let mut alike = Vec::new();
    for row in &first.rows {
        if second.rows.iter().any(|other| other.name() == row.name() && seen(other) == seen(row)) {
            alike.push(row.name());
        }
    }
    if !alike.is_empty() {
        let (first, second) = (&first.scenario.name, &second.scenario.name);
        document.note(format!("{first} and {second} look exactly alike to {}.", word::list(alike, "and")));
    }
}
