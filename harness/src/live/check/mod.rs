//! Checks of the user's own programs, over real HTTP.

pub mod client;
mod effects;
mod orphans;
mod process;
mod process_tree;
mod record;
pub mod server;
mod shell;
mod stand_in;

pub use effects::{Counter, Effects};
pub use orphans::Orphans;
pub use process::{Running, state_dir, user_command};
