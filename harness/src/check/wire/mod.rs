//! Checks of the user's own programs, over real HTTP.

pub mod http;
pub mod interrupt;
pub mod live_trace;
pub mod observed;
pub mod process;
pub mod shell;
pub mod template;
pub mod upstream_flags;

pub use process::orphans::Orphans;
pub use process::{Running, state_dir, user_command};
