//! How a report looks, with one file for each format. A format knows no command.

pub mod csv;
pub mod diagnostic;
pub mod html;
pub mod json;
pub mod junit;
pub mod markdown;
mod mermaid;
mod svg;
mod terminal;
pub mod text;
mod text_table;
