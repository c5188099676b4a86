//! Checks of the user's own programs, over real HTTP.

pub mod client;
mod effects;
mod orphans;
mod process;
mod process_tree;
pub mod server;

pub use effects::{Counter, Effects};
pub use orphans::Orphans;
