//! Finds and opens `retrylab.toml`.

use std::path::{Path, PathBuf};

use super::named::{self, NamedCheck, ReadFor};
use super::snapshot_table::{self, SnapshotChoices};
use crate::core::error::{Error, Result};
use crate::core::input::{NodeTable, Source};
use crate::system::files;

pub(super) const FILE_NAME: &str = "retrylab.toml";
const MAX_BYTES: usize = 1 << 20;
const MAX_CHECKS: usize = 200;

pub struct Config {
    source: Source,
    /// Empty for the working folder.
    folder: PathBuf,
}

impl Config {
    /// The file that `--config` names, or the one in the working folder if there is one.
    pub fn open(given: Option<&Path>) -> Result<Option<Self>> {
        let path = match given {
            Some(path) => path,
            None if Path::new(FILE_NAME).symlink_metadata().is_ok() => Path::new(FILE_NAME),
            None => return Ok(None),
        };
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        Ok(Some(Self { source: files::read(path, MAX_BYTES)?, folder }))
    }

    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// Every check, in the order of the file.
    pub fn checks_for_snapshots(&self) -> Result<Vec<NamedCheck>> {
        self.checks(ReadFor::Snapshot)
    }

    pub(super) fn checks(&self, read_for: ReadFor) -> Result<Vec<NamedCheck>> {
        self.read(|file| {
            let Some(tables) = file.get("check") else { return Ok(Vec::new()) };
            let mut checks: Vec<NamedCheck> = Vec::new();
            for member in tables.open_table().map_err(|error| error.help(named::EXAMPLE))?.members {
                // Each check has a file of its name, and some file systems ignore letter case.
                if checks.iter().any(|earlier| earlier.name.to_lowercase() == member.key.to_lowercase()) {
                    return Err(
                        member.locate(Error::new("two checks differ only in letter case").help("rename one"))
                    );
                }
                if checks.len() == MAX_CHECKS {
                    return Err(
                        member.locate(Error::new(format!("a file may have at most {MAX_CHECKS} checks")))
                    );
                }
                checks.push(named::read(member, &self.folder, read_for)?);
            }
            Ok(checks)
        })
    }

    /// Fills in what the command line has left open. Returns whether the file has a `[snapshot]` table.
    pub fn fill(&self, choices: &mut SnapshotChoices) -> Result<bool> {
        self.read(|file| snapshot_table::fill(choices, file.get("snapshot"), &self.folder))
    }

    /// A mistyped key is refused whichever command opens the file.
    fn read<T>(&self, read: impl FnOnce(NodeTable<'_, '_>) -> Result<T>) -> Result<T> {
        let root = self.source.toml()?;
        let file = root.table(&["format", "snapshot", "check"])?;
        file.optional("snapshot", |table| table.table(snapshot_table::KEYS))?;
        read(file)
    }
}
