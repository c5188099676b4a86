//! Tells from the name of a remote procedure that it only reads.
//!
//! A read that is taken for a write is tested, and `--harmless` corrects that. A write that is taken
//! for a read could repeat unseen. So a name that could be either is a write.

use super::call::Harmless;
use super::words::words_of;

const READING_VERBS: [&str; 3] = ["get", "list", "describe"];
/// With one of these in it, a name that starts as a read does more: `GetOrCreateUser`.
const SECOND_ACTION: [&str; 9] = ["or", "and", "then", "create", "update", "delete", "set", "put", "insert"];
/// What a caller can be given only by a change: `GetPaid`, `GetNextInvoiceNumber`.
const GIVEN_BY_A_CHANGE: [&str; 11] =
    ["paid", "refunded", "hired", "verified", "started", "rid", "next", "new", "fresh", "lock", "lease"];
/// To list a thing is also to offer it: `ListItemsForSale`.
const OFFERS: [&str; 5] = ["sale", "rent", "auction", "marketplace", "exchange"];
const PREPOSITIONS: [&str; 9] = ["for", "by", "on", "in", "of", "at", "to", "with", "from"];
/// These stand for many things without ending in an s.
const MANY: [&str; 12] = [
    "all",
    "children",
    "people",
    "data",
    "metadata",
    "media",
    "history",
    "inventory",
    "activity",
    "usage",
    "directory",
    "folder",
];
pub const READS_BY_NAME: Harmless = Harmless::Query("its name says that it reads");

/// For an API that is known to keep the reading verbs for reads.
pub(super) fn harmless_by_verb(name: &str) -> Option<Harmless> {
    let reads = match &from_the_verb(name)[..] {
        [only] if only == "query" || only == "scan" || name == "ping" => true,
        [verb, .., last_but_one, last]
            if verb == "list" && last_but_one == "for" && OFFERS.contains(&&**last) =>
        {
            false
        }
        [verb, rest @ ..] => READING_VERBS.contains(&&**verb) && !has_any(rest, &SECOND_ACTION),
        [] => false,
    };
    if reads { Some(READS_BY_NAME) } else { None }
}

/// For any other API, where what follows the verb has to fit a read too.
pub(super) fn harmless_by_name(name: &str) -> Option<Harmless> {
    let may_write = match &from_the_verb(name)[..] {
        [verb, object, ..] if verb == "get" => GIVEN_BY_A_CHANGE.contains(&&**object),
        [verb, rest @ ..] if verb == "list" => {
            let object_length = rest.iter().take_while(|word| !PREPOSITIONS.contains(&&***word)).count();
            let (object, after) = rest.split_at(object_length);
            let is_one_thing = !object.is_empty() && !object.iter().any(|word| is_many(word));
            is_one_thing || has_any(after, &OFFERS)
        }
        _ => false,
    };
    if may_write { None } else { harmless_by_verb(name) }
}

fn from_the_verb(name: &str) -> Vec<String> {
    let mut words = words_of(name.rsplit(['.', '/', ' ']).next().unwrap_or(name));
    // These come before the verb, as in `BatchGetItem` and `eth_getBalance`.
    if words.first().is_some_and(|first| ["batch", "transact", "admin", "eth"].contains(&&**first)) {
        words.remove(0);
    }
    words
}

fn is_many(word: &str) -> bool {
    (word.ends_with('s') && !word.ends_with("ss")) || MANY.contains(&word)
}

fn has_any(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&&**word))
}
