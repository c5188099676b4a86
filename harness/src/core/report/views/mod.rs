//! What to say about each command's result. A view chooses the words and knows no format.

pub mod explore;
pub mod lab;
pub mod list;
pub mod scenario;
pub mod snapshot;

// The wording that several reports share.
pub mod fault_words;
pub mod narrate;
mod narrate_design;
pub mod phrase;
pub mod run;
pub mod search;
