//! Fits a table into the terminal. It wraps wide columns, and if that is not enough, it splits the
//! table into parts that each repeat the first column.

use anstyle::Style;
use textwrap::core::display_width;

use super::terminal::{BOLD, WIDTH, style, wrap};
use crate::core::input::printable;
use crate::core::report::document::{Cell, Table};

/// A space of padding on each side of a cell.
const CELL_GAP: usize = 2;
/// A column is wrapped down to this before the table is split.
const NARROWEST_WRAP: usize = 18;

#[derive(Clone, Copy)]
struct Column {
    /// Its place in the whole table.
    index: usize,
    /// Its width without wrapping.
    width: usize,
}

/// A cell's text, wrapped to its column.
struct Wrapped {
    lines: Vec<String>,
    style: Style,
}

pub(super) fn render(table: &Table) -> String {
    let mut parts: Vec<Vec<Column>> = Vec::new();
    for index in 1..table.header.len() {
        let column = measure(table, index);
        match parts.last_mut() {
            Some(part) if fits(&[&part[..], &[column]].concat(), NARROWEST_WRAP) => part.push(column),
            _ => parts.push(vec![measure(table, 0), column]),
        }
    }
    let parts: Vec<String> = parts.iter().map(|columns| render_part(table, columns)).collect();
    parts.join("\n")
}

fn measure(table: &Table, index: usize) -> Column {
    let mut texts: Vec<&str> = table.rows.iter().map(|row| &*row[index].text).collect();
    // The header of a column of numbers may wrap, so that it takes less room.
    if table.is_numeric(index) {
        texts.extend(table.header[index].split(' '));
    } else {
        texts.push(&table.header[index]);
    }
    Column { index, width: texts.iter().map(|text| display_width(&printable(text))).max().unwrap_or(0) }
}

/// Whether the columns fit the terminal when none is wider than `widest`.
fn fits(columns: &[Column], widest: usize) -> bool {
    let padded: usize = columns.iter().map(|column| column.width.min(widest) + CELL_GAP).sum();
    // The space after the last cell is trimmed.
    padded - 1 <= WIDTH
}

fn render_part(table: &Table, columns: &[Column]) -> String {
    let widest = (NARROWEST_WRAP..WIDTH).rfind(|widest| fits(columns, *widest)).unwrap_or(NARROWEST_WRAP);
    let mut rows: Vec<Vec<Wrapped>> = Vec::new();
    let heading = |column: &Column| Wrapped {
        lines: wrap(&table.header[column.index], column.width.min(widest)),
        style: BOLD,
    };
    rows.push(columns.iter().map(heading).collect());
    for cells in &table.rows {
        let wrapped = |cell: &Cell| Wrapped { lines: wrap(&cell.text, widest), style: style(cell.tone) };
        rows.push(columns.iter().map(|column| wrapped(&cells[column.index])).collect());
    }
    let width_of =
        |place: usize| rows.iter().flat_map(|row| &row[place].lines).map(|line| display_width(line)).max();
    let widths: Vec<usize> = (0..columns.len()).map(|place| width_of(place).unwrap_or(0)).collect();

    let mut text = String::new();
    for (number, row) in rows.iter().enumerate() {
        let height = row.iter().map(|cell| cell.lines.len()).max().unwrap_or(0).max(1);
        for line in 0..height {
            let mut drawn = String::new();
            for ((cell, column), width) in row.iter().zip(columns).zip(&widths) {
                // A heading stands at the bottom of its row, next to what it names.
                let blank_lines = if number == 0 { height - cell.lines.len() } else { 0 };
                let words = line.checked_sub(blank_lines).and_then(|line| cell.lines.get(line));
                drawn += &padded(
                    words.map_or("", String::as_str),
                    cell.style,
                    *width,
                    table.is_numeric(column.index),
                );
            }
            text += drawn.trim_end();
            text += "\n";
        }
    }
    text
}

fn padded(words: &str, style: Style, width: usize, is_number: bool) -> String {
    let padding = " ".repeat(width - display_width(words));
    let words = if words.is_empty() { String::new() } else { format!("{style}{words}{style:#}") };
    if is_number { format!(" {padding}{words} ") } else { format!(" {words}{padding} ") }
}
