//! `act`: the `agentic` strategy against a real service, with a ledger that survives a real crash.
//!
//! A request is in the ledger before it is sent, and is sent at most once. Its ID stays bound to its
//! input and its service. Credentials go to the profile's origin alone.
//!
//! For example, if `act --request-id order-1234` is killed just after its submit, the same command finds
//! the ID in the ledger, asks for its status, and prints the receipt without a second submit.

mod arguments;
mod client;
mod documents;
mod ledger;
mod request;
mod terminal;

pub use self::arguments::Arguments;
