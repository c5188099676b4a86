//! Reads the snapshots that a git revision holds, with the user's own `git`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::read_from;
use super::snapshots::{EXTENSION, MAX_SNAPSHOT_BYTES};
use crate::core::error::{Error, Result};
use crate::core::study::snapshot::StoredFile;

/// A folder of the working tree, as it stands in one commit.
struct Revision {
    /// The nearest folder that exists, where git runs.
    working: PathBuf,
    /// The way from there to the folder.
    rest: PathBuf,
}

/// The files in `folder` at the revision `name` that are snapshots, or have a name in `wanted`.
/// If there are none because the folder has been moved since, those of its old place.
pub fn snapshots_at(name: &str, folder: &Path, wanted: &[String]) -> Result<Vec<StoredFile>> {
    let revision = Revision::around(folder)?;
    let commit = revision.commit(name)?;
    let files = read_folder(&revision, name, &commit, wanted)?;
    if files.is_empty()
        && let Some(old_place) = revision.emptied_folder(&commit, wanted)?
    {
        return read_folder(&old_place, name, &commit, wanted);
    }
    Ok(files)
}

fn read_folder(revision: &Revision, name: &str, commit: &str, wanted: &[String]) -> Result<Vec<StoredFile>> {
    let inside = format!("{}/", Path::new(".").join(&revision.rest).display());
    let listing = revision.stdout(&["ls-tree", "-z", commit, "--", &inside])?;
    let mut files = Vec::new();
    for entry in String::from_utf8_lossy(&listing).split('\0') {
        // An entry reads `MODE KIND OBJECT`, then a tab and the path.
        let Some((about, path)) = entry.split_once('\t') else { continue };
        let [_, "blob", object] = about.split(' ').collect::<Vec<_>>()[..] else { continue };
        if Path::new(path).extension().is_none_or(|extension| extension != EXTENSION) {
            continue;
        }
        let stem = super::stem(Path::new(path));
        let is_wanted = wanted.contains(&stem);
        let bytes = revision.stdout(&["cat-file", "blob", object])?;
        let shown = format!("{stem}.{EXTENSION} in {name}");
        let source = match read_from(&shown, &bytes[..], MAX_SNAPSHOT_BYTES) {
            Err(_) if !is_wanted => continue,
            source => source?,
        };
        let file = StoredFile::read(stem, &source)?;
        if is_wanted || !file.is_copy() {
            files.push(file);
        }
    }
    Ok(files)
}

impl Revision {
    fn around(folder: &Path) -> Result<Self> {
        let folder = std::path::absolute(folder)
            .map_err(|cause| Error::new(format!("cannot find {}: {cause}", folder.display())))?;
        let working = folder.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(&folder);
        Ok(Self {
            working: working.to_owned(),
            rest: folder.strip_prefix(working).unwrap_or(&folder).to_owned(),
        })
    }

    fn commit(&self, name: &str) -> Result<String> {
        let is_shallow = self.stdout(&["rev-parse", "--is-shallow-repository"])?.starts_with(b"true");
        if let Some(commit) = self.find(name)? {
            return Ok(commit);
        }
        let branch = name.strip_prefix("origin/").unwrap_or(name);
        let help = if self.find(&format!("origin/{name}"))?.is_some() {
            format!("use --base origin/{name}")
        } else if !is_shallow {
            "name a branch, a tag or a commit; `git branch --all` lists the branches, and `git fetch` brings new ones".to_owned()
        } else if name.contains(['~', '^']) || name.starts_with('-') {
            "this clone is shallow, so run `git fetch --unshallow` first".to_owned()
        } else {
            format!(
                "this clone is shallow, so run `git fetch --depth=1 origin {branch}` and use --base FETCH_HEAD. With actions/checkout, `fetch-depth: 0` brings every branch"
            )
        };
        Err(Error::new(format!("this repository has no revision `{name}`")).help(help))
    }

    /// The folder from which snapshots of these names have gone since `commit`, if there is just one.
    fn emptied_folder(&self, commit: &str, wanted: &[String]) -> Result<Option<Self>> {
        let deleted = self.stdout(&["diff-index", "--name-only", "--diff-filter=D", "-z", commit, "--"])?;
        let mut folders = BTreeSet::new();
        for path in String::from_utf8_lossy(&deleted).split('\0').map(Path::new) {
            if path.extension().is_some_and(|it| it == EXTENSION) && wanted.contains(&super::stem(path)) {
                folders.extend(path.parent().map(Path::to_owned));
            }
        }
        if folders.len() != 1 {
            return Ok(None);
        }
        let top = self.stdout(&["rev-parse", "--show-toplevel"])?;
        let top = PathBuf::from(String::from_utf8_lossy(&top).trim_end_matches('\n'));
        Ok(folders.pop_first().map(|rest| Self { working: top, rest }))
    }

    fn find(&self, name: &str) -> Result<Option<String>> {
        let found = self.git(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])?;
        Ok(if found.status.success() {
            Some(String::from_utf8_lossy(&found.stdout).trim().to_owned())
        } else {
            None
        })
    }

    fn stdout(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.git(arguments)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let error = Error::new(format!("git cannot read {}: {}", self.working.display(), said.trim()));
        Err(error.help("--base needs the snapshots to be in a git repository"))
    }

    fn git(&self, arguments: &[&str]) -> Result<Output> {
        let mut git = Command::new("git");
        // A hook sets GIT_DIR relative to the top of the tree, which git then no longer finds from a folder in it.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
        git.current_dir(&self.working).arg("--literal-pathspecs").args(arguments).stdin(Stdio::null());
        git.output().map_err(|cause| {
            Error::new(format!("cannot run git: {cause}")).help("--base needs git on the PATH")
        })
    }
}
