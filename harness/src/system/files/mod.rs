//! Opens and writes the user's files. The core is handed their text.
//!
//! [`read`] takes a limit on the size, a built-in name goes before a path, and `--save` never replaces a
//! file that a person has edited. For example, [`select_strategies`] turns `--strategy blind,mine.toml` into
//! one built-in strategy and one from a file.

mod find;
mod folder;
mod replace;
mod revision;
mod save;
mod servers;
mod snapshots;
mod strategies;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use find::{find_mission, find_scenarios, is_same_scenario, select_scenarios};
pub use replace::Staged;
pub use revision::snapshots_at;
pub use save::Saver;
pub use servers::{select_one_server, select_servers};
pub use snapshots::SnapshotFolder;
pub use strategies::{Selection, select_strategies};

use crate::core::error::{Error, Result};
use crate::core::input::Source;

const MAX_TOML_BYTES: usize = 1 << 20;

pub fn read(path: &Path, max_bytes: usize) -> Result<Source> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|cause| Error::new(format!("cannot read {name}: {cause}")))?;
    read_from(&name, file, max_bytes)
}

/// Reads the file of a flag that may have been left out.
pub fn read_if_given(path: Option<&Path>, max_bytes: usize) -> Result<Option<Source>> {
    match path {
        Some(path) => Ok(Some(read(path, max_bytes)?)),
        None => Ok(None),
    }
}

/// The text of a flag, or of the file that it names after an `@`.
pub fn inline_or_file(flag: &str, argument: &str, max_bytes: usize) -> Result<Source> {
    match argument.strip_prefix('@') {
        Some("") => Err(Error::new(format!("{flag} needs the name of a file after its @"))),
        Some(path) => read(Path::new(path), max_bytes),
        None => read_from(flag, argument.as_bytes(), max_bytes),
    }
}

/// `name` is what messages call the text.
pub fn read_from(name: &str, reader: impl Read, max_bytes: usize) -> Result<Source> {
    let mut bytes = Vec::new();
    if let Err(cause) = reader.take(max_bytes as u64 + 1).read_to_end(&mut bytes) {
        return Err(Error::new(format!("cannot read {name}: {cause}")));
    }
    if bytes.len() > max_bytes {
        let (size, unit) =
            if max_bytes >= 1 << 20 { (max_bytes >> 20, "MiB") } else { (max_bytes >> 10, "KiB") };
        return Err(Error::new(format!("{name} is over the limit of {size} {unit}")));
    }
    Source::decode(name, &bytes)
}

/// A comma parts two names, unless it is in the name of a file.
fn split_list<'a>(argument: &'a str, base: &Path) -> Vec<&'a str> {
    if base.join(argument).exists() { vec![argument] } else { argument.split(',').collect() }
}

/// Whether an argument that is no known name was meant as a file.
pub fn looks_like_path(argument: &str) -> bool {
    argument.contains(['/', '\\']) || argument.to_lowercase().ends_with(".toml")
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
