//! A bound in `[expect]`, such as `"<=3"`, `">=1, <=3"` or `"<=10s"`.

use std::ops::RangeInclusive;

use crate::core::error::{Error, Result};
use crate::core::input::{duration, word};

pub(super) const MAX_FIGURE: u64 = u32::MAX as u64;

/// The numbers that meet every comparison in `text`.
pub(super) fn of_count(text: &str) -> Result<RangeInclusive<u64>> {
    let no_bound =
        || no_bound(text).help("write a number without quotes, or a bound such as \"<=3\" or \">=1, <=3\"");
    parse(text, no_bound, |number| word::whole("a bound", number, 0..=MAX_FIGURE).map_err(|_| no_bound()))
}

/// The same for a duration, in microseconds.
pub(super) fn of_time(text: &str) -> Result<RangeInclusive<u64>> {
    parse(text, || no_bound(text).help("write it as in \"<=10s\" or \">=1s, <2m\""), duration::parse)
}

fn parse(
    text: &str,
    no_bound: impl Fn() -> Error,
    read: impl Fn(&str) -> Result<u64>,
) -> Result<RangeInclusive<u64>> {
    let (mut least, mut too_many) = (0, u64::MAX);
    for comparison in text.split(',') {
        let comparison = comparison.trim();
        let (sign, number) =
            comparison.split_at(comparison.find(|letter| !"<>=≤≥".contains(letter)).unwrap_or(0));
        if sign.is_empty() {
            return Err(no_bound());
        }
        let number = read(number)?;
        let (from, below) = match sign {
            "<" => (0, number),
            "<=" | "≤" => (0, number + 1),
            "=" | "==" => (number, number + 1),
            ">=" | "≥" => (number, u64::MAX),
            ">" => (number + 1, u64::MAX),
            _ => return Err(no_bound()),
        };
        least = least.max(from);
        too_many = too_many.min(below);
    }
    if least >= too_many {
        return Err(Error::new(format!("nothing can be {}", word::clip(text, 40))));
    }
    Ok(least..=too_many - 1)
}

fn no_bound(text: &str) -> Error {
    Error::new(format!("`{}` is not a bound", word::clip(text, 40)))
}
