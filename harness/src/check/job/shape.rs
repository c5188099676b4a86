//! Tells the writes of one operation apart, by the parts of them that do not vary from run to run.
//!
//! A request is cut into words, each in a slot such as "the second word of `/subject`". So
//! "Reminder 2, sent 10:41:07" is known again by its "2", whatever the time.

use std::collections::{BTreeMap, BTreeSet};

use super::id::IdKind;
use super::request::{JobRequest, digest};

/// The rest of a longer value counts as one word.
const MAX_WORDS: usize = 200;
/// What the path is called among the members.
pub const PATH: &str = "the path";

/// A digest of each word, by a digest of its slot.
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
    for (index, word) in split(value).enumerate() {
        // The number in `T-0002` is ours, and shifts when an earlier write is repeated or lost.
        if !is_ticket_number(previous, word) {
            words.insert(digest((name, index)), digest(word));
        }
        previous = word;
    }
}

/// The slots in which two runs have the same words, over all their writes of one operation. The
/// order of the writes does not matter, because a job may make them side by side.
pub(super) fn steady_slots(first: &[Words], second: &[Words]) -> BTreeSet<u64> {
    let by_slot = |run: &[Words]| {
        let mut words: BTreeMap<u64, Vec<u64>> = BTreeMap::new();
        for (slot, word) in run.iter().flatten() {
            words.entry(*slot).or_default().push(*word);
        }
        words.values_mut().for_each(|words| words.sort_unstable());
        words
    };
    let second = by_slot(second);
    by_slot(first)
        .into_iter()
        .filter(|(slot, words)| second.get(slot) == Some(words))
        .map(|(slot, _)| slot)
        .collect()
}

pub fn at_slots(mut words: Words, slots: &BTreeSet<u64>) -> Words {
    words.retain(|slot, _| slots.contains(slot));
    words
}

/// How many words the two have in common, less the slots where they disagree.
pub(super) fn likeness(left: &Words, right: &Words) -> i64 {
    let agreement = |(slot, word)| match right.get(slot) {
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
        words.iter().filter(|(slot, _)| !path.contains_key(slot) && known.contains_key(slot)).peekable();
    compared.peek().is_some() && compared.all(|(slot, word)| known[slot] != *word)
}

/// A digest of the IDs in a request: ours, and words that look like a part of a UUID. A time or a
/// small number is none, because two different writes may share it by chance.
pub fn ids(request: &JobRequest) -> u64 {
    let values = request.content.members.values().map(|value| &value[..]);
    let mut ids: Vec<&[u8]> = Vec::new();
    for value in values.chain([request.operation.path.as_bytes()]) {
        let mut previous: &[u8] = b"";
        for word in split(value) {
            if is_random(word) || is_ticket_number(previous, word) {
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

/// A short word may be a name such as `v2`, and one of digits alone a time.
fn is_random(word: &[u8]) -> bool {
    word.len() >= 8
        && word.iter().any(u8::is_ascii_alphabetic)
        && IdKind::of(&String::from_utf8_lossy(word)).is_some()
}

/// A value is split at the hyphen of `T-0002` too. Our numbers have at least four digits.
fn is_ticket_number(previous: &[u8], word: &[u8]) -> bool {
    previous == b"T"
        && word.len() >= 4
        && IdKind::of(&format!("T-{}", word.escape_ascii())) == Some(IdKind::Ticket)
}
