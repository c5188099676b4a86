//! `scenario --view client`: only what the client can see. The story, the tickets and the verdict
//! would give away what really happened, so they are left out.

use serde::Serialize;

use super::report::ScenarioReport;
use crate::core::input::word;
use crate::core::report::Report;
use crate::core::report::document::{Card, Cell, Document, Section, Tone, Unit};
use crate::core::report::views::narrate::narrate;
use crate::core::report::views::phrase::outcome_label;
use crate::core::report::views::run::{add_steps, card};
use crate::core::study::scenario::{Comparison, Row};

const CALLS: Unit = Unit {
    one: "call made",
    many: "calls made",
    so_far: "sent so far",
    kinds: &["submit", "status", "read"],
};

/// Its traces have been cut down by [`Comparison::hide_unseen_steps`].
pub struct ClientSideReport<'a>(pub ScenarioReport<'a>);

impl Report for ClientSideReport<'_> {
    fn document(&self) -> Document {
        let mut document = Document::default();
        for (index, Comparison { rows, .. }) in self.0.comparisons.iter().enumerate() {
            document.title(self.title(index));
            for row in rows {
                document.heading(row.server.qualify(&row.strategy.label), &row.strategy.summary);
                add_steps(&mut document, &row.run);
            }
            document.table(["Strategy", "Calls", "Outcome"], rows.iter().map(claim_cells));
        }
        self.add_closing(&mut document);
        document
    }

    fn json(&self) -> impl Serialize {
        self.0.json()
    }

    fn sections(&self) -> Vec<Section> {
        let mut sections = Vec::new();
        for Comparison { scenario, rows } in self.0.comparisons {
            let cards = rows.iter().enumerate().map(|(index, row)| claim_card(row, [sections.len(), index]));
            let has_scoreboard = scenario.servers.len() <= 1;
            let mut section = Section { cards: cards.collect(), has_scoreboard, ..Section::default() };
            section.before.title(self.title(sections.len()));
            section
                .before
                .paragraph("The network and the service are hidden. How many tickets were written?");
            sections.push(section);
        }
        if let Some(last) = sections.last_mut() {
            self.add_closing(&mut last.after);
        }
        sections
    }
}

impl ClientSideReport<'_> {
    /// Without its name, a class can be asked to guess the scenario.
    fn title(&self, index: usize) -> String {
        match self.0.comparisons {
            [_] => "What the client sees".to_owned(),
            _ => format!("What the client sees in case {}", index + 1),
        }
    }

    fn add_closing(&self, document: &mut Document) {
        if let [first, second] = self.0.comparisons {
            add_likeness(document, first, second);
        }
        // What was expected, and what came of it, would be the answer.
        if self.0.comparisons.iter().flat_map(|comparison| &comparison.rows).any(Row::failed) {
            document.labelled(
                "Failed",
                Tone::Bad,
                "a run is not as it should be. Leave out --view client to see which.",
            );
        }
    }
}

/// A card that counts calls and gives the client's claim, where the usual one has tickets and the verdict.
/// Its anchor is made of its indexes, because the scenario's name would be the answer.
fn claim_card(Row { strategy, server, run, .. }: &Row, [section, index]: [usize; 2]) -> Card {
    Card {
        anchor: format!("{section}-{index}"),
        count: run.tally.calls,
        unit: CALLS,
        facts: Vec::new(),
        verdict: outcome_label(run.tally.outcome),
        tone: Tone::Plain,
        ..card(&server.qualify(&strategy.label), &strategy.summary, run)
    }
}

fn claim_cells(Row { strategy, server, run, .. }: &Row) -> Vec<Cell> {
    vec![
        Cell::text(server.qualify(&strategy.label)),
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
        document.note(format!("the two cases look exactly alike to {}.", word::list(alike, "and")));
    }
}
