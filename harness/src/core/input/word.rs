//! Names as people type them, and the nearest valid ones when they are wrong.

use std::ops::RangeInclusive;

use crate::core::error::{Error, Result};

/// A value that users pick by name from a fixed list.
pub trait Word: Copy + 'static {
    /// What the list is of, for messages.
    const WHAT: &'static str;
    const ALL: &'static [Self];

    fn name(self) -> &'static str;

    fn parse(text: &str) -> Result<Self> {
        pick(Self::WHAT, text, Self::ALL.iter().map(|word| (word.name(), *word)))
    }
}

/// Declares an enum that is a [`Word`], and that prints and serialises as its name.
macro_rules! words {
    ($(#[$meta:meta])* $type:ident $what:literal { $($(#[$variant_meta:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
        pub enum $type {
            $($(#[$variant_meta])* #[serde(rename = $name)] $variant,)*
        }

        impl $crate::core::input::Word for $type {
            const WHAT: &'static str = $what;
            const ALL: &'static [Self] = &[$(Self::$variant),*];

            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad($crate::core::input::Word::name(*self))
            }
        }
    };
}
pub(crate) use words;

/// Ignores letter case, outer spaces, and `_` for `-`.
pub fn same(left: &str, right: &str) -> bool {
    fold(left) == fold(right)
}

fn fold(text: &str) -> String {
    text.trim().to_lowercase().replace('_', "-")
}

pub fn pick<'a, T>(what: &str, text: &str, choices: impl IntoIterator<Item = (&'a str, T)>) -> Result<T> {
    let mut names = Vec::new();
    for (name, choice) in choices {
        if same(name, text) {
            return Ok(choice);
        }
        names.push(name);
    }
    Err(unknown(what, text, &names))
}

pub fn unknown(what: &str, text: &str, names: &[&str]) -> Error {
    unknown_unless_alike(what, text, names, 0.5)
}

/// It suggests only names with this likeness, from 0 to 1, and lists them all if there is none.
pub(super) fn unknown_unless_alike(what: &str, text: &str, names: &[&str], least: f64) -> Error {
    let text = clip(text, 80);
    let near = nearest(&text, names, least);
    let help = if near.is_empty() {
        format!("use one of: {}", names.join(", "))
    } else {
        format!("did you mean {}?", list(near.iter().map(|name| format!("`{name}`")), "or"))
    };
    Error::new(format!("unknown {what} `{text}`")).help(help)
}

fn nearest<'a>(text: &str, names: &[&'a str], least: f64) -> Vec<&'a str> {
    let text = fold(text);
    let likeness = |name: &str| {
        let name = fold(name);
        let in_order = |words: &str| {
            let mut words: Vec<&str> = words.split(['-', ' ']).collect();
            words.sort_unstable();
            words.concat()
        };
        let spelling = strsim::normalized_damerau_levenshtein(&text, &name);
        let reordered = strsim::normalized_damerau_levenshtein(&in_order(&text), &in_order(&name));
        let is_part = text.len() >= 3 && name.len() >= 3 && (name.contains(&text) || text.contains(&name));
        spelling.max(reordered).max(if is_part { 0.7 } else { 0.0 })
    };
    let mut scored: Vec<(f64, &str)> = names.iter().map(|name| (likeness(name), *name)).collect();
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    let floor = scored.first().map_or(0.0, |(best, _)| best - 0.15).max(least);
    scored.into_iter().take_while(|(score, _)| *score >= floor).take(3).map(|(_, name)| name).collect()
}

/// Reads a whole number, which may have `_` between its digits.
pub fn whole(what: &str, text: &str, range: RangeInclusive<u64>) -> Result<u64> {
    match text.trim().replace('_', "").parse() {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => {
            let (low, high, text) = (range.start(), range.end(), clip(text, 40));
            Err(Error::new(format!("{what} must be a whole number from {low} to {high}, not `{text}`")))
        }
    }
}

pub fn number(name: &str, text: &str, range: RangeInclusive<f64>) -> Result<f64> {
    match text.trim().parse() {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => Err(Error::new(format!(
            "{name} must be a number from {} to {}, not `{text}`",
            range.start(),
            range.end()
        ))),
    }
}

/// Reads `0.02` or `2%`.
pub fn share(name: &str, text: &str) -> Result<f64> {
    let share = match text.trim().strip_suffix('%') {
        Some(percent) => number(name, &format!("{}e-2", percent.trim()), 0.0..=1.0),
        None => number(name, text, 0.0..=1.0),
    };
    share.map_err(|_| Error::new(format!("{name} must be from 0 to 1, or from 0% to 100%, not `{text}`")))
}

/// "a, b and c", with `conjunction` for "and".
pub fn list(items: impl IntoIterator<Item = impl ToString>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// At most `max_chars` of `text`, with a mark where it was cut.
pub fn clip(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// "a, b, c and 4 more".
pub fn some_of(items: &[String]) -> String {
    const SHOWN: usize = 5;
    if items.len() <= SHOWN + 1 {
        return list(items, "and");
    }
    format!("{} and {} more", items[..SHOWN].join(", "), items.len() - SHOWN)
}
