//! The Model Context Protocol, as data: its messages, its event streams and its tools.
//!
//! It has two revisions that matter. Up to 2025-11-25 a connection starts with `initialize`, and may
//! have a session. From 2026-07-28 every request names its version, and there is `server/discover`.

mod events;
pub mod message;
mod tools;

pub use events::EventStream;
pub use tools::{ToolKind, ToolSet};
