//! Durations such as `500ms`, `1.5 s` and `24h`.

use retrylab_mock_service::{HOUR, MILLISECOND, MINUTE, Micros, SECOND};

use super::word::clip;
use crate::core::error::{Error, Result};

pub const DAY: Micros = 24 * HOUR;
pub const LONGEST: Micros = 365 * DAY;

pub fn parse(text: &str) -> Result<Micros> {
    // Lower case also keeps `5M` from meaning five months.
    let text = text.trim().to_lowercase().replace(|letter: char| letter.is_whitespace(), " ");
    let shown = clip(&text, 40);
    if text.parse::<f64>().is_ok_and(|number| number.is_finite() && number >= 0.0) {
        let help = format!("write `{shown}s` for seconds or `{shown}ms` for milliseconds");
        return Err(Error::new(format!("the duration `{shown}` has no unit")).help(help));
    }
    let padded = if text.starts_with('.') { format!("0{text}") } else { text };
    match humantime::parse_duration(&padded) {
        Ok(span) if span.as_micros() <= LONGEST.into() => Ok(span.as_micros() as Micros),
        Ok(_) => Err(Error::new(format!("`{shown}` is too long")).help("durations go up to 365 days")),
        Err(_) => Err(Error::new(format!("`{shown}` is not a duration"))
            .help("write a number and a unit, such as 500ms, 1.5s, 5m or 24h, up to 365 days")),
    }
}

/// The shortest usual spelling, which [`parse`] reads back exactly.
pub fn show(span: Micros) -> String {
    match span {
        0 => "0s".to_owned(),
        _ if span > 2 * DAY && span.is_multiple_of(DAY) => format!("{}d", span / DAY),
        _ if span.is_multiple_of(HOUR) => format!("{}h", span / HOUR),
        _ if span.is_multiple_of(MINUTE) => format!("{}m", span / MINUTE),
        _ if span >= SECOND => format!("{}s", span as f64 / SECOND as f64),
        _ => format!("{}ms", span as f64 / MILLISECOND as f64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_write_them() {
        for (text, span) in [("500ms", 500_000), ("1.5 s", 1_500_000), ("5M", 5 * MINUTE), (" 24h", DAY)] {
            assert_eq!(parse(text).unwrap(), span, "{text}");
        }
        assert_eq!(parse("1m 30s").unwrap(), 90 * SECOND);
        assert_eq!(parse(".5s").unwrap(), 500_000);
    }

    #[test]
    fn doubtful_durations_are_refused() {
        for text in ["", "0", "5", "-1s", "1,5s", "366d", "1e9s", "99999999999999999999999h", "soon"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn what_is_shown_reads_back() {
        for span in [0, 1, 999, 1_001, 1_500_000, 61 * SECOND, 25 * HOUR, LONGEST - 1, LONGEST] {
            assert_eq!(parse(&show(span)).unwrap(), span);
        }
    }
}
