//! Reads what people write: files in any usual encoding, names in any case, durations with units.
//! It is handed the bytes and opens no file. Every refusal names the place and the likely fix.

pub mod duration;
mod json;
mod node;
pub mod printable;
mod source;
mod toml;
pub mod word;

pub use node::{Member, Node, NodeTable};
pub use printable::{printable, printable_lines};
pub use source::Source;
pub use word::Word;
pub(crate) use word::words;
