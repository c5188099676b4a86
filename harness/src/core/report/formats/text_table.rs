//! Draws a table for a terminal with `tabled`, which sizes, pads, aligns and colours the cells.
//!
//! This file decides what goes into the grid, so that it fits the terminal. It wraps wide columns, and
//! if that is not enough, it splits the table into parts that each repeat the first column.

use anstyle::Style;
use tabled::builder::Builder;
use tabled::settings::formatting::AlignmentStrategy;
use tabled::settings::object::{Columns, Rows};
use tabled::settings::{Alignment, Color};
use textwrap::core::display_width;

use super::terminal::{BOLD, WIDTH, style, wrap};
use crate::core::input::printable;
use crate::core::report::document::Table;

/// `tabled` puts a space of padding on each side of a cell.
const CELL_GAP: usize = 2;
/// A column is wrapped down to this before the table is split.
const NARROWEST_WRAP: usize = 18;

#[derive(Clone, Copy)]
struct Column {
    /// Its index in the whole table.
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
    // The wrapping is textwrap's, as in a paragraph, so that a name that fits is not broken at its hyphen.
    let heading = |column: &Column| wrap(&table.header[column.index], column.width.min(widest)).join("\n");
    let mut builder = Builder::new();
    builder.push_record(columns.iter().map(heading));
    for cells in &table.rows {
        builder.push_record(columns.iter().map(|column| wrap_cell(&cells[column.index].text, widest)));
    }

    let mut grid = builder.build();
    grid.with(tabled::settings::Style::empty());
    grid.with(AlignmentStrategy::PerLine);
    // A heading stands at the bottom of its row, next to what it names.
    grid.modify(Rows::first(), Alignment::bottom());
    for (position, column) in columns.iter().enumerate() {
        if table.is_numeric(column.index) {
            grid.modify(Columns::one(position), Alignment::right());
        }
        paint(&mut grid, (0, position), &table.header[column.index], BOLD);
        for (cells, row) in table.rows.iter().zip(1..) {
            let cell = &cells[column.index];
            paint(&mut grid, (row, position), &cell.text, style(cell.tone));
        }
    }
    grid.to_string().lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// A word that is too long for its column is broken after a hyphen or a slash, and not at any letter.
fn wrap_cell(text: &str, width: usize) -> String {
    let mut pieces = Vec::new();
    for mut word in text.split(' ') {
        while display_width(word) > width {
            let breaks = word.match_indices(['-', '/']).map(|(at, _)| at + 1);
            let Some(end) = breaks.take_while(|end| display_width(&word[..*end]) <= width).last() else {
                break;
            };
            pieces.push(&word[..end]);
            word = &word[end..];
        }
        pieces.push(word);
    }
    wrap(&pieces.join(" "), width).join("\n")
}

/// An empty cell gets no colour, whose codes would keep the spaces before it from being trimmed.
fn paint(grid: &mut tabled::Table, row_and_column: (usize, usize), text: &str, style: Style) {
    if !style.is_plain() && !text.trim().is_empty() {
        grid.modify(row_and_column, Color::new(style.render().to_string(), style.render_reset().to_string()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::report::document::{Cell, Tone};

    fn table(header: &[&str], rows: Vec<Vec<Cell>>) -> Table {
        Table { header: header.iter().map(|name| name.to_string()).collect(), rows }
    }

    fn plain_lines(table: &Table) -> Vec<String> {
        anstream::adapter::strip_str(&render(table)).to_string().lines().map(str::to_owned).collect()
    }

    #[test]
    fn numbers_stand_right_under_a_wrapped_heading_and_a_wide_character_takes_two_columns() {
        let rows =
            vec![vec![Cell::text("再試行"), Cell::number(2)], vec![Cell::text("blind"), Cell::number(10)]];
        let lines = plain_lines(&table(&["name", "extra writes"], rows));
        assert_eq!(lines, ["          extra", " name    writes", " 再試行       2", " blind       10"]);
    }

    #[test]
    fn a_name_is_broken_at_its_hyphen_only_if_it_does_not_fit() {
        assert_eq!(wrap_cell("keeps-losing-replies (+1)", 18), "keeps-losing-\nreplies (+1)");
        assert_eq!(wrap_cell("in response-lost", 14), "in\nresponse-lost");
    }

    #[test]
    fn colour_covers_the_words_and_not_the_padding_or_an_empty_cell() {
        let rows = vec![vec![Cell::text("x").tone(Tone::Bad), Cell::text("").tone(Tone::Good)]];
        assert_eq!(render(&table(&["name", ""], rows)), " \x1b[1mname\x1b[0m\n \x1b[31mx\x1b[0m\n");
    }

    #[test]
    fn a_table_too_wide_to_wrap_is_split_and_each_part_repeats_the_first_column() {
        let mut cells = vec![Cell::text("blind")];
        cells.resize(6, Cell::text("a cell of some length that wraps"));
        let lines = plain_lines(&table(&["name", "a", "b", "c", "d", "e"], vec![cells]));
        assert_eq!(lines.iter().filter(|line| line.starts_with(" blind ")).count(), 2, "{lines:#?}");
        assert!(lines.iter().all(|line| line.len() <= WIDTH), "{lines:#?}");
    }
}
