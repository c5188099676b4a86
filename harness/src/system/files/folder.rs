//! Lists a folder of the user's.

use std::path::{Path, PathBuf};

use crate::core::error::{Error, Result};
use crate::core::input::printable;
use crate::system::output::say;

/// All that lies directly in `folder`, in name order and without hidden files.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = |cause| Error::new(format!("cannot read {}: {cause}", folder.display()));
    let mut paths = Vec::new();
    for entry in folder.read_dir().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        if !entry.file_name().to_string_lossy().starts_with('.') {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// The files in `folder` and in the folders below it, as deep as a course platform and an archive put them.
pub(super) fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    const LEVELS: usize = 3;
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    for _ in 0..LEVELS {
        for folder in std::mem::take(&mut folders) {
            for path in entries(&folder)? {
                if path.is_dir() { folders.push(path) } else { files.push(path) }
            }
        }
    }
    Ok(files)
}

/// In any letter case.
pub(super) fn has_ending(path: &Path, ending: &str) -> bool {
    path.to_string_lossy().to_lowercase().ends_with(ending)
}

/// The files in `folder` that end in `.toml`. It names any others that were probably meant to count.
pub(super) fn toml_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in entries(folder)? {
        if path.is_dir() {
            if entries(&path).is_ok_and(|inner| inner.iter().any(|path| has_ending(path, ".toml"))) {
                say_skipped(&path, "a folder inside a folder has to be named on its own");
            }
        } else if has_ending(&path, ".toml") {
            files.push(path);
        } else if has_ending(&path, ".toml.txt") {
            say_skipped(&path, "its name has to end in .toml");
        }
    }
    Ok(files)
}

/// A file that is left out without a word would seem to have passed.
pub(super) fn say_skipped(path: &Path, why: &str) {
    say(&format!("Skipped {}: {why}.\n", printable(&path.display().to_string())));
}
