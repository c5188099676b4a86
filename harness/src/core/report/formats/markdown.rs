//! A document as GitHub-flavoured Markdown, ready for a pull request.

use super::mermaid;
use crate::core::input::{printable, printable_lines};
use crate::core::model::diff::DiffLine;
use crate::core::report::document::{Block, Document, Labelled, Line, Table, Tone};

pub fn render(document: &Document) -> String {
    document
        .blocks
        .iter()
        .filter_map(|content| block(content, document.hides_times))
        .collect::<Vec<_>>()
        .join("\n")
}

fn block(block: &Block, hides_times: bool) -> Option<String> {
    Some(match block {
        Block::Excerpt(..) => return None,
        Block::Title(title) => format!("## {}\n", escape(title)),
        Block::Heading(name, about) if about.is_empty() => format!("### {}\n", escape(name)),
        Block::Heading(name, about) => format!("### {}: {}\n", escape(name), escape(about)),
        Block::Paragraph(text) => paragraph(text) + "\n",
        Block::Labelled(Labelled { label, text, .. }) => format!("**{}:** {}\n", escape(label), escape(text)),
        Block::Command(label, command) => {
            format!("**{label}:**\n\n{}", fenced("sh", &printable_lines(command)))
        }
        Block::Table(content) => table(content),
        Block::Diff(lines) => fenced("diff", &lines.iter().map(diff_line).collect::<String>()),
        Block::Trace(lines) => {
            format!(
                "{}\n{}",
                fenced("mermaid", &mermaid::diagram(lines)),
                folded("Steps", &steps(lines, hides_times))
            )
        }
        Block::Receipt(receipt) => {
            folded(receipt.heading(), &fenced("json", &format!("{:#}", serde_json::json!(receipt))))
        }
    })
}

fn table(table: &Table) -> String {
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule =
        (0..table.header.len()).map(|column| if table.is_numeric(column) { "--:" } else { "---" }.to_owned());
    let mut text = row(table.header.iter().map(|name| escape(name)).collect()) + &row(rule.collect());
    for cells in &table.rows {
        let shown = cells.iter().map(|cell| match cell.tone {
            Tone::Bad => format!("**{}**", escape(&cell.text)),
            _ => escape(&cell.text),
        });
        text += &row(shown.collect());
    }
    text
}

fn diff_line(line: &DiffLine) -> String {
    match line {
        DiffLine::Removed(text) => format!("- {}\n", printable(text)),
        DiffLine::Added(text) => format!("+ {}\n", printable(text)),
        DiffLine::Kept(text) => format!("  {}\n", printable(text)),
    }
}

fn steps(lines: &[Line], hides_times: bool) -> String {
    let step = |(line, number): (&Line, u32)| {
        let time = if hides_times { String::new() } else { format!("`{}` ", line.time()) };
        format!("{number}. {time}{}: {}\n", line.actor, escape(&line.text))
    };
    lines.iter().zip(1..).map(step).collect()
}

fn folded(summary: &str, content: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{content}\n</details>\n")
}

/// The fence is longer than any run of backticks inside.
fn fenced(language: &str, code: &str) -> String {
    let longest_run = code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    format!("{fence}{language}\n{}\n{fence}\n", code.trim_end())
}

/// At the start of a line, a dash or a number could begin a list.
fn paragraph(text: &str) -> String {
    let mut text = escape(text.trim());
    let after_digits = text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(0);
    if text[after_digits..].starts_with(['-', '+', '=', '.', ')']) {
        text.insert(after_digits, '\\');
    }
    text
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(text).chars() {
        match letter {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '@' => {
                escaped.extend(['\\', letter])
            }
            _ => escaped.push(letter),
        }
    }
    escaped
}
