//! The Model Context Protocol, as data: its messages, its event streams and its tools.
//!
//! It has two revisions that matter. Up to 2025-11-25 a connection starts with `initialize`, and may
//! have a session. From 2026-07-28 every request names its version, and there is `server/discover`.

pub mod key;
pub mod read;
mod set;

pub use set::{ToolKind, ToolSet};
