//! A document for a terminal. Colours are always written, and the command line strips them in a pipe.

use anstyle::Style;
use textwrap::core::display_width;

use super::terminal::{BOLD, WIDTH, style, wrap, wrapping};
use super::text_table;
use crate::core::input::word::clip;
use crate::core::input::{Word, printable, printable_lines};
use crate::core::model::diff::DiffLine;
use crate::core::model::profile::Receipt;
use crate::core::report::document::{Block, Document, Labelled, Line, Role, Tone};

const EXCERPT_LINES: usize = 20;
const ACTOR_WIDTH: usize = 7;

/// Whole lines of output. `--step` waits after each piece that is a step.
pub struct Piece {
    pub text: String,
    pub is_step: bool,
}

pub fn render(document: &Document) -> String {
    pieces(document).into_iter().map(|piece| piece.text).collect()
}

/// Without colours, for an output that is not a terminal.
pub fn plain(document: &Document) -> String {
    anstream::adapter::strip_str(&render(document)).to_string()
}

pub fn pieces(document: &Document) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (index, block) in document.blocks.iter().enumerate() {
        if index > 0 && !follows_closely(&document.blocks[index - 1], block) {
            pieces.push(Piece { text: "\n".to_owned(), is_step: false });
        }
        let text = match block {
            Block::Title(title) => with_lead(title, BOLD, "", ""),
            Block::Heading(name, about) if about.is_empty() => with_lead(name, BOLD, "", "  "),
            Block::Heading(name, about) => with_lead(&format!("{name}:"), BOLD, about, "  "),
            Block::Paragraph(text) => wrapped(text, "", ""),
            Block::Labelled(Labelled { label, tone, text, .. }) => {
                with_lead(&format!("{label}:"), style(*tone).bold(), text, "  ")
            }
            Block::Command(label, line) => command(label, line),
            Block::Excerpt(label, output) => excerpt(label, output),
            Block::Table(table) => text_table::render(table),
            Block::Diff(lines) => lines.iter().map(diff_line).collect(),
            Block::Receipt(content) => receipt(content),
            Block::Trace(lines) => {
                pieces.extend(steps(lines).map(|text| Piece { text, is_step: true }));
                continue;
            }
        };
        pieces.push(Piece { text, is_step: false });
    }
    pieces
}

/// Whether `block` comes after `previous` without an empty line between them.
fn follows_closely(previous: &Block, block: &Block) -> bool {
    match (previous, block) {
        (Block::Heading(..), _) | (Block::Title(_), Block::Paragraph(_)) => true,
        (Block::Trace(_), Block::Receipt(_) | Block::Command(..)) => true,
        (Block::Trace(_), Block::Labelled(next)) => next.role == Role::Explanation,
        (Block::Labelled(before), Block::Labelled(_)) => before.role != Role::Closing,
        (
            Block::Labelled(_) | Block::Command(..) | Block::Excerpt(..),
            Block::Command(..) | Block::Excerpt(..),
        ) => true,
        _ => false,
    }
}

fn wrapped(text: &str, first_indent: &str, indent: &str) -> String {
    textwrap::fill(&printable(text), wrapping(WIDTH).initial_indent(first_indent).subsequent_indent(indent))
        + "\n"
}

/// A paragraph whose first words have a style.
fn with_lead(lead: &str, style: Style, rest: &str, indent: &str) -> String {
    let lead = printable(lead);
    wrapped(format!("{lead} {rest}").trim_end(), "", indent).replacen(
        &lead,
        &format!("{style}{lead}{style:#}"),
        1,
    )
}

fn command(label: &str, command: &str) -> String {
    let gap = if label.len() + 2 + display_width(command) <= WIDTH { " " } else { "\n  " };
    format!("{BOLD}{label}:{BOLD:#}{gap}{}\n", printable_lines(command))
}

