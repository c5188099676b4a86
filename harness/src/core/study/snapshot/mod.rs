//! Snapshots: each scenario's traces as a text file, and what has changed since the file was stored.

mod changes;
mod file;
mod record;

pub use changes::{Change, ChangeKind, Review};
pub use file::{SUMMARY, SnapshotFile, StoredFile};
pub use record::{RecordedRun, Snapshot};
