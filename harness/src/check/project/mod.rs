//! `retrylab.toml`, and what runs from it: `retrylab check`, `retrylab init`, and the snapshots of real programs.
//!
//! - The file holds arguments and nothing else. A check's keys are the flags of its command, read by that
//!   command's own parser, so a new flag needs no change here.
//! - Paths in it are relative to it, and the command line wins over it.
//! - Users keep this file, so every later release has to read it.
//!
//! For example, this table runs as `retrylab check-client --scenario outage -- python3 client.py`:
//!
//! ```toml
//! [check.shop]
//! run = ["python3", "client.py"]
//! scenario = "outage"
//! ```

mod accept;
mod arguments;
mod config;
mod flags;
mod init;
mod named;
mod report;
mod snapshot_table;
mod steady;
mod waits;

pub use arguments::Arguments;
pub use config::Config;
pub use init::InitArguments;
pub use named::NamedCheck;
pub use snapshot_table::SnapshotChoices;
pub use steady::keeping;
