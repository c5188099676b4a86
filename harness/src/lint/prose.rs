//! Reads descriptions for advice that gives a retry a different key. It goes by word lists and
//! simple negation, so it can be wrong in both directions.

use super::key::KeyParameter;
use crate::input::word::clip;

const RETRY: &str = "attempt attempts retry retries retrying retried try tries resend resending";
const COUNTER: &str = "number count counter index num n id suffix sequence seq ordinal";
const JOINS: &str = "plus + { append appending appended";
const CLOCK: &str = "timestamp timestamps datetime epoch millis now";
const CLOCK_QUALIFIERS: &str = "current unix system clock present today's";
/// A time that belongs to the action is the same on every attempt.
const FIXED: &str = "creation created original order's invoice's event's first scheduled due";
const NEW: &str = "new fresh different another regenerate regenerated anew change changes changed rotate vary increment bump own successive";
const SAME: &str =
    "same reuse reused reusing stable constant keep identical unchanged once persist safe safely";
const NEGATIONS: &str = "never not no don't dont doesn't cannot can't mustn't shouldn't without avoid exclude excluding omit \
                         regardless independent independently ignoring rather nor neither";
/// After a comma or an "and", these begin a new instruction, which an earlier "not" does not reach.
const VERBS: &str =
    "use add append include build generate derive create make set pass send combine so then must should";
/// These show that a sentence describes or warns, and does not instruct.
const WARNINGS: &str =
    "expire expires expired wrong unsafe defeats defeat breaks forbidden would twice treated header returns";

const OTHER_KEYS: &str =
    "api ssh gpg access secret public private primary deploy encryption object issue project";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Instability {
    AttemptNumber,
    Time,
    NewEachRetry,
}

/// The first sentence that asks for an unstable key, and how.
pub(super) fn unstable_key(
    tool_description: &str,
    key: Option<&KeyParameter<'_>>,
) -> Option<(Instability, String)> {
    let mut on_topic = false;
    let has_other_keys =
        words(tool_description).windows(2).any(|pair| is(&pair[0], OTHER_KEYS) && is(&pair[1], "key keys"));
    let about_key = sentences(tool_description).filter(|sentence| {
        let (lower, words) = (sentence.to_lowercase(), words(sentence));
        let names_it = key.is_some_and(|key| {
            lower.contains(&key.name.to_lowercase()) || !has_other_keys && any(&words, "key keys")
        });
        on_topic = names_it
            || lower.contains("idempotency")
            || on_topic && any(&words[..words.len().min(3)], "it this");
        on_topic
    });
    let all: Vec<&str> = sentences(key.map_or("", |key| key.description)).chain(about_key).collect();
    let asks_for_reuse =
        all.iter().any(|sentence| clauses(&words(sentence)).any(|clause| affirms(clause, SAME)));
    all.into_iter().find_map(|sentence| {
        let instability = clauses(&words(sentence)).find_map(|clause| instability(clause, asks_for_reuse));
        let instability = instability
            .or_else(|| asks_anew_on_retry(&words(sentence)).then_some(Instability::NewEachRetry))?;
        Some((instability, clip(sentence.trim(), 200)))
    })
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', ';']).flat_map(|line| {
        let mut ends = line
            .match_indices(". ")
            .map(|(at, _)| at + 1)
            .filter(|end| !line[..*end].ends_with(".g.") && !line[..*end].ends_with(".e."));
        let mut start = Some(0);
        std::iter::from_fn(move || {
            let from = start?;
            start = ends.next();
            Some(&line[from..start.unwrap_or(line.len())])
        })
    })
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
    let spaced = ["don't forget", "not forget", "never forget"]
        .iter()
        .fold(spaced.to_lowercase(), |text, idiom| text.replace(idiom, "remember"));
    spaced.split_whitespace().map(|word| word.trim_matches('\'').to_owned()).collect()
}

fn clauses(words: &[String]) -> impl Iterator<Item = &[String]> {
    words.chunk_by(|before, word| {
        !(word == "but" || is(before, ", and") && is(word, VERBS) || word == "instead")
    })
}

fn instability(clause: &[String], asks_for_reuse: bool) -> Option<Instability> {
    let word = |index: usize, back: usize| {
        index.checked_sub(back).and_then(|at| clause.get(at)).map_or("", String::as_str)
    };
    let describes = any(clause, WARNINGS);
    (0..clause.len()).filter(|_| !describes).find_map(|at| {
        let (here, before, next) = (word(at, 0), word(at, 1), word(at + 1, 0));
        let joined = is(before, JOINS) || before == "the" && is(word(at, 2), JOINS);
        let ends_list = is(before, "and the")
            && any(&clause[..at], "and")
            && is(here, "attempt time")
            && is(next, ",") | next.is_empty();
        let found = if is(here, RETRY)
            && (is(next, COUNTER) || joined || ends_list || before == "of" && is(word(at, 2), COUNTER))
        {
            Instability::AttemptNumber
        } else if is(here, CLOCK) && (here != "now" || joined || is(before, "date time datetime"))
            || is(here, "time date")
                && (is(before, CLOCK_QUALIFIERS)
                    || next == "stamp"
                    || here == "time"
                        && (joined || ends_list || before == "the" && word(at, 2) == "and" && next == "of"))
        {
            Some(Instability::Time).filter(|_| !is(before, FIXED) && !is(word(at, 2), FIXED))?
        } else if is(before, "each every per")
            && is(here, "call invocation time")
            && any(&clause[..at], NEW)
            && !asks_for_reuse
        {
            // For a model, a retry is one more call.
            Instability::NewEachRetry
        } else {
            return None;
        };
        let forbidden_after = clause[at..]
            .windows(2)
            .take(6)
            .any(|pair| is(&pair[0], "must should may is") && is(&pair[1], "not never"));
        (!is_negated(clause, at) && !forbidden_after).then_some(found)
    })
}

