//! What to say about each command's result. A view chooses the words and knows no format.
//!
//! Each study has a folder, whose views implement [`Report`](super::Report). Wording that several reports
//! need, the checker's among them, is in the files beside those folders, so that a thing is said in one
//! way. For example, every trace gets "Wrote T-0002, a duplicate of T-0001" from [`narrate`].

pub mod explore;
pub mod lab;
pub mod list;
pub mod scenario;
pub mod snapshot;

// The wording that several reports share.
pub mod fault_words;
pub mod narrate;
mod narrate_design;
mod narrate_model;
pub mod phrase;
pub mod run;
pub mod search;
