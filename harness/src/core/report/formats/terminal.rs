//! The width and the colours that all output for a terminal shares.

use anstyle::{AnsiColor, Style};

use crate::core::input::printable;
use crate::core::report::document::Tone;

pub(super) const WIDTH: usize = 80;
pub(super) const BOLD: Style = Style::new().bold();

pub(super) fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Warning => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}

/// Names such as `lose-response` are never broken at their hyphen.
pub(super) fn wrapping(width: usize) -> textwrap::Options<'static> {
    textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation)
}

pub(super) fn wrap(text: &str, width: usize) -> Vec<String> {
    textwrap::wrap(&printable(text), wrapping(width)).into_iter().map(Into::into).collect()
}
