//! `--step`: shows a report one step at a time, for a teacher in front of a class.

use std::io::{self, IsTerminal};

use console::{Key, Term};

use crate::core::error::Result;
use crate::core::report::document::Document;
use crate::core::report::formats::text;
use crate::system::output::{print_styled, say};

#[derive(Clone, Copy, PartialEq)]
enum Pace {
    OneStep,
    RestOfTrace,
    AllTheRest,
    Quit,
}

pub fn step_through(document: &Document) -> Result<()> {
    say("Enter: next step   s: skip to the next strategy   a: show all   q: quit\n\n");
    let mut pace = Pace::OneStep;
    let pieces = text::pieces(document);
    for (index, piece) in pieces.iter().enumerate() {
        if !print_styled(&piece.text)? {
            break;
        }
        if !piece.is_step {
            continue;
        }
        // A skipped trace stays in view until the next key.
        let ends_trace = pieces.get(index + 1).is_none_or(|next| !next.is_step);
        if pace == Pace::OneStep || (pace == Pace::RestOfTrace && ends_trace) {
            pace = read_pace();
        }
        match pace {
            Pace::Quit => break,
            Pace::RestOfTrace if ends_trace => pace = Pace::OneStep,
            _ => {}
        }
    }
    Ok(())
}

/// A terminal takes one key, and any other input one line. At its end, the rest follows without waiting.
fn read_pace() -> Pace {
    let terminal = Term::stderr();
    let letter = if io::stdin().is_terminal() && terminal.is_term() {
        match terminal.read_key() {
            Ok(Key::Escape) => Some('q'),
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
        Some('s' | 'S') => Pace::RestOfTrace,
        Some('a' | 'A') => Pace::AllTheRest,
        Some('q' | 'Q') => Pace::Quit,
        _ => Pace::OneStep,
    }
}

pub fn read_line() -> Option<String> {
    io::stdin().lines().next()?.ok()
}
