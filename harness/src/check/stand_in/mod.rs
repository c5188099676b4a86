//! The service that a user's program calls in place of the real one.

pub mod flags;
pub mod record;
pub mod service;
