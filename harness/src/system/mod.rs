//! What every command needs from the machine: files, stdout and stderr, a port, and an exit status.

pub mod exit;
pub mod files;
pub mod flags;
pub mod listen;
pub mod output;
pub mod progress;
pub mod runtime;
