//! retrylab runs one failure through several retry strategies and counts what really happened.
//!
//! If you are new here, start with `strategy`. Each folder is a layer that imports only from the
//! layers below it, and `docs/architecture.md` says what each is for.
//!
//! This library exists so that the layers without I/O can be built for WebAssembly. It is not a
//! stable API: use the command line and its JSON output.
#![doc(hidden)]
// Much of the lower layers is used only by the command line, which the `native` feature brings.
#![cfg_attr(not(feature = "native"), allow(dead_code, unused_imports))]

#[cfg(feature = "native")]
mod cli;
#[cfg(feature = "native")]
mod live;

// Nothing from here on does any I/O.
pub mod api;
mod error;
mod input;
mod model;
mod report;
mod sim;
mod strategy;
mod study;

#[cfg(feature = "native")]
pub use cli::main;
