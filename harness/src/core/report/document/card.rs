//! Runs as cards that stand side by side, for the page and for HTML reports.

use serde_json::Value;

use super::{Document, Line, Tone};

/// A row of cards that play together, with words before and after.
#[derive(Default)]
pub struct Section {
    /// The name by which a [cell](super::Cell::link) leads here.
    pub anchor: Option<String>,
    pub before: Document,
    /// What gives the ending away, and so is hidden while the steps are played.
    pub results: Document,
    /// The cards' figures are repeated above them, for a screen on which the cards do not fit side by side.
    pub has_scoreboard: bool,
    pub cards: Vec<Card>,
    pub after: Document,
}

/// One run.
pub struct Card {
    /// The name by which a [cell](super::Cell::link) leads here.
    pub anchor: String,
    pub title: String,
    pub about: String,
    /// The large figure.
    pub count: u64,
    pub unit: Unit,
    pub facts: Vec<Fact>,
    pub verdict: &'static str,
    pub tone: Tone,
    /// Why the run failed a check, which its verdict alone does not tell.
    pub failure: Option<String>,
    pub lines: Vec<Line>,
    pub receipt: Option<Value>,
    pub receipt_heading: &'static str,
    pub notes: Document,
}

/// What a card counts.
pub struct Unit {
    /// The words after the figure, as in "ticket written" and "tickets written".
    pub one: &'static str,
    pub many: &'static str,
    /// The words while the steps are played.
    pub so_far: &'static str,
    /// The [kinds](Line::kind) of line that each add one.
    pub kinds: &'static [&'static str],
}

impl Card {
    /// The steps, from 1, at which the count goes up. `None` if they do not add up to it, as when a
    /// long trace leaves calls out.
    pub fn counted_steps(&self) -> Option<Vec<usize>> {
        let counted = self.lines.iter().zip(1..).filter(|(line, _)| self.unit.kinds.contains(&line.kind));
        let steps: Vec<usize> = counted.map(|(_, step)| step).collect();
        (steps.len() as u64 == self.count).then_some(steps)
    }
}

/// A smaller figure on a card.
pub struct Fact {
    /// A stable word for the page's scripts and tests.
    pub name: &'static str,
    pub label: &'static str,
    pub text: String,
    pub is_verified: bool,
}
