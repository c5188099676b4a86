//! Replaces a file whole or not at all, so that a full disk or a kill never leaves one cut short.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use crate::core::error::{Error, Result};

/// A new text that is on the disk beside its file. Dropping it leaves the file as it was.
pub struct Staged {
    temporary: TempPath,
    path: PathBuf,
}

impl Staged {
    pub fn new(path: &Path, text: &str) -> Result<Self> {
        // A symbolic link stays one, and what it points at is replaced.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let temporary = write_beside(&target, text).map_err(|cause| cannot_write(path, &cause))?;
        Ok(Self { temporary, path: target })
    }

    pub fn replace(self) -> Result<()> {
        self.temporary.persist(&self.path).map_err(|failure| cannot_write(&self.path, &failure.error))
    }
}

fn write_beside(path: &Path, text: &str) -> io::Result<TempPath> {
    // `File::create_new` gives it the permissions of any new file, and not those of a private one.
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut file = Builder::new().prefix(".retrylab-").make_in(folder, |path| File::create_new(path))?;
    file.as_file_mut().write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    Ok(file.into_temp_path())
}

fn cannot_write(path: &Path, cause: &io::Error) -> Error {
    Error::new(format!("cannot write {}: {cause}", path.display()))
}
