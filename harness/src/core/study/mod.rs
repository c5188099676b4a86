//! The questions that retrylab answers, and their results as data.
//!
//! [`scenario`], [`explore`] and [`lab`] run the same simulator. They differ in who picks the next
//! fault: a file, a search, or a seeded draw.
//!
//! [`client_check`] and [`server_check`] hold only results. The checks that give them need sockets
//! and processes, so they are in `live`.

mod conclusion;
pub mod explore;
pub mod lab;
pub mod meter;
pub mod parallel;
pub mod scenario;
pub mod snapshot;

pub use conclusion::Conclusion;
