//! The questions that retrylab answers, and their results as data. The words for them are in `report`.
//!
//! Three studies run the same simulator, and differ in who picks the next fault:
//!
//! | Study | The faults come from | A question that it answers |
//! |---|---|---|
//! | [`scenario`] | a file | What does `blind` do when the first reply is lost? |
//! | [`explore`] | a search | What are the fewest faults that make it write twice? |
//! | [`lab`] | a seeded draw | How often does it write twice in 4,000 actions? |
//!
//! [`snapshot`] keeps the results of scenarios as text, to show what a change has done to them.
//!
//! The same input gives the same result, on any number of threads. A result that can pass or fail ends in
//! a [`Conclusion`], from which the command takes its exit status.

mod conclusion;
pub mod explore;
pub mod lab;
pub mod meter;
pub mod parallel;
pub mod scenario;
pub mod snapshot;

pub use conclusion::Conclusion;
