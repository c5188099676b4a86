//! How a document looks, with one file for each format. A format knows no command.

pub mod csv;
pub mod diagnostic;
pub mod html;
pub mod junit;
pub mod markdown;
mod mermaid;
mod svg;
pub mod text;
