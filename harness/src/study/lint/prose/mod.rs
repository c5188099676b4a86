//! Reads descriptions for advice that gives a retry a different key. It goes by word lists and
//! simple negation, so it can be wrong in both directions.

mod grammar;
#[cfg(test)]
mod tests;

use self::grammar::{any, clauses, is, sentences, words};
use super::key::KeyParameter;
use crate::input::word::clip;

const RETRY: &str = "attempt attempts retry retries retrying retried try tries resend resending";
const COUNTER: &str = "number count counter index num n id suffix sequence seq ordinal";
const JOINS: &str = "plus + { append appending appended";
const CLOCK: &str = "timestamp timestamps datetime epoch millis";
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
/// These show that a sentence describes or warns, and does not instruct.
const WARNINGS: &str = "bad wrong unsafe defeats defeat breaks forbidden would treated returns risks causes";
/// What follows these is the reason for an instruction.
const REASONS: &str = "so because otherwise";

/// In front of "key", these show that it is no idempotency key.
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
    let mut about_key = sentences(key.map_or("", |key| key.description));
    about_key.extend(sentences_about_key(tool_description, key));
    let asks_for_reuse = about_key.iter().any(|sentence| affirms(&words(sentence), is_reuse));
    for sentence in about_key {
        let words = words(sentence);
        let instability = match clauses(&words).find_map(|clause| asked_for_in(clause, asks_for_reuse)) {
            Some(instability) => instability,
            None if asks_anew_on_retry(&words) => Instability::NewEachRetry,
            None => continue,
        };
        return Some((instability, clip(sentence.trim(), 200)));
    }
    None
}

/// The sentences of a tool's description that name its key, or that go on about it with "it" or "this".
fn sentences_about_key<'a>(description: &'a str, key: Option<&KeyParameter<'_>>) -> Vec<&'a str> {
    let has_other_keys =
        words(description).windows(2).any(|pair| is(&pair[0], OTHER_KEYS) && is(&pair[1], "key keys"));
    let mut about_key = Vec::new();
    let mut on_topic = false;
    for sentence in sentences(description) {
        let (lower, words) = (sentence.to_lowercase(), words(sentence));
        let names_it = match key {
            Some(key) => {
                lower.contains(&key.name.to_lowercase()) || (!has_other_keys && any(&words, "key keys"))
            }
            None => false,
        };
        let goes_on = on_topic && any(&words[..words.len().min(3)], "it this");
        on_topic = names_it || goes_on || lower.contains("idempotency");
        if on_topic {
            about_key.push(sentence);
        }
    }
    about_key
}

/// What a clause asks to have in the key that changes between attempts.
fn asked_for_in(clause: &[String], asks_for_reuse: bool) -> Option<Instability> {
    if describes(clause) {
        return None;
    }
    for at in 0..clause.len() {
        let word = WordInClause { clause, at };
        let instability = if word.is_attempt_number() {
            Instability::AttemptNumber
        } else if word.is_time() {
            if word.is_fixed_time() {
                continue;
            }
            Instability::Time
        } else if word.is_renewal_for_each_call() && !asks_for_reuse {
            // For a model, a retry is one more call.
            Instability::NewEachRetry
        } else {
            continue;
        };
        if !word.is_ruled_out() {
            return Some(instability);
        }
    }
    None
}

/// One word, with the words around it.
struct WordInClause<'a> {
    clause: &'a [String],
    at: usize,
}

