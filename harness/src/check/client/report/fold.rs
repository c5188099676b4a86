//! Shortens the report of a pass, so that its warnings and its terms are on the same screen as its table.

use crate::core::report::document::{Block, Cell, Document};
use crate::core::report::formats::text;

/// A terminal's 24 lines, less one for the prompt.
const SCREEN_LINES: usize = 23;

/// If the document is taller than a screen, the runs in its first table that ended alike get one row.
pub(super) fn to_fit_a_screen(document: &mut Document) {
    if text::plain(document).lines().count() <= SCREEN_LINES {
        return;
    }
    let Some(Block::Table(table)) = document.blocks.iter_mut().find(|block| matches!(block, Block::Table(_)))
    else {
        return;
    };
    let mut groups: Vec<(Vec<Cell>, usize)> = Vec::new();
    for row in std::mem::take(&mut table.rows) {
        match groups.iter_mut().find(|(first, _)| results(first).eq(results(&row))) {
            Some((_, others)) => *others += 1,
            None => groups.push((row, 0)),
        }
    }
    let is_folded = groups.iter().any(|(_, others)| *others > 0);
    for (mut row, others) in groups {
        if others > 0 {
            row[0].text += &format!(" (+{others})");
        }
        table.rows.push(row);
    }
    if is_folded && let Some(Block::Title(title)) = document.blocks.first_mut() {
        *title += ". (+N) more ended alike, and --trace lists all";
    }
}

/// All of a row but its name.
fn results(row: &[Cell]) -> impl Iterator<Item = &str> {
    row[1..].iter().map(|cell| &*cell.text)
}
