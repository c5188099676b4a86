//! Wording that several reports share.

use retrylab_mock_service::{HOUR, MILLISECOND, MINUTE, Micros, SECOND};

use crate::model::outcome::{Outcome, Verdict};
use crate::model::trace::Pause;
use crate::report::document::Tone;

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
        Verdict::Duplicate | Verdict::FalseSuccess | Verdict::FalseFailure => Tone::Bad,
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

/// A time in a trace: `0.5s`, `5m01.5s`, `25h00m00.0s`.
pub fn instant(at: Micros) -> String {
    let (hours, minutes, seconds) = (at / HOUR, at % HOUR / MINUTE, at % MINUTE / SECOND);
    let millis = format!("{:03}", at % SECOND / MILLISECOND);
    let fraction = format!("{:0<1}", millis.trim_end_matches('0'));
    match (hours, minutes) {
        (0, 0) => format!("{seconds}.{fraction}s"),
        (0, _) => format!("{minutes}m{seconds:02}.{fraction}s"),
        _ => format!("{hours}h{minutes:02}m{seconds:02}.{fraction}s"),
    }
}

/// A command line that a POSIX shell reads back as these arguments.
pub fn command(arguments: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    arguments.into_iter().fold("retrylab".to_owned(), |line, argument| {
        let argument = argument.as_ref();
        let is_plain =
            argument.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:=,@+%".contains(&byte));
        if is_plain && !argument.is_empty() {
            format!("{line} {argument}")
        } else {
            format!("{line} '{}'", argument.replace('\'', r"'\''"))
        }
    })
}

/// Text on one line, with everything that could steer a terminal or reorder the text spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\n' | '\t' | '\u{2028}' | '\u{2029}' => shown.push(' '),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
                shown.extend(letter.escape_unicode())
            }
            _ if letter.is_control() => shown.extend(letter.escape_unicode()),
            _ => shown.push(letter),
        }
    }
    shown
}
