//! Server designs by name. What a design does is up to the one service in `retrylab-mock-service`.
//!
//! A design is only settings, so a built-in one is a row of `BUILT_IN` and a user's is a TOML file. For
//! example, `--server memory-keys` is the service that loses its keys when it crashes.

mod file;

use std::path::PathBuf;

pub use file::{is_design_file, read};
use retrylab_mock_service::MILLISECOND;
use retrylab_mock_service::design::{Design, KeyStorage, OnError, Recording, Takeover};

use crate::core::error::Result;
use crate::core::input::word;

const ALL: &str = "all";
/// A built-in strategy's first retry comes too early to take a claim over, and its second does not.
const LEASE: Design = Design { on_error: OnError::Keep, lease: Some(1_200 * MILLISECOND), ..TWO_WRITES };
/// The ticket and the key's result are two writes.
const TWO_WRITES: Design = Design { record: Recording::AfterWrite, ..Design::TRANSACTIONAL };

/// The first is the default.
const BUILT_IN: [(&str, &str, Design); 8] = [
    ("transactional", "commits the key and the ticket together", Design::TRANSACTIONAL),
    ("no-keys", "ignores keys", Design { keys: KeyStorage::None, ..TWO_WRITES }),
    ("memory-keys", "loses its keys in a crash", Design { keys: KeyStorage::Memory, ..TWO_WRITES }),
    ("check-then-write", "looks the key up, but does not claim it", Design { claim: false, ..TWO_WRITES }),
    ("release-on-error", "frees the key when its handler fails", TWO_WRITES),
    ("store-errors", "stores a 500 as the key's result", Design { on_error: OnError::Store, ..TWO_WRITES }),
    ("lease", "lets a retry take a claim over after 1.2s", LEASE),
    (
        "fenced-lease",
        "as lease, but a takeover cannot write twice",
        Design { takeover: Takeover::Fence, ..LEASE },
    ),
];

/// "agentic on lease", or only "agentic" if `server` is the default.
pub fn qualify(what: &str, server: &str) -> String {
    if server == BUILT_IN[0].0 { what.to_owned() } else { format!("{what} on {server}") }
}

/// A design, with the name that users know it by.
#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    pub name: String,
    pub summary: String,
    /// Where it was read from, unless it is built in.
    pub file: Option<PathBuf>,
    pub design: Design,
}

impl Default for Server {
    fn default() -> Self {
        Self::from_row(BUILT_IN[0])
    }
}

impl Server {
    fn from_row((name, summary, design): (&str, &str, Design)) -> Self {
        Self { name: name.to_owned(), summary: summary.to_owned(), file: None, design }
    }

    pub fn built_in() -> Vec<Self> {
        BUILT_IN.into_iter().map(Self::from_row).collect()
    }

    /// The built-in design with this name, or every one for `all`.
    pub fn named(name: &str) -> Result<Vec<Self>> {
        let single = BUILT_IN.iter().map(|row| (row.0, std::slice::from_ref(row)));
        let rows = word::pick("server", name, single.chain([(ALL, &BUILT_IN[..])]))?;
        Ok(rows.iter().copied().map(Self::from_row).collect())
    }

    /// Reports do not name this one unless there are others, so a newcomer meets no design.
    pub fn is_default(&self) -> bool {
        self.name == BUILT_IN[0].0
    }

    /// See [`qualify`].
    pub fn qualify(&self, what: &str) -> String {
        qualify(what, &self.name)
    }

    /// What to pass to `--server` to get it again.
    pub fn argument(&self) -> String {
        match &self.file {
            Some(file) => file.display().to_string(),
            None => self.name.clone(),
        }
    }
}
