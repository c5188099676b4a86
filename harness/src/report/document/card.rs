//! Runs as cards that stand side by side, for the page and for HTML reports.

use serde_json::Value;

use super::{Document, Line, Tone};
use crate::model::outcome::Tally;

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
    pub tally: Tally,
    /// The client's outcome in words.
    pub claim: &'static str,
    pub verdict: &'static str,
    pub tone: Tone,
    pub lines: Vec<Line>,
    pub receipt: Option<Value>,
    pub notes: Document,
}
