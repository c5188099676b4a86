//! `--step`: shows a report one step at a time, for a teacher in front of a class.

use std::io::{self, IsTerminal};

use console::{Key, Term};

use crate::core::error::Result;
use crate::core::report::document::Document;
use crate::core::report::formats::text::{self, Piece};
use crate::system::output::{print_styled, say};

const KEYS: &str = "Enter: next step   b: back   s: skip to the next strategy   a: all   q: quit\n\n";

#[derive(Clone, Copy, PartialEq)]
enum Pace {
    OneStep,
    Back,
    RestOfTrace,
    AllTheRest,
    Quit,
}

pub fn step_through(document: &Document) -> Result<()> {
    say(KEYS);
    let mut pace = Pace::OneStep;
    let pieces = text::pieces(document);
    let ends_trace =
        |next: usize| pieces[next - 1].is_step && pieces.get(next).is_none_or(|piece| !piece.is_step);
    let mut next = 0;
    while let Some(piece) = pieces.get(next) {
        if !print_styled(&piece.text)? {
            break;
        }
        next += 1;
        // A skipped trace stays in view until the next key.
        if (piece.is_step && pace == Pace::OneStep) || (ends_trace(next) && pace == Pace::RestOfTrace) {
            pace = read_pace();
        }
        while pace == Pace::Back {
            next = go_back(&pieces, next)?;
            pace = read_pace();
        }
        match pace {
            Pace::Quit => break,
            Pace::RestOfTrace if ends_trace(next) => pace = Pace::OneStep,
            _ => {}
        }
    }
    Ok(())
}

/// Takes the last step of those before `next` back, unless it is the first. Returns what comes next then.
fn go_back(pieces: &[Piece], next: usize) -> Result<usize> {
    let Some(earlier) = pieces[..next - 1].iter().rposition(|piece| piece.is_step) else { return Ok(next) };
    let terminal = Term::stdout();
    // What has scrolled away cannot be erased, so a terminal is drawn afresh. Anything else gets the step again.
    let from = if terminal.is_term() && terminal.clear_screen().is_ok() {
        say(KEYS);
        0
    } else {
        earlier
    };
    for piece in &pieces[from..=earlier] {
        print_styled(&piece.text)?;
    }
    Ok(earlier + 1)
}

/// A terminal takes one key, and any other input one line. At its end, the rest follows without waiting.
fn read_pace() -> Pace {
    let terminal = Term::stderr();
    let letter = if io::stdin().is_terminal() && terminal.is_term() {
        match terminal.read_key() {
            Ok(Key::Escape) => Some('q'),
            // A presenter's clicker sends Page Up.
            Ok(Key::Backspace | Key::ArrowLeft | Key::ArrowUp | Key::PageUp) => Some('b'),
            // This is Ctrl-D, which ends the input.
            Ok(Key::Char('\u{4}')) | Err(_) => return Pace::AllTheRest,
            Ok(Key::Char(letter)) => Some(letter),
            Ok(_) => None,
        }
    } else {
        let Some(line) = read_line() else { return Pace::AllTheRest };
        line.trim().chars().next()
    };
    match letter {
        Some('b' | 'B') => Pace::Back,
        Some('s' | 'S') => Pace::RestOfTrace,
        Some('a' | 'A') => Pace::AllTheRest,
        Some('q' | 'Q') => Pace::Quit,
        _ => Pace::OneStep,
    }
}

pub fn read_line() -> Option<String> {
    io::stdin().lines().next()?.ok()
}
