//! The simulator, its strategies and its reports. Nothing in here does any I/O.

pub mod api;
pub mod error;
pub mod input;
pub mod model;
pub mod report;
mod sim;
pub mod strategy;
pub mod study;
