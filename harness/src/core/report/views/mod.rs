//! What to say about each command's result. A view chooses the words and knows no format.

pub mod client_side;
pub mod explore;
mod explore_grid;
pub mod fault_words;
pub mod grades;
pub mod lab;
pub mod lab_charts;
mod lab_data;
pub mod list;
pub mod mission;
pub mod narrate;
mod narrate_design;
pub mod phrase;
pub mod run;
pub mod scenario;
mod scenario_cards;
pub mod search;
mod server_grid;
pub mod snapshot;
pub mod snapshot_files;