fn excerpt(label: &str, output: &str) -> String {
    let lines: Vec<&str> = output.trim_end().lines().collect();
    let last = lines[lines.len().saturating_sub(EXCERPT_LINES)..]
        .iter()
        .map(|line| format!("  | {}\n", printable(&clip(line, 300))));
    format!("{BOLD}{label}:{BOLD:#}\n{}", last.collect::<String>())
}

fn diff_line(line: &DiffLine) -> String {
    let (sign, text, tone) = match line {
        DiffLine::Removed(text) => ('-', text, Tone::Bad),
        DiffLine::Added(text) => ('+', text, Tone::Good),
        DiffLine::Kept(text) => (' ', text, Tone::Plain),
    };
    let style = style(tone);
    let wrapped = wrapped(text, &format!("{sign} "), &format!("{sign}          "));
    wrapped.lines().map(|part| format!("{style}{part}{style:#}\n")).collect()
}

fn steps(lines: &[Line]) -> impl Iterator<Item = String> {
    let time_width = lines.iter().map(|line| line.time().len()).max().unwrap_or(0);
    let number_width = lines.len().to_string().len().max(2);
    let actor_width = lines.iter().map(|line| line.actor.name().len()).fold(ACTOR_WIDTH, usize::max);
    lines.iter().zip(1..).map(move |(line, number)| {
        after_margin(
            format!(
                "  {number:0number_width$}  {:>time_width$}  {:<actor_width$}  ",
                line.time(),
                line.actor
            ),
            line,
        )
    })
}

/// One line of a trace, after a margin of the caller's choice.
pub fn step(margin: &str, line: &Line) -> String {
    after_margin(format!("{margin}  {:<ACTOR_WIDTH$}  ", line.actor), line)
}

fn after_margin(margin: String, line: &Line) -> String {
    let style = style(line.tone);
    let parts =
        wrap(&line.text, WIDTH - margin.len()).into_iter().map(|part| format!("{style}{part}{style:#}\n"));
    margin.clone() + &parts.collect::<Vec<_>>().join(&" ".repeat(margin.len()))
}

fn receipt(receipt: &Receipt) -> String {
    let mut text = format!("  {BOLD}{}{BOLD:#}\n", receipt.heading());
    for (member, value) in receipt_members(receipt) {
        text += &wrapped(&value, &format!("    {member:<13}"), &" ".repeat(17));
    }
    text
}

/// The members of a receipt, each in a few words.
fn receipt_members(receipt: &Receipt) -> Vec<(&'static str, String)> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::report::document::{Actor, Cell};

    #[test]
    fn a_table_is_repeated_only_after_something_tall() {
        for (has_trace, copies) in [(true, 2), (false, 1)] {
            let mut document = Document::default();
            document.table(["Strategy", "Calls"], [vec![Cell::text("blind"), Cell::number(2)]]);
            if has_trace {
                document.push(Block::Trace(vec![Line::new(Actor::Client, "end", "", "Done")]));
            }
            document.repeat_table_here();
            document.closing("Lesson", "comes last");
            document.repeat_table();
            let text = plain(&document);
            assert_eq!(text.matches("blind").count(), copies);
            assert!(text.ends_with("2\n\nLesson: comes last\n"));
        }
    }

    #[test]
    fn spacing_follows_the_role_of_a_paragraph_and_not_its_label() {
        let trace = || Block::Trace(vec![Line::new(Actor::Client, "end", "", "Done")]);
        let mut document = Document::default();
        document.push(trace());
        document.explanation("Why", Tone::Plain, "stays with its trace");
        document.closing("Moral", "ends the part");
        document.labelled("Lesson", Tone::Plain, "starts a list");
        document.note("goes on with it");
        document.push(trace());
        document.labelled("Cause", Tone::Plain, "stands apart");
        let expected = [
            "  01  0.0s  client   Done",
            "Why: stays with its trace",
            "Moral: ends the part",
            "",
            "Lesson: starts a list",
            "Note: goes on with it",
            "",
            "  01  0.0s  client   Done",
            "",
            "Cause: stands apart",
        ];
        assert_eq!(plain(&document).lines().collect::<Vec<_>>(), expected);
    }
}
