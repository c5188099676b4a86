//! Runs as cards that stand side by side, for the page and for HTML reports.

use serde_json::Value;

use super::{Document, Line, Tone};

/// A row of cards that play together, with words before and after.
#[derive(Default)]
pub struct Section {
    pub before: Document,
    pub cards: Vec<Card>,
    pub after: Document,
}

/// One run.
pub struct Card {
    pub title: String,
    pub about: String,
    /// The large figure, and the words after it, as in "tickets written".
    pub count: u64,
    pub counted: &'static str,
    pub facts: Vec<Fact>,
    pub verdict: &'static str,
    pub tone: Tone,
    pub lines: Vec<Line>,
    pub receipt: Option<Value>,
    pub notes: Document,
}

/// A smaller figure on a card.
pub struct Fact {
    /// A stable word for the page's scripts and tests.
    pub name: &'static str,
    pub label: &'static str,
    pub text: String,
    pub is_verified: bool,
}
