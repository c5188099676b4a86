//! A document for a terminal of 80 columns. Colours are always written; the output strips them.

use anstyle::{AnsiColor, Style};
use tabled::builder::Builder;
use tabled::settings::formatting::AlignmentStrategy;
use tabled::settings::object::{Columns, Rows};
use tabled::settings::{Alignment, Color};
use textwrap::core::display_width;

use crate::input::word::clip;
use crate::model::profile::Receipt;
use crate::report::document::{Block, Document, Table, Tone};
use crate::report::views::narrate::Line;
use crate::report::views::phrase::{instant, printable};

const WIDTH: usize = 80;
/// A space of padding on each side of a cell.
const CELL_GAP: usize = 2;
/// A column is wrapped down to this before the table is split.
const NARROWEST_WRAP: usize = 18;
const BOLD: Style = Style::new().bold();

/// Whole lines of output. `--step` waits after each piece that is a step.
pub struct Piece {
    pub text: String,
    pub is_step: bool,
}

pub fn render(document: &Document) -> String {
    pieces(document).into_iter().map(|piece| piece.text).collect()
}

pub fn pieces(document: &Document) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut previous = None;
    for block in &document.blocks {
        let mut push = |text: String, is_step| pieces.push(Piece { text, is_step });
        if previous.is_some_and(|previous| !follows_closely(previous, block)) {
            push("\n".to_owned(), false);
        }
        previous = Some(block);
        match block {
            Block::Title(title) => push(led(title, BOLD, "", ""), false),
            Block::Heading(name, about) if about.is_empty() => push(led(name, BOLD, "", "  "), false),
            Block::Heading(name, about) => push(led(&format!("{name}:"), BOLD, about, "  "), false),
            Block::Paragraph(text) => push(wrapped(text, "", ""), false),
            Block::Labelled(label, tone, text) => {
                push(led(&format!("{label}:"), style(*tone).bold(), text, "  "), false)
            }
            Block::Command(label, command) => push(self::command(label, command), false),
            Block::Excerpt(label, output) => push(excerpt(label, output), false),
            Block::Table(content) => push(table(content), false),
            Block::Trace(lines) => steps(lines).for_each(|step| push(step, true)),
            Block::Receipt(content) => push(receipt(content), false),
        }
    }
    pieces
}

fn follows_closely(previous: &Block, block: &Block) -> bool {
    let explains_trace = matches!((previous, block), (Block::Trace(_), Block::Labelled(label, ..)) if label == "Cause" || label == "Inconclusive");
    explains_trace
        || matches!(
            (previous, block),
            (Block::Title(_), Block::Paragraph(_))
                | (Block::Heading(..), _)
                | (Block::Trace(_), Block::Receipt(_) | Block::Command(..))
                | (
                    Block::Labelled(..) | Block::Command(..) | Block::Excerpt(..),
                    Block::Command(..) | Block::Excerpt(..)
                )
        )
        || matches!((previous, block), (Block::Labelled(before, ..), Block::Labelled(..)) if before != "Lesson")
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Warning => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(Into::into).collect()
}

fn wrapped(text: &str, first_indent: &str, indent: &str) -> String {
    let options = textwrap::Options::new(WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&printable(text), options.initial_indent(first_indent).subsequent_indent(indent)) + "\n"
}

/// A paragraph whose first words have a style.
fn led(lead: &str, style: Style, rest: &str, indent: &str) -> String {
    let lead = printable(lead);
    wrapped(format!("{lead} {rest}").trim_end(), "", indent).replacen(
        &lead,
        &format!("{style}{lead}{style:#}"),
        1,
    )
}

fn command(label: &str, command: &str) -> String {
    let gap = if label.len() + 2 + display_width(command) <= WIDTH { " " } else { "\n  " };
    format!("{BOLD}{label}:{BOLD:#}{gap}{}\n", printable(command))
}

fn excerpt(label: &str, output: &str) -> String {
    let lines: Vec<&str> = output.trim_end().lines().collect();
    let last = lines[lines.len().saturating_sub(20)..]
        .iter()
        .map(|line| format!("  | {}\n", printable(&clip(line, 300))));
    format!("{BOLD}{label}:{BOLD:#}\n{}", last.collect::<String>())
}

fn steps(lines: &[Line]) -> impl Iterator<Item = String> {
    let time_width = lines.iter().map(|line| instant(line.at).len()).max().unwrap_or(0);
    let number_width = lines.len().to_string().len().max(2);
    lines.iter().zip(1..).map(move |(line, number)| {
        step(&format!("  {number:0number_width$}  {:>time_width$}", instant(line.at)), line)
    })
}

