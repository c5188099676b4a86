//! A report as JSON: its own members, after the number of the format.

use serde::Serialize;

/// It stays the same while members are only added.
const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Versioned<Members> {
    format: u32,
    #[serde(flatten)]
    members: Members,
}

/// Indented, for a terminal or a file.
pub fn render(members: impl Serialize) -> serde_json::Result<String> {
    Ok(serde_json::to_string_pretty(&Versioned { format: FORMAT, members })? + "\n")
}

/// On one line, for the page.
pub fn compact(members: impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string(&Versioned { format: FORMAT, members })
}
