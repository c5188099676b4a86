//! The definitions of an agent's tools, in any provider's form. `lint` judges them, and the MCP server offers them.
//!
//! - [`read`] puts every form into one [`Definition`](read::Definition), and nothing else knows the forms.
//! - A tool that retrylab serves is a write unless its definition says that it only reads.
//!
//! For example, `{"name": "pay", "inputSchema": {"properties": {"idempotency_key": {}}}}` is a write
//! whose key is in the parameter that [`key::find`] returns.

pub mod bounded;
pub mod key;
pub mod read;
mod set;

pub use set::{ToolKind, ToolSet};
