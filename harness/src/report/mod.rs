//! Puts results into words. Each command builds a [`Document`], JSON and JUnit suites, and each
//! output format is one file that knows nothing of the commands.

pub mod document;
pub mod formats;
pub mod views;

use document::Document;
use formats::{html, junit};

/// The `format` of every JSON report. Fields are only ever added.
const JSON_FORMAT: u32 = 1;

pub trait Report {
    /// For text and Markdown.
    fn document(&self) -> Document;

    fn json(&self) -> serde_json::Value;

    /// For HTML.
    fn sections(&self) -> Vec<html::Section<'_>> {
        vec![html::Section { before: self.document(), ..html::Section::default() }]
    }

    /// For CSV: rows that all have the same fields.
    fn records(&self) -> Vec<serde_json::Map<String, serde_json::Value>> {
        Vec::new()
    }

    /// For the commands that check something.
    fn suites(&self) -> Vec<junit::Suite> {
        Vec::new()
    }
}
