//! What every command needs from the machine: files, stdout and stderr, a port, and an exit status.
//!
//! Both `cli` and `check` stand on it, and it imports only the core. A report goes to stdout, and errors and
//! progress go to stderr, so that a pipe gets the report alone. For example, `retrylab scenario missing.toml`
//! prints nothing on stdout, says why on stderr, and ends with [`exit::Exit::BadInput`], which is 2.

pub mod ci_log;
pub mod exit;
pub mod files;
pub mod flags;
pub mod listen;
pub mod output;
pub mod progress;
pub mod redaction;
pub mod runtime;
