//! What to say about each command's result. A view chooses the words and knows no format.

pub mod client;
mod client_advice;
mod client_closing;
pub mod client_context;
pub mod client_explore;
pub mod client_side;
pub mod explore;
mod explore_grid;
pub mod grades;
pub mod lab;
mod lab_data;
pub mod lint;
pub mod list;
pub mod mission;
pub mod narrate;
mod narrate_design;
pub mod phrase;
mod redact;
mod run;
pub mod scenario;
mod search;
pub mod serve;
pub mod server;
mod server_advice;
mod server_grid;
pub mod snapshot;
pub mod snapshot_files;
