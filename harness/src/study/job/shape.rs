//! Tells the writes of one operation apart, by the parts of them that do not vary from run to run.
//!
//! A request is cut into words, each at a place such as "the second word of `/subject`". So
//! "Reminder 2, sent 10:41:07" is known again by its "2", whatever the time.

use std::collections::{BTreeMap, BTreeSet};

use super::JobRequest;
use super::request::digest;

/// The rest of a longer value counts as one word.
const MAX_WORDS: usize = 200;

/// A digest of each word, by a digest of its place.
pub(super) type Words = BTreeMap<u64, u64>;

pub(super) fn words(request: &JobRequest) -> Words {
    let mut words = Words::new();
    add_words(&mut words, "the path", request.operation.path.as_bytes());
    for (name, value) in &request.content.members {
        add_words(&mut words, name, value);
    }
    words
}

fn add_words(words: &mut Words, name: &str, value: &[u8]) {
    let name = digest(name);
    let mut previous: &[u8] = b"";
    for (place, word) in
        value.splitn(MAX_WORDS, |byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).enumerate()
    {
        // The number in `T-0002` is ours, and shifts when an earlier write is repeated or lost.
        let is_ticket_number = previous == b"T" && word.len() >= 4 && word.iter().all(u8::is_ascii_digit);
        if !is_ticket_number {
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

pub(super) fn at_places(mut words: Words, places: &BTreeSet<u64>) -> Words {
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
