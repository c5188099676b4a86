//! What every snapshot file has around its content: a last line that marks it as ours, and perhaps a
//! header of the `insta` crate. Users keep these files, so every later release has to read them.

use crate::core::error::{Error, Result};
use crate::core::input::{Source, printable};

/// The name of the file with each strategy's settings and results.
pub const SUMMARY: &str = "_summary";
/// How the name of a real program's file begins. The name of its check follows.
pub const CHECK_FILE: &str = "check-";
/// How the content of a scenario's snapshot begins.
pub(super) const FAULTS: &str = "Faults: ";
/// The same for the snapshot of a real program.
pub(super) const CHECK: &str = "Check: ";
const FORMAT: u64 = 2;
/// The mark goes on with the format and the file's name: `# retrylab snapshot, format 2: normal`.
const MARK: &str = "# retrylab snapshot, format ";

/// A file as it should be.
#[derive(Clone)]
pub struct SnapshotFile {
    /// Without the extension.
    pub name: String,
    pub text: String,
}

impl SnapshotFile {
    pub fn new(name: &str, content: &str) -> Self {
        let text = tidy(&format!("{content}\n{MARK}{FORMAT}: {}", printable(name)));
        Self { name: name.to_owned(), text }
    }
}

/// A file as it was found.
pub struct StoredFile {
    pub name: String,
    /// The lines that `insta` puts first, or nothing. An update keeps them.
    pub header: String,
    pub text: String,
    /// The name in its mark, if it has one.
    pub written_as: Option<String>,
    /// Its text differs from what is written today, even where its runs do not.
    pub has_old_format: bool,
}

impl StoredFile {
    pub fn read(name: String, source: &Source) -> Result<Self> {
        let (header, text) = match source.text.split_once("\n---\n") {
            Some((header, text)) if header.starts_with("---\n") => (format!("{header}\n---\n"), text),
            _ => (String::new(), &*source.text),
        };
        let mark = text.lines().rev().find_map(|line| line.strip_prefix(MARK)?.split_once(':'));
        let format = mark.and_then(|(format, _)| format.parse().ok()).unwrap_or(FORMAT);
        if format > FORMAT {
            let file = &source.name;
            let message = format!("{file} has format {format}, and this retrylab reads format {FORMAT}");
            return Err(Error::new(message).help("upgrade retrylab"));
        }
        let written_as = mark.map(|(_, name)| name.trim().to_owned());
        Ok(Self { name, header, text: tidy(text), written_as, has_old_format: format < FORMAT })
    }

    /// It is a snapshot, though perhaps one that was edited or cut short.
    pub fn may_be_replaced(&self) -> bool {
        self.written_as.is_some()
            || self.text.starts_with(FAULTS)
            || self.is_of_a_check()
            || self.text.trim().is_empty()
    }

    pub fn is_of_a_check(&self) -> bool {
        self.text.lines().any(|line| line.starts_with(CHECK)) && self.name.starts_with(CHECK_FILE)
    }

    /// Somebody has copied or renamed a snapshot, so this file is theirs to delete.
    pub fn is_copy(&self) -> bool {
        self.written_as.as_deref() != Some(printable(&self.name).trim())
    }
}

/// Editors add and remove spaces at the ends of lines and files, and that is no change.
fn tidy(text: &str) -> String {
    text.trim().lines().map(|line| format!("{}\n", line.trim_end())).collect()
}