impl WordInClause<'_> {
    /// The word this far after it, or before it if `offset` is negative. Outside the clause it is empty.
    fn near(&self, offset: isize) -> &str {
        match self.at.checked_add_signed(offset) {
            Some(place) if place < self.clause.len() => &self.clause[place],
            _ => "",
        }
    }

    fn earlier(&self) -> &[String] {
        &self.clause[..self.at]
    }

    /// "… plus the attempt"
    fn is_joined_on(&self) -> bool {
        is(self.near(-1), JOINS) || (self.near(-1) == "the" && is(self.near(-2), JOINS))
    }

    /// "… from the order and the attempt"
    fn ends_a_list(&self) -> bool {
        let is_last = matches!(self.near(1), "" | ",");
        is_last
            && is(self.near(0), "attempt time")
            && is(self.near(-1), "and the")
            && any(self.earlier(), "and")
    }

    /// "attempt number", "number of retries", or the "try" of "order-42-try-1".
    fn is_attempt_number(&self) -> bool {
        let is_counted = is(self.near(1), COUNTER) || (self.near(-1) == "of" && is(self.near(-2), COUNTER));
        let is_in_example = self.near(-1).parse::<u64>().is_ok() && self.near(1).parse::<u64>().is_ok();
        is(self.near(0), RETRY) && (is_counted || is_in_example || self.is_joined_on() || self.ends_a_list())
    }

    /// "timestamp", "Date.now", "the current date", or "… and the time of the call".
    fn is_time(&self) -> bool {
        let is_qualified = is(self.near(-1), CLOCK_QUALIFIERS) || self.near(1) == "stamp";
        let is_time_of = [-2, -1, 1].map(|offset| self.near(offset)) == ["and", "the", "of"];
        match self.near(0) {
            "now" => self.is_joined_on() || is(self.near(-1), "date time datetime"),
            "date" => is_qualified,
            "time" => is_qualified || is_time_of || self.is_joined_on() || self.ends_a_list(),
            word => is(word, CLOCK),
        }
    }

    /// "the creation timestamp", or a time at which the key expires.
    fn is_fixed_time(&self) -> bool {
        is(self.near(-1), FIXED) || is(self.near(-2), FIXED) || any(self.earlier(), "expire expires")
    }

    /// "a new key for each call"
    fn is_renewal_for_each_call(&self) -> bool {
        let is_each_call = is(self.near(-1), "each every per") && is(self.near(0), "call invocation time");
        is_each_call && (0..self.at).any(|earlier| is_renewal(self.clause, earlier))
    }

    /// The clause mentions the thing only to keep it out of the key.
    fn is_ruled_out(&self) -> bool {
        let (earlier, rest) = self.clause.split_at(self.at);
        // "The attempt number must not be part of it."
        let is_forbidden = rest
            .windows(2)
            .take(6)
            .any(|pair| is(&pair[0], "must should may is") && is(&pair[1], "not never stay"));
        // "Send the attempt number in a header, not in the key."
        let is_elsewhere = any(rest, "header") && any(rest, "in") && any(rest, "not");
        // "Keep it the same, whatever the attempt number."
        let is_conceded =
            any(earlier, SAME) && any(earlier, "for even across whatever") && !any(earlier, JOINS);
        is_negated(self.clause, self.at) || is_forbidden || is_elsewhere || is_conceded
    }
}

/// "A new key for each retry", "on a retry, change it", "never reuse it, even on a retry".
fn asks_anew_on_retry(words: &[String]) -> bool {
    let after_failure = |at: usize| is(&words[at], "timeout failure error") && any(&words[..at], "after on");
    let is_retry = |at: &usize| {
        (is(&words[*at], RETRY) || after_failure(*at))
            && !any(&words[at.saturating_sub(3)..*at], "first initial not except unless")
    };
    if describes(words) {
        return false;
    }
    let Some(retry) = (0..words.len()).find(is_retry) else { return false };
    let each_retry = retry > 0 && is(&words[retry - 1], "each every per including");
    // "A new key for each order" is sound, whatever the sentence goes on to say of retries.
    let is_per_action = words.windows(2).any(|pair| {
        is(&pair[0], "each every per")
            && !is(&pair[1], RETRY)
            && !is(&pair[1], "call request invocation time single")
    });
    let asks_anew = (affirms(words, is_renewal) && (each_retry || !is_per_action))
        || (each_retry && affirms(words, |clause, at| is(&clause[at], "unique random generate")));
    let forbids_reuse = clauses(words).any(|clause| {
        (0..clause.len()).any(|at| {
            is(&clause[at], "reuse reused same") && any(&clause[at.saturating_sub(3)..at], NEGATIONS)
        })
    });
    forbids_reuse || (asks_anew && !affirms(words, is_reuse))
}

fn is_renewal(clause: &[String], at: usize) -> bool {
    let is_new_key = is(&clause[at], NEW) && clause.get(at + 1).is_none_or(|next| is(next, KEY_WORDS));
    let key_changes =
        clause[at] == "changes" && any(&clause[at.saturating_sub(1)..at], "key it that which value");
    is(&clause[at], RENEW) || is_new_key || key_changes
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

/// Whether `matches` holds for some word that is not negated.
fn affirms(sentence: &[String], matches: impl Fn(&[String], usize) -> bool) -> bool {
    clauses(sentence).any(|clause| (0..clause.len()).any(|at| matches(clause, at) && !is_negated(clause, at)))
}

fn is_negated(clause: &[String], at: usize) -> bool {
    // The "no" of "if there is no reply, …" ends with the condition.
    let start = match clause[..at].iter().position(|word| word == ",") {
        Some(comma) if is(&clause[0], "if when") => comma,
        _ => 0,
    };
    any(&clause[start..at], NEGATIONS) || clause[..at].starts_with(&["instead".to_owned(), "of".to_owned()])
}
