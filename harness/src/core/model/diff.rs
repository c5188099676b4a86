//! The difference between two lists of lines.

use similar::DiffTag;
use similar::algorithms::{Capture, Compact, Replace, myers};

/// Unchanged lines on each side of a changed one.
const CONTEXT_LINES: usize = 1;

#[derive(Clone, Debug, PartialEq)]
pub enum DiffLine {
    Removed(String),
    Added(String),
    Kept(String),
}

/// The changed lines, with a little context.
///
/// Lines with the same `likeness` count as two versions of one line. Without that, a wait that has
/// changed its length is paired with some later wait that happens to have the old length.
pub fn diff(before: &[String], after: &[String], likeness: fn(&str) -> (&str, &str)) -> Vec<DiffLine> {
    let old: Vec<(&str, &str)> = before.iter().map(|line| likeness(line)).collect();
    let new: Vec<(&str, &str)> = after.iter().map(|line| likeness(line)).collect();
    // The crate's short way to do this would compile all its other algorithms too.
    let mut hook = Compact::new(Replace::new(Capture::new()), &old, &new);
    let Ok(()) = myers::diff(&mut hook, &old, 0..old.len(), &new, 0..new.len());
    let mut lines = Vec::new();
    for operation in hook.into_inner().into_inner().into_ops() {
        let (tag, old, new) = operation.as_tag_tuple();
        if tag != DiffTag::Equal {
            lines.extend(before[old].iter().cloned().map(DiffLine::Removed));
            lines.extend(after[new].iter().cloned().map(DiffLine::Added));
            continue;
        }
        for (old, new) in before[old].iter().zip(&after[new]) {
            if old == new {
                lines.push(DiffLine::Kept(new.clone()));
            } else {
                lines.extend([DiffLine::Removed(old.clone()), DiffLine::Added(new.clone())]);
            }
        }
    }
    near_changes(&lines)
}

/// Leaves out the kept lines that are far from any change, and marks each gap between two changes.
fn near_changes(lines: &[DiffLine]) -> Vec<DiffLine> {
    let mut shown = Vec::new();
    let mut is_after_gap = false;
    for (index, line) in lines.iter().enumerate() {
        let near = &lines[index.saturating_sub(CONTEXT_LINES)..lines.len().min(index + CONTEXT_LINES + 1)];
        if near.iter().all(|line| matches!(line, DiffLine::Kept(_))) {
            is_after_gap = !shown.is_empty();
            continue;
        }
        if is_after_gap {
            shown.push(DiffLine::Kept("…".to_owned()));
            is_after_gap = false;
        }
        shown.push(line.clone());
    }
    shown
}
