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
const FIXED: &str = "creation created original order's invoice's event's first scheduled due appointment booking departure message";
/// These count only when they are said of the key, and not of "a new ticket".
const NEW: &str = "new fresh different another own";
const KEY_WORDS: &str = "key keys uuid uuids guid ulid id identifier value token one string nonce idempotency random unique for on per each every between";
const RENEW: &str = "regenerate regenerated anew change changed differ rotate vary increment bump successive";
const SAME: &str = "same stable constant identical unchanged";
const REUSE: &str = "reuse reused reusing once persist repeat repeats repeated";
const NEGATIONS: &str = "never not no don't dont doesn't cannot can't mustn't shouldn't without avoid exclude excluding omit \
                         regardless free out independent independently ignoring rather nor neither";
/// After a comma or an "and", these begin a new instruction, which an earlier "not" does not reach.
const VERBS: &str =
    "use add append include build generate derive create make made set pass send combine so then must should";
/// These show that a sentence describes or warns, and does not instruct.
const WARNINGS: &str = "bad wrong unsafe defeats defeat breaks forbidden would treated returns risks causes";
/// What follows these is the reason for an instruction.
const REASONS: &str = "so because otherwise";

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
    let asks_for_reuse = all.iter().any(|sentence| affirms(&words(sentence), is_reuse));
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
    (0..clause.len()).filter(|_| !describes(clause)).find_map(|at| {
        let (here, before, next) = (word(at, 0), word(at, 1), word(at + 1, 0));
        let joined = is(before, JOINS) || before == "the" && is(word(at, 2), JOINS);
        let ends_list = is(before, "and the")
            && any(&clause[..at], "and")
            && is(here, "attempt time")
            && is(next, ",") | next.is_empty();
        let in_example = [before, next].iter().all(|word| word.parse::<u64>().is_ok());
        let found = if is(here, RETRY)
            && (is(next, COUNTER)
                || joined
                || in_example
                || ends_list
                || before == "of" && is(word(at, 2), COUNTER))
        {
            Instability::AttemptNumber
        } else if is(here, CLOCK) && (here != "now" || joined || is(before, "date time datetime"))
            || is(here, "time date")
                && (is(before, CLOCK_QUALIFIERS)
                    || next == "stamp"
                    || here == "time"
                        && (joined || ends_list || before == "the" && word(at, 2) == "and" && next == "of"))
        {
            let is_harmless =
                is(before, FIXED) || is(word(at, 2), FIXED) || any(&clause[..at], "expire expires");
            Some(Instability::Time).filter(|_| !is_harmless)?
        } else if is(before, "each every per")
            && is(here, "call invocation time")
            && (0..at).any(|earlier| is_renewal(clause, earlier))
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
            .any(|pair| is(&pair[0], "must should may is") && is(&pair[1], "not never stay"));
        let is_elsewhere =
            any(&clause[at..], "header") && any(&clause[at..], "in") && any(&clause[at..], "not");
        let is_conceded = any(&clause[..at], SAME)
            && any(&clause[..at], "for even across whatever")
            && !any(&clause[..at], JOINS);
        (!is_negated(clause, at) && !forbidden_after && !is_elsewhere && !is_conceded).then_some(found)
    })
}

/// "A new key for each retry", "on a retry, change it", "never reuse it, even on a retry".
fn asks_anew_on_retry(words: &[String]) -> bool {
    let after_failure = |at: usize| is(&words[at], "timeout failure error") && any(&words[..at], "after on");
    let is_retry = |at: &usize| {
        (is(&words[*at], RETRY) || after_failure(*at))
            && !any(&words[at.saturating_sub(3)..*at], "first initial not except unless")
    };
    let Some(retry) = (0..words.len()).find(is_retry).filter(|_| !describes(words)) else { return false };
    let each_retry = retry > 0 && is(&words[retry - 1], "each every per including");
    // "A new key for each order" is sound, whatever the sentence goes on to say of retries.
    let is_per_action = words.windows(2).any(|pair| {
        is(&pair[0], "each every per")
            && !is(&pair[1], RETRY)
            && !is(&pair[1], "call request invocation time single")
    });
    let asks_anew = affirms(words, is_renewal) && (each_retry || !is_per_action)
        || each_retry && affirms(words, |clause, at| is(&clause[at], "unique random generate"));
    let forbids_reuse = clauses(words).any(|clause| {
        (0..clause.len()).any(|at| {
            is(&clause[at], "reuse reused same") && any(&clause[at.saturating_sub(3)..at], NEGATIONS)
        })
    });
    forbids_reuse || asks_anew && !affirms(words, is_reuse)
}

fn is_renewal(clause: &[String], at: usize) -> bool {
    is(&clause[at], RENEW)
        || is(&clause[at], NEW) && clause.get(at + 1).is_none_or(|next| is(next, KEY_WORDS))
        || clause[at] == "changes" && any(&clause[at.saturating_sub(1)..at], "key it that which value")
}

fn is_reuse(clause: &[String], at: usize) -> bool {
    let keeps = clause[at] == "keep" && !any(&clause[at..], "under below short secret");
    is(&clause[at], SAME) || is(&clause[at], REUSE) || keeps
}

/// Whether the words tell what would happen, and give no instruction.
fn describes(words: &[String]) -> bool {
    let main = words.split(|word| is(word, REASONS)).next().unwrap_or_default();
    any(main, WARNINGS)
        || main.windows(2).any(|pair| {
            is(&pair[0], "will can may") && is(&pair[1], "charge create cause make duplicate result lead")
        })
}

fn affirms(sentence: &[String], matches: impl Fn(&[String], usize) -> bool) -> bool {
    clauses(sentence).any(|clause| (0..clause.len()).any(|at| matches(clause, at) && !is_negated(clause, at)))
}

fn is_negated(clause: &[String], at: usize) -> bool {
    // The "no" of "if there is no reply, …" ends with the condition.
    let condition = clause[..at].iter().position(|word| word == ",").filter(|_| is(&clause[0], "if when"));
    any(&clause[condition.unwrap_or(0)..at], NEGATIONS)
        || clause[..at].starts_with(&["instead".to_owned(), "of".to_owned()])
}

fn is(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn any(words: &[String], list: &str) -> bool {
    words.iter().any(|word| is(word, list))
}

#[cfg(test)]
mod tests;
