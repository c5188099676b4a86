//! Tells the writes of one operation apart, by the parts of them that do not vary from run to run.
//!
//! A request is cut into words, each in a slot such as "the second word of `/subject`". So
//! "Reminder 2, sent 10:41:07" is known again by its "2", whatever the time.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::id::IdKind;
use super::request::{JobRequest, digest};
use crate::check::protocol::batch::path_for_one;

/// The rest of a longer value counts as one word.
const MAX_WORDS: usize = 200;
/// So does the rest of a longer request.
const MAX_WORDS_IN_ALL: usize = 2_000;
/// What the path is called among the members.
pub const PATH: &str = "the path";

/// A digest of each slot and of its word, in the order of the first.
#[derive(Clone, Debug, Default, Hash)]
pub struct Words(Vec<(u64, u64)>);

impl Words {
    fn get(&self, slot: u64) -> Option<u64> {
        Some(self.0[self.0.binary_search_by_key(&slot, |(slot, _)| *slot).ok()?].1)
    }

    pub(super) fn at_slots(mut self, is_wanted: impl Fn(u64) -> bool) -> Self {
        self.0.retain(|(slot, _)| is_wanted(*slot));
        self.0.shrink_to_fit();
        self
    }

    /// For each slot that both have: the slot, and whether they have the same word in it.
    fn compared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (u64, bool)> {
        self.0.iter().filter_map(|(slot, word)| Some((*slot, other.get(*slot)? == *word)))
    }

    pub fn disagrees_with(&self, other: &Self) -> bool {
        self.compared_with(other).any(|(_, is_same)| !is_same)
    }
}

pub fn words(request: &JobRequest) -> Words {
    let path = (PATH, path_for_one(&request.operation.path).as_bytes());
    words_in([path].into_iter().chain(request.content.members.iter()))
}

fn words_in<'a>(members: impl Iterator<Item = (&'a str, &'a [u8])>) -> Words {
    let mut words: Vec<(u64, u64)> = Vec::new();
    for (name, value) in members {
        if words.len() >= MAX_WORDS_IN_ALL {
            let last = words.len() - 1;
            words[last].1 = digest((words[last].1, name, value));
            continue;
        }
        let name = digest(name);
        let mut previous: &[u8] = b"";
        for (index, word) in split(value).enumerate() {
            // The number in `T-0002` is ours, and shifts when an earlier write is repeated or lost.
            if !is_ticket_number(previous, word) {
                words.push((digest((name, index)), digest(word)));
            }
            previous = word;
        }
    }
    words.sort_unstable();
    Words(words)
}

/// The slots in which two runs have the same words, over all their writes of one operation, and each
/// write's words in those. The order of the writes does not matter, because a job may make them side by side.
pub(super) fn steady_words(runs: [&[Arc<JobRequest>]; 2]) -> (HashSet<u64>, [Vec<Words>; 2]) {
    let all_words = runs.map(|run| run.iter().map(|request| words(request)).collect::<Vec<_>>());
    // Digests that are summed stand for the same words in any order.
    let mut sums: HashMap<u64, [u64; 2]> = HashMap::new();
    for (which, run) in all_words.iter().enumerate() {
        for (slot, word) in run.iter().flat_map(|words| &words.0) {
            let sum = &mut sums.entry(*slot).or_default()[which];
            *sum = sum.wrapping_add(*word);
        }
    }
    let slots: HashSet<u64> =
        sums.into_iter().filter(|(_, [first, second])| first == second).map(|(slot, _)| slot).collect();
    let steady: [Vec<Words>; 2] = all_words
        .map(|run| run.into_iter().map(|words| words.at_slots(|slot| slots.contains(&slot))).collect());

    // The same words in other combinations, such as a counter that threads share, tell nothing apart.
    let [first, second] = steady.each_ref().map(|run| run.iter().map(digest).fold(0, u64::wrapping_add));
    if first == second {
        (slots, steady)
    } else {
        (HashSet::new(), runs.map(|run| vec![Words::default(); run.len()]))
    }
}

/// How many words the two have in common, less the slots where they disagree.
pub(super) fn likeness(left: &Words, right: &Words) -> i64 {
    left.compared_with(right).map(|(_, is_same)| if is_same { 1 } else { -1 }).sum()
}

/// Whether `words` has a body that disagrees with `known` somewhere, and agrees with it nowhere.
pub(super) fn has_another_body(request: &JobRequest, words: &Words, known: &Words) -> bool {
    let path = words_in([(PATH, path_for_one(&request.operation.path).as_bytes())].into_iter());
    let mut compared = words.compared_with(known).filter(|(slot, _)| path.get(*slot).is_none()).peekable();
    compared.peek().is_some() && compared.all(|(_, is_same)| !is_same)
}

/// Whether two bodies of one syntax have no key, no name and no word in common. One is then no retry of
/// the other, even right after a failure. It may be a report of that failure.
pub(super) fn are_unrelated(left: &JobRequest, right: &JobRequest) -> bool {
    fn parts(request: &JobRequest) -> HashSet<&[u8]> {
        let members = request.content.members.iter().filter(|(name, _)| !name.starts_with('?'));
        let parts = members.flat_map(|(name, value)| split(value).chain([name.as_bytes()]));
        parts.filter(|part| !part.is_empty()).collect()
    }
    let is_filled = |request: &JobRequest| request.content.filled().any(|name| name.starts_with('/'));
    left.content.syntax == right.content.syntax
        && is_filled(left)
        && is_filled(right)
        && (left.key.is_none() || left.key_text() != right.key_text())
        && parts(left).is_disjoint(&parts(right))
}

/// A digest of the IDs in a request: ours, and words that look like a part of a UUID. A time or a
/// small number is none, because two different writes may share it by chance.
pub fn ids(request: &JobRequest) -> u64 {
    let values = request.content.members.iter().map(|(_, value)| value);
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
pub(super) fn is_random(word: &[u8]) -> bool {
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
