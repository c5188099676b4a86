//! Fits a table into the terminal. It wraps wide columns, and if that is not enough, it splits the
//! table into parts that each repeat the first column.

use anstyle::Style;
use tabled::builder::Builder;
use tabled::settings::formatting::AlignmentStrategy;
use tabled::settings::object::{Columns, Rows};
use tabled::settings::{Alignment, Color};
use textwrap::core::display_width;

use super::printable;
use super::terminal::{BOLD, WIDTH, style, wrap};
use crate::report::document::{Table, Tone};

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
    let mut builder = Builder::new();
    builder.push_record(
        columns.iter().map(|column| wrap(&table.header[column.index], column.width.min(widest)).join("\n")),
    );
    for row in &table.rows {
        builder.push_record(columns.iter().map(|column| wrap(&row[column.index].text, widest).join("\n")));
    }
    let mut grid = builder.build();
    grid.with(tabled::settings::Style::empty())
        .with(AlignmentStrategy::PerLine)
        .modify(Rows::first(), Alignment::bottom());
    for (place, column) in columns.iter().enumerate() {
        if table.is_numeric(column.index) {
            grid.modify(Columns::one(place), Alignment::right());
        }
        if !table.header[column.index].is_empty() {
            grid.modify((0, place), colour(BOLD));
        }
        for (cells, row) in table.rows.iter().zip(1..) {
            let tone = cells[column.index].tone;
            if tone != Tone::Plain {
                grid.modify((row, place), colour(style(tone)));
            }
        }
    }
    grid.to_string().lines().map(|line| line.trim_end().to_owned() + "\n").collect()
}

fn colour(style: Style) -> Color {
    Color::new(style.render().to_string(), style.render_reset().to_string())
}
