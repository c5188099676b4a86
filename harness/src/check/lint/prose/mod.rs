//! Reads descriptions for advice that gives a retry a different key. The wordings are in [`patterns`].
//!
//! Only sentences about the key count, and a negation in the same clause takes a match back. So
//! "append the attempt number" is found, and "never append the attempt number" is not.

mod patterns;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex_lite::Regex;

pub use self::patterns::Instability;
use self::patterns::{ASKS_FOR_REUSE, NOT_AFTER, NOT_BEFORE, PARTS, PATTERNS};
use crate::check::tools::key::KeyParameter;
use crate::core::input::word::clip;

/// In front of "key", these show that it is no idempotency key.
const OTHER_KEYS: [&str; 12] = [
    "api",
    "ssh",
    "gpg",
    "access",
    "secret",
    "public",
    "private",
    "primary",
    "deploy",
    "encryption",
    "object",
    "project",
];
/// After a comma or an "and", these begin a new instruction, which an earlier "not" does not reach.
const VERBS: [&str; 10] =
    ["use", "add", "append", "include", "build", "generate", "derive", "keep", "must", "should"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnstableWording {
    pub instability: Instability,
    pub pattern: &'static str,
    pub quote: String,
}

struct Compiled {
    patterns: Vec<(&'static str, Instability, Regex)>,
    not_before: Regex,
    not_after: Regex,
    asks_for_reuse: Regex,
}

/// `None` only if a pattern is malformed, which the tests rule out.
static COMPILED: LazyLock<Option<Compiled>> = LazyLock::new(|| {
    let compile = |text: &str| {
        Regex::new(&PARTS.iter().fold(text.to_owned(), |text, (word, part)| text.replace(word, part))).ok()
    };
    let mut patterns = Vec::new();
    for (name, instability, text) in PATTERNS {
        patterns.push((name, instability, compile(text)?));
    }
    Some(Compiled {
        patterns,
        not_before: compile(NOT_BEFORE)?,
        not_after: compile(NOT_AFTER)?,
        asks_for_reuse: compile(ASKS_FOR_REUSE)?,
    })
});

/// The first sentence that asks for an unstable key.
pub(super) fn unstable_key(
    tool_description: &str,
    key: Option<&KeyParameter<'_>>,
) -> Option<UnstableWording> {
    let compiled = COMPILED.as_ref()?;
    let mut about_key = sentences(key.map_or("", |key| key.description));
    about_key.extend(sentences_about_key(tool_description, key));
    let asks_for_reuse =
        about_key.iter().any(|sentence| compiled.asks_for_reuse.is_match(&words(sentence).join(" ")));
    for sentence in about_key {
        for clause in clauses(&words(sentence)) {
            for (pattern, instability, wording) in &compiled.patterns {
                let Some(found) = wording.find(&clause) else { continue };
                let is_taken_back = compiled.not_before.is_match(clause[..found.start()].trim_end())
                    || compiled.not_after.is_match(&clause[found.end()..])
                    || (*instability == Instability::NewEachRequest && asks_for_reuse);
                if !is_taken_back {
                    return Some(UnstableWording {
                        instability: *instability,
                        pattern,
                        quote: clip(sentence.trim(), 200),
                    });
                }
            }
        }
    }
    None
}

/// The sentences of a tool's description that name its key, or that go on about it with "it" or "this".
fn sentences_about_key<'a>(description: &'a str, key: Option<&KeyParameter<'_>>) -> Vec<&'a str> {
    let is_key = |word: &String| word == "key" || word == "keys";
    let has_other_keys =
        words(description).windows(2).any(|pair| OTHER_KEYS.contains(&&*pair[0]) && is_key(&pair[1]));
    let mut about_key = Vec::new();
    let mut on_topic = false;
    for sentence in sentences(description) {
        let (lower, words) = (sentence.to_lowercase(), words(sentence));
        let names_it = key.is_some_and(|key| {
            lower.contains(&key.name.to_lowercase()) || (!has_other_keys && words.iter().any(is_key))
        });
        let goes_on = on_topic && words.iter().take(3).any(|word| word == "it" || word == "this");
        on_topic = names_it || goes_on || lower.contains("idempotency");
        if on_topic {
            about_key.push(sentence);
        }
    }
    about_key
}

fn sentences(text: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    for line in text.split(['\n', ';']) {
        let mut start = 0;
        for (dot, _) in line.match_indices(". ") {
            // The dots of "e.g." and "i.e." end no sentence.
            if !line[..dot].ends_with(".g") && !line[..dot].ends_with(".e") {
                sentences.push(&line[start..=dot]);
                start = dot + 1;
            }
        }
        sentences.push(&line[start..]);
    }
    sentences
}

/// Lower-case words, cut at `_` and at camel humps, and the few signs that matter.
fn words(sentence: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in sentence.chars().take(2_000) {
        match letter {
            '\'' | '’' => spaced.push('\''),
            ',' | ':' | '—' | '(' => spaced += " , ",
            '{' | '<' => spaced += " { ",
            '+' => spaced += " + ",
            '#' => spaced += " number ",
            _ if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) => {
                spaced.extend([' ', letter])
            }
            _ => spaced.push(if letter.is_alphanumeric() { letter } else { ' ' }),
        }
    }
    // These would read as negations.
    let spaced = spaced
        .to_lowercase()
        .replace("don't forget", "remember")
        .replace("no response", "silence")
        .replace("no reply", "silence");
    spaced.split_whitespace().map(|word| word.trim_matches('\'').to_owned()).collect()
}

fn clauses(words: &[String]) -> impl Iterator<Item = String> {
    let starts_clause =
        |before: &str, word: &str| word == "but" || (["and", ","].contains(&before) && VERBS.contains(&word));
    words.chunk_by(move |before, word| !starts_clause(before, word)).map(|clause| clause.join(" "))
}
