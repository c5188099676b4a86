//! An error, with the line at fault and the likely fix.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::error::Error;
use crate::report::views::phrase::printable;

pub fn render(error: &Error) -> String {
    let mut group = Group::with_title(Level::ERROR.primary_title(printable(&error.message)));
    if let Some(place) = &error.place {
        // A stand-in of the same length in bytes keeps the span right.
        let shown = place.text.replace(|letter| ('\u{80}'..='\u{9f}').contains(&letter), "¿");
        let snippet = Snippet::source(shown).path(printable(&place.file));
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(place.span.clone())));
    }
    if let Some(help) = &error.help {
        let lines: Vec<String> =
            help.lines().map(|line| textwrap::fill(&printable(line), wrapping())).collect();
        group = group.element(Level::HELP.message(lines.join("\n")));
    }
    Renderer::styled().term_width(80).render(&[group]) + "\n"
}

fn wrapping() -> textwrap::Options<'static> {
    textwrap::Options::new(68).word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false)
}
