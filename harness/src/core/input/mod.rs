//! Reads what people write: files in any usual encoding, names in any case, durations with units.
//!
//! It is handed the bytes and opens no file. It does not guess: a refusal gives the likely fix, and for a
//! file the line at fault. So [`duration::parse`] takes `5s`, and answers `5` with:
//!
//! ```text
//! the duration `5` has no unit; write `5s` for seconds or `5ms` for milliseconds
//! ```

pub mod duration;
mod json;
mod node;
pub mod printable;
mod source;
mod synonyms;
mod toml;
mod toml_help;
pub mod word;

pub use json::json_problem;
pub use node::{Member, Node, NodeTable};
pub use printable::{printable, printable_lines};
pub use source::Source;
pub use word::Word;
pub(crate) use word::words;
