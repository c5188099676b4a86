//! Keys that people write because other tools have them. Spelling cannot lead from these to ours, and
//! often leads to a key that means something else.

use super::word;

/// Our key, and other words for it. A row counts only in a table that has that key.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("attempts", &["tries", "max-tries", "max-attempts", "retry-attempts", "stop-after-attempt"]),
    ("attempts", RETRIES),
    ("retries", &["attempts", "max-attempts", "tries", "max-tries"]),
    ("retries", RETRIES),
    ("backoff", &["delay", "wait", "sleep", "retry-delay", "base-delay", "initial-delay", "interval"]),
    ("max_backoff", &["max-delay", "max-wait", "max-interval", "backoff-max", "cap"]),
    ("timeout", &["deadline", "time-limit"]),
    ("key", &["idempotency-key", "idempotency", "idempotent", "key-scope", "scope"]),
    ("save_key", &["persist", "persist-key", "store-key", "ledger", "durable"]),
    ("retention", &["ttl", "key-ttl", "expiry"]),
    ("retry_on", &["statuses", "status-codes", "retry-statuses", "status-forcelist", "retry-if"]),
    ("read_back", &["verify", "verifies"]),
    ("checks", &["polls", "poll", "max-checks"]),
    ("check_delay", &["poll-interval", "check-interval"]),
    ("story", &["description"]),
    ("do", &["fault", "kind", "type", "action"]),
    ("call", &["attempt", "number", "nth"]),
    ("delay", &["duration", "wait", "latency"]),
    ("status", &["code"]),
    ("tickets", &["writes"]),
    ("calls", &["attempts", "requests", "retries"]),
    ("copies", &["clients"]),
    ("lease", &["lock-timeout", "lock-ttl"]),
    ("command", &["cmd", "run"]),
];
const RETRIES: &[&str] = &["retries", "retry", "max-retries", "num-retries", "retry-count", "retry-limit"];

/// What to write in place of `key`, in a table that has the keys in `known`.
pub(super) fn help(key: &str, known: &[&str]) -> Option<String> {
    let is_among = |words: &[&str], wanted: &str| words.iter().any(|other| word::same(other, wanted));
    let (ours, _) = SYNONYMS.iter().find(|(ours, others)| is_among(known, ours) && is_among(others, key))?;
    let difference = match (*ours, is_among(RETRIES, key)) {
        ("attempts", true) => " It counts the first try too, so 3 retries are `attempts = 4`",
        ("retries", false) => " It leaves out the first try, so 3 attempts are `retries = 2`",
        _ => "",
    };
    Some(format!("did you mean `{ours}`?{difference}"))
}
