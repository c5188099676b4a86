//! The wordings that ask for an unstable key, and those that take such a match back.
//!
//! Each pattern sees one clause, as lower-case words with single spaces between them. Of the signs,
//! only `{`, `+` and `,` are kept. `order_{id}` reads as `order { id`, and `Date.now()` as `date now ,`.
//! A wording that is not here is missed, which is better than a false alarm.

use Instability::{AttemptNumber, NewEachRequest, NewEachRetry, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Instability {
    AttemptNumber,
    Time,
    NewEachRetry,
    NewEachRequest,
}

/// Words in capitals stand for these in the patterns.
pub(super) const PARTS: [(&str, &str); 4] = [
    ("JOIN", r"(\b(use|using|append|add|include|including|plus|and|from|by|with)|\+|\{) (a |an |the )?"),
    ("RETRY", r"(retry|retries|retrying|attempts?|try|tries)"),
    ("KEY", r"(idempotency )?(key|uuid|guid|ulid|id|token|value|nonce|one)"),
    ("NEW", r"(new|fresh|different|another|own)( random| unique)?"),
];

/// A name, what the wording asks for, and the wording.
pub(super) const PATTERNS: [(&str, Instability, &str); 13] = [
    (
        "attempt-counter",
        AttemptNumber,
        r"JOIN(RETRY (number|count|counter|index|num|suffix)|number of RETRY)\b",
    ),
    ("attempt-placeholder", AttemptNumber, r"\{ (attempt|retry|try)\b|\battempt \{"),
    ("attempt-in-example", AttemptNumber, r"\b(\d+|id) (and |plus |\+ )?attempt( \d+)?$"),
    ("counting-up", AttemptNumber, r"\b(append|increment|bump) .*\b(successive|each|every) RETRY\b"),
    (
        "timestamp",
        Time,
        r"(\b(use|append|add|include|plus|and|by)|\+|\{) (a |the )?(unix |epoch )?(timestamp|date now)\b",
    ),
    ("current-time", Time, r"JOIN(current (unix )?(time|timestamp)|time of the (request|call))\b"),
    (
        "new-key-each-retry",
        NewEachRetry,
        r"\bNEW KEY (for |on |with )?(each|every|per|when you|when|on) RETRY\b",
    ),
    ("retry-with-new-key", NewEachRetry, r"\b(retry with|retry needs) (a |its )?NEW KEY\b"),
    (
        "unique-per-attempt",
        NewEachRetry,
        r"\b(unique|different) (per|for each|for every) (RETRY\b|\w+ , including retries)",
    ),
    (
        "change-on-retry",
        NewEachRetry,
        r"\bretry , (change|regenerate) the KEY\b|^regenerate (it |the KEY )?(after|on) (a |each |every )?(timeout|RETRY)\b",
    ),
    (
        "never-reuse",
        NewEachRetry,
        r"\b(never|not|don't) reuse (a |the )?KEY , (not )?even (when|on|for) RETRY\b",
    ),
    ("new-key-each-request", NewEachRequest, r"\bNEW KEY (v4 )?(for|on|with) (each|every) (request|call)\b"),
    (
        "generate-each-request",
        NewEachRequest,
        r"\bgenerate an? (random )?(v4 )?KEY (v4 )?(for|on|with) (each|every) (request|call)\b",
    ),
];

/// Before a match, these forbid it, or tell what the service does.
pub(super) const NOT_BEFORE: &str = r"\b(never|not|no|don't|without|avoid|omit|exclude|out|instead of|rather than|regardless|same|if you$|server|service|stored?|stores|logged|logs|records|expires?)\b";
/// After a match, these show that it is a warning, or is about something else.
pub(super) const NOT_AFTER: &str = r"\b(will|would|not|never|treated|causes|defeats|breaks|header|logged|of the (order|invoice|event|booking))\b";
/// Anywhere in the text, this shows that "each request" does not mean its retries.
pub(super) const ASKS_FOR_REUSE: &str =
    r"\b(reuse|reused|reusing|keep it|repeat(ed)?|resend|same KEY|except)\b";
