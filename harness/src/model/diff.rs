//! The difference between two lists of lines.

use similar::{ChangeTag, TextDiff};

/// Unchanged lines on each side of a changed one.
const CONTEXT_LINES: usize = 1;

#[derive(Clone, Debug, PartialEq)]
pub enum DiffLine {
    Removed(String),
    Added(String),
    Kept(String),
}

pub fn diff(before: &[String], after: &[String]) -> Vec<DiffLine> {
    let before: Vec<&str> = before.iter().map(String::as_str).collect();
    let after: Vec<&str> = after.iter().map(String::as_str).collect();
    let diff = TextDiff::from_slices(&before, &after);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        if !lines.is_empty() {
            lines.push(DiffLine::Kept("…".to_owned()));
        }
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let text = change.value().to_owned();
            lines.push(match change.tag() {
                ChangeTag::Delete => DiffLine::Removed(text),
                ChangeTag::Insert => DiffLine::Added(text),
                ChangeTag::Equal => DiffLine::Kept(text),
            });
        }
    }
    lines
}
