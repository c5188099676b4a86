//! Tells the writes of one operation apart, by the parts of them that do not vary from run to run.
//!
//! A request is cut into words, each at a place such as "the second word of `/subject`". So
//! "Reminder 2, sent 10:41:07" is known again by its "2", whatever the time.

use std::collections::{BTreeMap, BTreeSet};

use super::JobRequest;
use super::request::digest;

/// The rest of a longer value counts as one word.
const MAX_WORDS: usize = 200;
/// What the path is called among the members.
pub const PATH: &str = "the path";

/// A digest of each word, by a digest of its place.
pub(super) type Words = BTreeMap<u64, u64>;

pub fn words(request: &JobRequest) -> Words {
    let mut words = Words::new();
    add_words(&mut words, PATH, request.operation.path.as_bytes());
    for (name, value) in &request.content.members {
        add_words(&mut words, name, value);
    }
    words
}

fn add_words(words: &mut Words, name: &str, value: &[u8]) {
    let name = digest(name);
    let mut previous: &[u8] = b"";
    for (place, word) in split(value).enumerate() {
        // The number in `T-0002` is ours, and shifts when an earlier write is repeated or lost.
        if !is_ticket_number(previous, word) {
            words.insert(digest((name, place)), digest(word));
        }
        previous = word;
    }
}

/// The places at which two runs have the same words, over all their writes of one operation. The
/// order of the writes does not matter, because a job may make them side by side.
pub(super) fn steady_places(first: &[Words], second: &[Words]) -> BTreeSet<u64> {
    let by_place = |run: &[Words]| {
        let mut words: BTreeMap<u64, Vec<u64>> = BTreeMap::new();
        for (place, word) in run.iter().flatten() {
            words.entry(*place).or_default().push(*word);
        }
        words.values_mut().for_each(|words| words.sort_unstable());
        words
    };
    let second = by_place(second);
    by_place(first)
        .into_iter()
        .filter(|(place, words)| second.get(place) == Some(words))
        .map(|(place, _)| place)
        .collect()
}

pub fn at_places(mut words: Words, places: &BTreeSet<u64>) -> Words {
    words.retain(|place, _| places.contains(place));
    words
}

/// How many words the two have in common, less the places where they disagree.
pub(super) fn likeness(left: &Words, right: &Words) -> i64 {
    let agreement = |(place, word)| match right.get(place) {
        Some(other) if other == word => 1,
        Some(_) => -1,
        None => 0,
    };
    left.iter().map(agreement).sum()
}

/// Whether `words` has a body that disagrees with `known` somewhere, and agrees with it nowhere.
pub(super) fn has_another_body(request: &JobRequest, words: &Words, known: &Words) -> bool {
    let mut path = Words::new();
    add_words(&mut path, PATH, request.operation.path.as_bytes());
    let mut compared =
        words.iter().filter(|(place, _)| !path.contains_key(place) && known.contains_key(place)).peekable();
    compared.peek().is_some() && compared.all(|(place, word)| known[place] != *word)
}

/// A digest of the IDs in a request: ours, and words that look like a part of a UUID. A time or a
/// small number is none, because two different writes may share it by chance.
pub fn ids(request: &JobRequest) -> u64 {
    let values = request.content.members.values().map(|value| &value[..]);
    let mut ids: Vec<&[u8]> = Vec::new();
    for value in values.chain([request.operation.path.as_bytes()]) {
        let mut previous: &[u8] = b"";
        for word in split(value) {
            let is_random = word.len() >= 8
                && word.iter().any(u8::is_ascii_digit)
                && word.iter().any(u8::is_ascii_alphabetic);
            if is_random || is_ticket_number(previous, word) {
                ids.push(word);
            }
            previous = word;
        }
    }
    digest(ids)
}

/// Whether a value holds an ID that the built-in service gave out.
pub fn has_ticket_id(value: &[u8]) -> bool {
    split(value).zip(split(value).skip(1)).any(|(previous, word)| is_ticket_number(previous, word))
}

pub fn split(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.splitn(MAX_WORDS, |byte| byte.is_ascii() && !byte.is_ascii_alphanumeric())
}

fn is_ticket_number(previous: &[u8], word: &[u8]) -> bool {
    previous == b"T" && word.len() >= 4 && word.iter().all(u8::is_ascii_digit)
}
