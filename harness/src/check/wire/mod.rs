//! Sockets, TLS, processes and signals: what every check needs to reach a user's program.
//!
//! It knows nothing of jobs or probes, and judges nothing. What it reads is bounded, and no process
//! that it starts outlives the check.
//!
//! For example, `shell::run_shell` runs a `--count-cmd` inside `interrupt::block_on`, and Ctrl-C then
//! kills that command and all that it started.

pub mod http;
pub mod intercept;
pub mod interrupt;
pub mod live_trace;
pub mod process;
pub mod shell;
pub mod template;
pub mod upstream_flags;

pub use process::{Running, state_dir, user_command};
