//! A set of secret values, and the search for them in a text.

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};

use super::names::HIDDEN;

/// A client that signs each request has a new secret in every call.
const MAX_BYTES_IN_ALL: usize = 16 << 20;
/// A shorter start of a secret gives little away, and could be the end of any word.
const SHORTEST_START: usize = 4;
/// A shorter value of small letters may be a part of ordinary words, as `secret` is of `secretary`.
const LONGEST_PLAIN_WORD: usize = 11;

/// They are kept in order, so that a search takes about as long for 10,000 of them as for 10.
#[derive(Debug, Default)]
pub(super) struct Values {
    spellings: BTreeSet<String>,
    bytes: usize,
}

impl Values {
    /// Adds `secret` as it is, as JSON may escape it, and as a URL may.
    pub fn add(&mut self, secret: &str) {
        if self.spellings.contains(secret) || self.bytes > MAX_BYTES_IN_ALL || secret.contains(HIDDEN) {
            return;
        }
        let quoted = serde_json::Value::from(secret).to_string();
        let in_json = &quoted[1..quoted.len() - 1];
        let in_form: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let in_query = in_form.replace('+', "%20");
        let in_path = in_query.replace("%2F", "/");
        for spelling in [secret, in_json, &in_json.replace('/', "\\/"), &in_form, &in_query, &in_path] {
            if self.spellings.insert(spelling.to_owned()) {
                self.bytes += spelling.len();
            }
        }
    }

    /// Replaces each of them, and the start of one that was clipped and so ends in `…`.
    pub fn hide(&self, text: &str) -> String {
        let mut shown = String::with_capacity(text.len());
        for piece in text.split_inclusive('…') {
            self.hide_in_piece(piece, &mut shown);
        }
        shown
    }

    fn hide_in_piece(&self, piece: &str, shown: &mut String) {
        // Two secrets may overlap, so the search goes on inside one that has been found.
        let mut hidden_until = 0;
        for (at, letter) in piece.char_indices() {
            let rest = &piece[at..];
            let found = self.clipped(rest).or_else(|| self.longest_at_start_of(rest));
            if let Some(secret) = found.filter(|secret| !is_part_of_a_word(&piece[..at], secret, rest)) {
                if at >= hidden_until {
                    *shown += HIDDEN;
                }
                hidden_until = hidden_until.max(at + secret.len());
            } else if at >= hidden_until {
                shown.push(letter);
            }
        }
    }

    fn clipped<'t>(&self, rest: &'t str) -> Option<&'t str> {
        let start = rest.strip_suffix('…').filter(|start| start.len() >= SHORTEST_START)?;
        let next = self.spellings.range::<str, _>((Included(start), Unbounded)).next()?;
        if next.starts_with(start) { Some(start) } else { None }
    }

    fn longest_at_start_of<'t>(&self, mut text: &'t str) -> Option<&'t str> {
        while !text.is_empty() {
            let before = self.spellings.range::<str, _>((Unbounded, Included(text))).next_back()?;
            let shared = text.chars().zip(before.chars()).take_while(|(ours, theirs)| ours == theirs);
            // Any secret that `text` starts with lies within what these two have in common.
            text = &text[..shared.map(|(letter, _)| letter.len_utf8()).sum()];
            if text.len() == before.len() {
                return Some(text);
            }
        }
        None
    }
}

/// `rest` starts with `secret`, and comes after `before`.
fn is_part_of_a_word(before: &str, secret: &str, rest: &str) -> bool {
    let is_small = |letter: char| letter.is_ascii_lowercase();
    let is_plain_word = secret.len() <= LONGEST_PLAIN_WORD && secret.chars().all(is_small);
    is_plain_word && (before.ends_with(is_small) || rest[secret.len()..].starts_with(is_small))
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_are_found_when_they_overlap_or_are_clipped_and_not_inside_words() {
        let mut values = super::Values::default();
        for secret in ["Hush-1", "Hush-1-long", "Hush-1-a", "long-2", "secret", "a \"b\"/c"] {
            values.add(secret);
        }
        for (text, shown) in [
            ("xHush-1-lo é", "xREDACTED-lo é"),
            ("Hush-1-long-2.", "REDACTED."),
            ("`Hush-1-lo…` Hus…", "`REDACTED…` Hus…"),
            ("secret secretary", "REDACTED secretary"),
            (r#"a \"b\"\/c a%20%22b%22/c"#, "REDACTED REDACTED"),
        ] {
            assert_eq!(values.hide(text), shown);
        }
    }
}
