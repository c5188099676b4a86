//! Puts results into words. Each command builds a [`Document`], JSON and JUnit suites, and each
//! output format is one file that knows nothing of the commands.

pub mod client;
mod client_advice;
pub mod client_explore;
pub mod csv;
pub mod diagnostic;
mod diagram;
mod document;
pub mod explore;
pub mod html;
pub mod junit;
pub mod lab;
pub mod lint;
pub mod list;
pub mod markdown;
mod mermaid;
pub mod mission;
mod narrate;
mod phrase;
mod redact;
pub mod scenario;
pub mod serve;
pub mod server;
pub mod text;

pub use client_advice::Invocation;
pub use document::Document;
pub use phrase::{command, inert, pause_reason};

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
