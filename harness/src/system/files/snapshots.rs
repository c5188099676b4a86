//! The folder that `snapshot` keeps. It may hold other files too, and those are never changed.

use std::fs;
use std::path::{Path, PathBuf};

use super::folder::entries;
use super::replace::Staged;
use super::{read, stem};
use crate::core::error::{Error, Result};
use crate::core::study::snapshot::{SnapshotFile, StoredFile};

pub(super) const EXTENSION: &str = "snap";
pub(super) const MAX_SNAPSHOT_BYTES: usize = 256 << 20;

pub struct SnapshotFolder<'a> {
    folder: &'a Path,
    /// The files that have the name of a wanted one, and all others that are snapshots.
    pub stored: Vec<StoredFile>,
}

impl<'a> SnapshotFolder<'a> {
    /// `wanted` has the names of the files that should be there. A folder that does not exist yet holds nothing.
    pub fn read(folder: &'a Path, wanted: &[String]) -> Result<Self> {
        let mut opened = Self { folder, stored: Vec::new() };
        if !folder.exists() {
            return Ok(opened);
        }
        for path in entries(folder)? {
            let name = stem(&path);
            let is_wanted = wanted.contains(&name);
            if !is_wanted
                && path.extension().is_some_and(|extension| extension == EXTENSION)
                && let Ok(source) = read(&path, MAX_SNAPSHOT_BYTES)
            {
                let stored = StoredFile::read(name, &source)?;
                if stored.written_as.is_some() {
                    opened.stored.push(stored);
                }
            }
        }
        // These are opened by name, because a file system may ignore letter case.
        for name in wanted {
            let path = opened.path(name);
            if path.exists() {
                opened.stored.push(StoredFile::read(name.clone(), &read(&path, MAX_SNAPSHOT_BYTES)?)?);
            }
        }
        Ok(opened)
    }

    /// Makes the folder hold `wanted`. Returns how many files it wrote.
    pub fn update(&self, wanted: &[SnapshotFile]) -> Result<usize> {
        let find = |name: &str| self.stored.iter().find(|stored| stored.name == name);
        for file in wanted {
            if find(&file.name).is_some_and(|stored| !stored.may_be_replaced()) {
                let path = self.path(&file.name);
                let error = Error::new(format!("{} is not a snapshot of retrylab's", path.display()));
                return Err(error.help("nothing was written; move that file away, or choose another --dir"));
            }
        }

        let failed =
            |verb: &str, path: &Path, cause| Error::new(format!("cannot {verb} {}: {cause}", path.display()));
        fs::create_dir_all(self.folder).map_err(|cause| failed("create", self.folder, cause))?;
        // All are written out before any is replaced, so a full disk changes nothing.
        let mut staged = Vec::new();
        for file in wanted {
            let header = match find(&file.name) {
                Some(stored) if stored.text == file.text => continue,
                Some(stored) => &stored.header,
                None => "",
            };
            let new = Staged::new(&self.path(&file.name), &format!("{header}{}", file.text));
            staged.push(new.map_err(|error| error.help("no snapshot was changed"))?);
        }
        // Deleting goes first: where letter case is ignored, an old name and a new one may be one file.
        for stored in &self.stored {
            if !stored.is_copy() && wanted.iter().all(|file| file.name != stored.name) {
                let path = self.path(&stored.name);
                fs::remove_file(&path).map_err(|cause| failed("delete", &path, cause))?;
            }
        }
        let written = staged.len();
        staged.into_iter().try_for_each(Staged::replace)?;
        Ok(written)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.{EXTENSION}"))
    }
}
