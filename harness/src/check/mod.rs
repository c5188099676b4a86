//! Checks of the user's own programs, over real HTTP.

pub mod client;
mod effects;
mod process;
pub mod server;

pub use effects::{Counter, Effects};
