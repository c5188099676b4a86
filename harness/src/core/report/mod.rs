//! Puts results into words, and words into a format.
//!
//! A view in [`views`] knows what to say about one command's result. A format in [`formats`] knows
//! how such things look as text, Markdown, HTML and so on. Neither imports the other: they meet in
//! the types of [`document`] and in the [`Report`] trait.
//!
//! For example, the view of a scenario makes one [`document::Table`] of the strategies. `text` draws it
//! with `tabled`, `markdown` with pipes, and neither knows what a strategy is.

pub mod document;
pub mod formats;
pub mod views;

use self::document::{Document, Section, Suite};
use serde::Serialize;

/// What a view offers to the formats.
pub trait Report {
    /// For text and Markdown.
    fn document(&self) -> Document;

    /// The members of the JSON report. Programs rely on them, so they are only ever added to.
    fn json(&self) -> impl Serialize;

    /// For HTML.
    fn sections(&self) -> Vec<Section> {
        vec![Section { before: self.document(), ..Section::default() }]
    }

    /// For HTML, which gets printed and passed around: what the results are, and what they are not.
    fn caveat(&self) -> &'static str {
        "This is a synthetic model. No real ticket is made."
    }

    /// For CSV: flat structs, one for each row.
    fn records(&self) -> Vec<impl Serialize> {
        Vec::<()>::new()
    }

    /// For JUnit, from the commands that check something.
    fn suites(&self) -> Vec<Suite> {
        Vec::new()
    }
}
