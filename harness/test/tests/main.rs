//! The crate's tests. Those in `on_*.rs` are examples too, each with an unsafe and a safe client.

mod imitations;
mod loops;
mod on_backon;
#[cfg(feature = "reqwest-middleware")]
mod on_reqwest_retry;
mod on_tower_retry;
mod trouble;
