//! The words and the JSON of `check-client`.

mod advice;
mod closing;
pub mod context;
pub mod explore;
pub mod scenarios;