/// One line of a trace, after a margin of the caller's choice.
pub fn step(margin: &str, line: &Line) -> String {
    let margin = format!("{margin}  {:<7}  ", line.actor);
    let style = style(line.tone);
    let parts =
        wrap(&line.text, WIDTH - margin.len()).into_iter().map(|part| format!("{style}{part}{style:#}\n"));
    margin.clone() + &parts.collect::<Vec<_>>().join(&" ".repeat(margin.len()))
}

fn receipt(receipt: &Receipt) -> String {
    let mut text = format!("  {BOLD}Receipt{BOLD:#}\n");
    for (member, value) in receipt_members(receipt) {
        text += &wrapped(&value, &format!("    {member:<13}"), &" ".repeat(17));
    }
    text
}

/// The members of a receipt, each in a few words.
pub(super) fn receipt_members(receipt: &Receipt) -> Vec<(&'static str, String)> {
    let mut members = vec![
        ("outcome", receipt.outcome.to_owned()),
        ("reason", receipt.reason.to_owned()),
        ("request_id", receipt.request_id.clone()),
        ("resource_id", receipt.resource_id.clone().unwrap_or_else(|| "null".to_owned())),
        ("action_id", format!("{} at {} (agentic {})", receipt.action_id, receipt.origin, receipt.agentic)),
        ("observed_at", receipt.observed_at.clone()),
    ];
    if let Some(evidence) = &receipt.evidence {
        let matched: Vec<&str> = evidence.matched.iter().map(|binding| &*binding.input_pointer).collect();
        members.push(("evidence", format!("{} is {}", evidence.url, evidence.state)));
        members.push(("matched", matched.join(", ")));
    }
    members
}

/// Wraps wide columns, and if that is not enough, splits the table and repeats its first column.
fn table(table: &Table) -> String {
    let natural = |column: usize| {
        // The header of a column of numbers may wrap, so that it takes less room.
        let header = table.header[column].split(|letter| letter == ' ' && table.is_numeric(column));
        let cells = table.rows.iter().map(|row| &*row[column].text).chain(header);
        cells.map(|text| display_width(&printable(text))).max().unwrap_or(0)
    };
    let mut parts: Vec<Vec<(usize, usize)>> = Vec::new();
    for column in 1..table.header.len() {
        let entry = (column, natural(column));
        match parts.last_mut() {
            Some(part) if total_width(part.iter().chain([&entry]), NARROWEST_WRAP) <= WIDTH => {
                part.push(entry)
            }
            _ => parts.push(vec![(0, natural(0)), entry]),
        }
    }
    parts.iter().map(|columns| table_part(table, columns)).collect::<Vec<_>>().join("\n")
}

fn total_width<'a>(columns: impl IntoIterator<Item = &'a (usize, usize)>, widest: usize) -> usize {
    columns.into_iter().map(|(_, width)| widest.min(*width) + CELL_GAP).sum::<usize>() - 1
}

/// `columns` holds each column's place in the table, and its width without wrapping.
fn table_part(table: &Table, columns: &[(usize, usize)]) -> String {
    let widest = (NARROWEST_WRAP..WIDTH)
        .rfind(|widest| total_width(columns, *widest) <= WIDTH)
        .unwrap_or(NARROWEST_WRAP);
    let mut builder = Builder::new();
    builder.push_record(
        columns.iter().map(|(column, width)| wrap(&table.header[*column], widest.min(*width)).join("\n")),
    );
    for row in &table.rows {
        builder.push_record(columns.iter().map(|(column, _)| wrap(&row[*column].text, widest).join("\n")));
    }
    let mut grid = builder.build();
    grid.with(tabled::settings::Style::empty())
        .with(AlignmentStrategy::PerLine)
        .modify(Rows::first(), Alignment::bottom());
    let colour = |style: Style| Color::new(style.render().to_string(), style.render_reset().to_string());
    for (place, (column, _)) in columns.iter().enumerate() {
        if table.is_numeric(*column) {
            grid.modify(Columns::one(place), Alignment::right());
        }
        if !table.header[*column].is_empty() {
            grid.modify((0, place), colour(BOLD));
        }
        for (row, cells) in
            table.rows.iter().enumerate().filter(|(_, cells)| cells[*column].tone != Tone::Plain)
        {
            grid.modify((row + 1, place), colour(style(cells[*column].tone)));
        }
    }
    grid.to_string().lines().map(|line| line.trim_end().to_owned() + "\n").collect()
}

/// Without colours, for a place that is not a terminal.
pub fn plain(document: &Document) -> String {
    anstream::adapter::strip_str(&render(document)).to_string()
}
