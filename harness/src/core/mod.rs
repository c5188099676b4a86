//! The simulator, its strategies and its reports.
//!
//! Nothing in here does I/O or imports from the rest of the crate, so it builds for WebAssembly and can be
//! read alone. From the top, its layers are `api`, `report`, `study`, `sim`, `strategy`, `model`, `input`
//! and `error`. Each imports only from those after it, and `harness/tests/layers.rs` holds them to that.
//!
//! To learn it, start at [`strategy`], and then follow `retrylab scenario response-lost`:
//!
//! 1. [`study::scenario`] reads `scenarios/response-lost.toml` with [`input`]. It has one fault: the
//!    reply to the first submit is lost.
//! 2. [`sim`] runs each [`strategy`] against the mock service under that fault, on a virtual clock.
//! 3. [`model::outcome`] holds each client's claim against the tickets that were really written. `blind`
//!    reports success and has written two, so its verdict is `duplicate`.
//! 4. [`report`] puts the results and the traces into words, and draws the table.

pub mod api;
pub mod error;
pub mod input;
pub mod model;
pub mod parts;
pub mod report;
mod sim;
pub mod strategy;
pub mod study;
