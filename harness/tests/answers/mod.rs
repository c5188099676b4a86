//! The right answers: tables that were worked out or measured without retrylab, and the programs
//! that they are about. `cargo test answers::` holds the binary against every row.
//!
//! | Folder | Where its answers come from |
//! |---|---|
//! | `model/` | Separate models of the scenarios, the server designs, the explorer and load |
//! | `jobs/`, `misjudged-jobs/`, `persistent-jobs/` | How each job is written, with a bug and without it |
//! | `subtle-servers/` | How each server is written |
//! | `downstream-servers/` | What each server did under a separate driver |
//! | `database-servers/`, `workers/` | What each did under a separate driver. They need Postgres, Redis and packages, so `.ci/run stores` runs them |
//! | `fixed-urls/`, `model-agents/` | How each client and agent is written. They need real SDKs, so `.ci/run unchanged` runs them |
//!
//! A table is never filled in from retrylab's output. When the two disagree, find out which is wrong.
//!
//! The programs need Python 3.8 or later, and none of its packages. They mostly wait, so a test runs
//! its rows side by side. To add a buggy job, write a function in `jobs/jobs.py` and give it a row
//! in `jobs/truth.tsv`.

#[cfg(unix)]
mod clients;
mod model;
#[cfg(unix)]
pub mod python;
#[cfg(unix)]
mod servers;
mod table;
