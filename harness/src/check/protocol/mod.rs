//! What retrylab knows about outside protocols, one file for each: how to recognise a call, where
//! its key is, whether it may be repeated, and what its client takes for a success.
//!
//! - Nothing here does I/O, or imports the rest of the checker.
//! - A request that no protocol knows is plain HTTP, and there a POST, PATCH, PUT or DELETE writes.
//! - A write that is taken for harmless could repeat unseen, so each rule for that is narrow.
//!
//! To add a protocol, write a file with a `PROTOCOL`, and name it in [`known`]. For example, [`aws`]
//! reads a POST with `X-Amz-Target: DynamoDB_20120810.GetItem` as a harmless call of that name.

mod aws;
pub mod batch;
mod call;
pub mod content;
pub mod conversation;
mod dynamodb;
mod google;
mod graphql;
pub mod json_rpc;
pub mod keys;
mod known;
pub mod mcp;
pub mod models;
mod oauth;
mod path_rpc;
mod rest;
mod sentry;
mod verbs;
mod words;

pub use call::{BatchEntry, Call, Harmless, Incoming, ResourceChange};
pub use known::{recognise, resource};
pub use verbs::READS_BY_NAME;
pub use words::words_of;
