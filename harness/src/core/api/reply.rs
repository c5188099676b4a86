//! What the answers to all questions share: their JSON, and the refusal of too much work.

use serde::Serialize;

use crate::core::error::{Error, Result};
use crate::core::report::formats::json;

/// A command's JSON report, with the members that only the page needs.
#[derive(Serialize)]
pub(super) struct ForPage<Report, More> {
    #[serde(flatten)]
    pub report: Report,
    #[serde(flatten)]
    pub more: More,
    /// The command line that gives the same result.
    pub command: String,
}

pub(super) fn to_json(members: impl Serialize) -> Result<String> {
    json::compact(members).map_err(|cause| Error::new(format!("cannot write the answer: {cause}")))
}

/// The page has no flags and no files, so advice about them would lead its visitor astray.
pub(super) fn without_flags(error: Error) -> Error {
    Error { help: error.help.filter(|help| !help.contains(" --") && !help.contains(" flag")), ..error }
}

pub(super) fn too_much(limit: &str) -> Error {
    Error::new(format!("the page takes at most {limit}")).help("use the command line for more")
}
