//! Snapshots: each scenario's traces as a text file, and what has changed since the file was stored.
//!
//! Users keep these files, so every later release has to read them. Changes are sorted by how much they
//! matter, which [`ChangeKind`] lists. For example, a run that goes from `ok` to `duplicate` is a change of
//! verdict, and one that only waits 400ms where it waited 500ms is a change of waits.

mod changes;
mod file;
mod gate;
mod record;
mod succession;

pub use changes::{Change, ChangeKind, Review};
pub use file::{CHECK_FILE, SUMMARY, SnapshotFile, StoredFile};
pub use gate::{Accepted, BaseReview, Gate, Regression};
pub use record::{
    INDENT, Listing, NOT_TESTED, ONLY_WARNS, PROBE_FAILED, RecordedRun, SETTINGS_OF, Snapshot, WAITS_OF,
    without_call,
};
