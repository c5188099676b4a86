//! Tells a write that undoes another, such as a refund, from a retry that only looks a little different.
//!
//! A refund may have the body of the write that failed, or go to the path of the charge. This is a guess
//! from words, so all that it does is to have the write tested as one that only a fault brings about.

use super::JobRequest;
use crate::check::protocol::words_of;

/// How the words for undoing begin.
const UNDOING: [&str; 9] =
    ["cancel", "compensat", "refund", "release", "revers", "revert", "rollback", "undo", "void"];
/// A longer value is prose, such as the text of an error, and not the kind of a transaction.
const MAX_KIND_BYTES: usize = 16;

/// Whether `request` speaks of undoing in a word that none of the `usual` writes has.
pub(super) fn undoes_something<'a>(
    request: &JobRequest,
    usual: impl Iterator<Item = &'a JobRequest> + Clone,
) -> bool {
    let is_usual = |word| usual.clone().any(|write| undoing_words(write).contains(word));
    undoing_words(request).iter().any(|word| !is_usual(word))
}

fn undoing_words(request: &JobRequest) -> Vec<&'static str> {
    let mut words = words_of(&request.operation.to_string());
    for (_, value) in request.content.members.iter().filter(|(_, value)| value.len() <= MAX_KIND_BYTES) {
        words.extend(words_of(&String::from_utf8_lossy(value)));
    }
    UNDOING.into_iter().filter(|start| words.iter().any(|word| word.starts_with(start))).collect()
}
