//! Wording that several reports share.

use http::StatusCode;

use crate::core::input::printable;
use crate::core::model::outcome::{Outcome, Verdict};
use crate::core::model::trace::Pause;
use crate::core::report::document::{Actor, Line, Tone};

pub fn outcome_label(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Verified => "Verified success",
        Outcome::Reported => "Reported success",
        Outcome::Failed => "Reported failure",
        Outcome::Pending => "Pending",
        Outcome::Unknown => "Unknown",
        Outcome::NeedsApproval => "Needs approval",
    }
}

pub fn verdict_tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Ok => Tone::Good,
        Verdict::Duplicate | Verdict::FalseSuccess | Verdict::FalseFailure | Verdict::WrongWrite => Tone::Bad,
        Verdict::CleanFailure | Verdict::Unresolved => Tone::Warning,
    }
}

pub fn pause_reason(pause: Pause) -> String {
    match pause {
        Pause::Guardrail => "the tool is not idempotent".to_owned(),
        Pause::Breaker(failures) => format!("{} in a row", count(failures.into(), "failure")),
    }
}

/// "1 ticket", "2,000 tickets".
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub fn grouped(number: u64) -> String {
    match number {
        0..1_000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1_000), number % 1_000),
    }
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The command line of a subcommand, quoted so that a POSIX shell reads it back as these arguments.
pub fn command(subcommand: &str, arguments: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut line = format!("retrylab {subcommand}");
    for argument in arguments {
        let argument = argument.as_ref();
        let is_plain =
            argument.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:=,@+%".contains(&byte));
        if is_plain && !argument.is_empty() {
            line += &format!(" {argument}");
        } else {
            line += &format!(" '{}'", argument.chars().map(in_single_quotes).collect::<String>());
        }
    }
    line
}

/// A line break and a tab stay as they are. Whatever else could steer a terminal is left to `printf`.
fn in_single_quotes(letter: char) -> String {
    let text = letter.to_string();
    match letter {
        '\'' => r"'\''".to_owned(),
        '\n' | '\t' => text,
        _ if printable(&text) == text => text,
        _ => format!(
            "'\"$(printf '{}')\"'",
            text.bytes().map(|byte| format!("\\{byte:03o}")).collect::<String>()
        ),
    }
}

/// "404 Not Found", or the bare number if it has no usual name.
pub fn status_line(code: u16) -> String {
    match StatusCode::from_u16(code).map(|status| status.canonical_reason()) {
        Ok(Some(reason)) => format!("{code} {reason}"),
        _ => code.to_string(),
    }
}

/// A step of a trace that a fault has caused.
pub(super) fn fault_line(actor: Actor, label: impl Into<String>, text: impl Into<String>) -> Line {
    Line::new(actor, "fault", label, text).tone(Tone::Warning)
}
