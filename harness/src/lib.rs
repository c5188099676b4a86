//! retrylab runs one failure through several retry strategies and counts what really happened.
//!
//! There are four parts, and each imports only from those after it:
//!
//! - `cli` is the command line.
//! - `check` is the checker of real programs.
//! - `system` opens files, prints, and picks the exit status.
//! - `core` is the simulator and its reports.
//!
//! If you are new here, open `core/mod.rs`. It follows `retrylab scenario response-lost` from the file
//! to the table, and that way never leads through the checker.
//!
//! This library exists so that the core can be built for WebAssembly, and into `retrylab-test`. It is not a stable API: use the
//! command line and its JSON output.
#![doc(hidden)]
// Much of the core is used only by the command line, which the `native` feature brings.
#![cfg_attr(not(feature = "native"), allow(dead_code, unused_imports))]

#[cfg(feature = "native")]
mod check;
#[cfg(feature = "native")]
mod cli;
mod core;
#[cfg(feature = "native")]
mod system;

#[cfg(feature = "native")]
pub use self::cli::main;
pub use self::core::{api, parts};
