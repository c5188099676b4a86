//! How a report looks, with one file for each format. A format knows no command.
//!
//! Titles, names and keys come from users' files and programs, so each format escapes them in its own way.
//! An escape character in a title reaches a terminal as `\u{1b}`, and a `<` reaches HTML as `&lt;`.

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