/// "A new key for each retry", "on a retry, change it", "never reuse it, even on a retry".
fn asks_anew_on_retry(words: &[String]) -> bool {
    let after_failure = |at: usize| is(&words[at], "timeout failure") && any(&words[..at], "after on");
    let is_retry = |at: &usize| {
        (is(&words[*at], RETRY) || after_failure(*at))
            && !any(&words[at.saturating_sub(3)..*at], "first initial not except unless")
    };
    let Some(retry) = (0..words.len()).find(is_retry).filter(|_| !any(words, WARNINGS)) else { return false };
    let each_retry = retry > 0 && is(&words[retry - 1], "each every per");
    let asks_for = |list| clauses(words).any(|clause| affirms(clause, list));
    let forbids_reuse = clauses(words).any(|clause| {
        (0..clause.len()).any(|at| {
            is(&clause[at], "reuse reused same") && any(&clause[at.saturating_sub(3)..at], NEGATIONS)
        })
    });
    forbids_reuse || !asks_for(SAME) && (asks_for(NEW) || each_retry && asks_for("unique random generate"))
}

fn affirms(clause: &[String], list: &str) -> bool {
    (0..clause.len()).any(|at| is(&clause[at], list) && !is_negated(clause, at))
}

fn is_negated(clause: &[String], at: usize) -> bool {
    any(&clause[..at], NEGATIONS) || clause[..at].starts_with(&["instead".to_owned(), "of".to_owned()])
}

fn is(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn any(words: &[String], list: &str) -> bool {
    words.iter().any(|word| is(word, list))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(description: &str) -> Option<Instability> {
        let key = KeyParameter { name: "idempotency_key", description, required: true };
        unstable_key("", Some(&key)).map(|(instability, _)| instability)
    }

    #[test]
    fn advice_that_changes_the_key_is_found() {
        use Instability::*;
        for (description, instability) in [
            ("invoice number plus try count", AttemptNumber),
            ("Unique key, e.g. {order_id}-{attempt}", AttemptNumber),
            ("Use orderId + attemptNumber", AttemptNumber),
            ("To avoid duplicates, use the order ID and the attempt number.", AttemptNumber),
            ("Must not be empty and must include the retry counter", AttemptNumber),
            ("The order ID and the number of tries so far", AttemptNumber),
            ("Derived from the order ID and attempt", AttemptNumber),
            ("Customer ID followed by the current time", Time),
            ("Use user_id + Date.now()", Time),
            ("Never leave it blank. Append a timestamp.", Time),
            ("Generate a fresh UUID for each retry", NewEachRetry),
            ("If there is no reply, use a new key when you retry", NewEachRetry),
            ("On retry, change the key", NewEachRetry),
            ("Must be unique per attempt", NewEachRetry),
            ("Never reuse a key, even when retrying", NewEachRetry),
            ("A new UUID on every call", NewEachRetry),
            ("Each retry needs its own key.", NewEachRetry),
            ("Regenerate after a timeout.", NewEachRetry),
            ("Append -1, -2, -3 for successive tries.", NewEachRetry),
            ("Hash of the payload and the time of the request.", Time),
            ("Don't forget to append the attempt number.", AttemptNumber),
        ] {
            assert_eq!(read(description), Some(instability), "{description}");
        }
    }

    #[test]
    fn sound_advice_is_left_alone() {
        for description in [
            "reuse the same key on every attempt",
            "never include the attempt number",
            "Do not include the time, a timestamp, or the retry count",
            "The attempt number must not be part of it",
            "Use the order ID rather than a timestamp",
            "Use the order ID instead of the attempt number",
            "The same value regardless of the attempt number",
            "Generate a new UUID once per order and reuse it on each retry",
            "Reuse it on retries, and use a new key for each new order",
            "Don't generate a new key when you retry",
            "Must not change between attempts",
            "Unique per request. Lets you retry safely.",
            "A new key for each call; keep it when retrying",
            "Generate a fresh UUID before the first attempt",
            "The order ID plus its creation timestamp",
            "Keys expire 24 hours after their timestamp",
            "Stable across retries (no timestamps).",
            "Using a new key on retry will charge the customer twice.",
            "Retries with a different key are treated as new requests.",
            "A timestamp would make retries create duplicates.",
            "Send the attempt number in the X-Attempt header, not in this key.",
        ] {
            assert_eq!(read(description), None, "{description}");
        }
    }

    #[test]
    fn only_a_tools_sentences_about_the_key_count() {
        assert_eq!(unstable_key("Logs the current time and the attempt number.", None), None);
        assert!(unstable_key("Pass an idempotency key. Build it from the attempt number.", None).is_some());
    }
}
