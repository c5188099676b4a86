//! Reads what people write: files in any usual encoding, names in any case, durations with units.
//! Every refusal names the place and the likely fix.

pub mod duration;
mod json;
mod node;
mod source;
mod toml;
pub mod word;

pub use node::{Member, Node, Table};
pub use source::Source;
pub use word::Word;
pub(crate) use word::words;
