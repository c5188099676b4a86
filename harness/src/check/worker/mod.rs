//! `check-worker`: probes the user's queue worker for jobs that are done twice, or never.
//!
//! A worker is a server whose requests come through a queue, and which answers none. So this is only
//! another front to the engine of [`check-server`](super::server), with its probes at each step.
//!
//! - The queue is the user's real one. retrylab knows nothing of it but the command that adds a job.
//! - Nobody retries but the queue.
//!
//! For example, `killed-at-each-step` adds a job, holds its `POST /charges`, kills the worker and starts
//! it again. It then waits for the queue to hand the job out once more, and counts the charges.

mod arguments;

pub use self::arguments::Arguments;
