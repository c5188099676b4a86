//! An error for a terminal, with the line at fault and the likely fix.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::terminal::{WIDTH, wrapping};
use crate::core::error::Error;
use crate::core::input::printable;

/// What is left of a line after the margin and the word "help".
const HELP_WIDTH: usize = 68;

pub fn render(error: &Error) -> String {
    render_at(Level::ERROR, error)
}

/// For something that is wrong, and does not stop the command.
pub fn render_warning(warning: &Error) -> String {
    render_at(Level::WARNING, warning)
}

fn render_at(level: Level<'_>, error: &Error) -> String {
    let mut group = Group::with_title(level.primary_title(printable(&error.message)));
    if let Some(location) = &error.location {
        // These control characters could steer a terminal. Their stand-in has as many bytes, so the span still fits.
        let shown = location.text.replace(|letter| ('\u{80}'..='\u{9f}').contains(&letter), "¿");
        let snippet = Snippet::source(shown).path(printable(&location.file));
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(location.span.clone())));
    }
    if let Some(help) = &error.help {
        let lines: Vec<String> = help
            .lines()
            .map(|line| textwrap::fill(&printable(line), wrapping(HELP_WIDTH).break_words(false)))
            .collect();
        group = group.element(Level::HELP.message(lines.join("\n")));
    }
    Renderer::styled().term_width(WIDTH).render(&[group]) + "\n"
}
