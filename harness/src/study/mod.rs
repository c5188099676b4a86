//! The questions that retrylab answers, and their results as data.
//!
//! [`scenario`], [`explore`] and [`lab`] run the same simulator. They differ in who picks the next
//! fault: a file, a search, or a seeded draw.

pub mod explore;
pub mod lab;
pub mod lint;
pub mod meter;
pub mod scenario;
