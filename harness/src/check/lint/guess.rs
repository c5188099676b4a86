//! Guesses from its name whether a tool that declares nothing writes.

use crate::check::protocol::words_of;

const READS: &str = "get list search find read fetch query describe lookup retrieve show view check count download browse inspect";
const WRITES: &str = "create add insert send submit publish pay buy purchase delete remove update edit modify write upload \
                      cancel approve reject invite assign merge append deploy execute provision reply move rename make place save";
/// These are nouns as often as verbs, so they count only where the name has no other verb.
const PERHAPS_WRITES: &str = "issue post order book charge refund transfer schedule set put push run start stop open close grant revoke trigger capture";

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// The first verb of the name decides. Without one, the first word of the description does.
pub(super) fn looks_like_write(name: &str, description: &str) -> bool {
    let words = words_of(name);
    if let Some(verb) = words.iter().find(|word| is_in(READS, word) || is_in(WRITES, word)) {
        let does_more =
            words.windows(2).any(|pair| ["or", "and"].contains(&&*pair[0]) && is_in(WRITES, &pair[1]));
        return is_in(WRITES, verb) || does_more;
    }
    let opening = description.split_whitespace().next().unwrap_or_default().to_lowercase();
    let opens_with =
        |list: &str| is_in(list, &opening) || opening.strip_suffix('s').is_some_and(|stem| is_in(list, stem));
    if opens_with(READS) || opens_with("return") {
        return false;
    }
    opens_with(WRITES)
        || opens_with(PERHAPS_WRITES)
        || words.first().is_some_and(|first| is_in(PERHAPS_WRITES, first))
}
