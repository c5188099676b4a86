//! What stays the same about a tool's result from one run to the next.

use std::hash::{DefaultHasher, Hash, Hasher};

/// It stands for any ID that the built-in service gave out.
const TICKET: &str = "T-*";
/// A shorter number may be a count that says how the call went, even if it varies.
const MIN_LENGTH_OF_AN_ID: usize = 4;
const MAX_WORDS_KEPT: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Gist {
    words: Vec<String>,
    /// A digest of its later words and of all its symbols. An error may show in nothing else, as at the end of a log.
    rest: u64,
}

impl Gist {
    pub fn of(text: &str) -> Self {
        let is_break = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
        let words = text.split(is_break).filter(|word| !word.is_empty());
        let mut masked =
            words.map(|word| if word.starts_with("T-") && has_digit(word) { TICKET } else { word });
        let words = masked.by_ref().take(MAX_WORDS_KEPT).map(str::to_owned).collect();
        let mut rest = DefaultHasher::new();
        masked.for_each(|word| word.hash(&mut rest));
        text.chars().filter(|letter| is_break(*letter)).for_each(|symbol| symbol.hash(&mut rest));
        Self { words, rest: rest.finish() }
    }

    /// Whether it differs from the results of the two clean runs only in IDs. An ID is a word in which those
    /// two differ as well. By its looks alone, it could not be told from a code such as `E5040`.
    pub fn is_as_usual(&self, first: &Self, second: &Self) -> bool {
        let fits = |(word, (in_first, in_second)): (&String, (&String, &String))| {
            let is_an_id_there = in_first != in_second && in_second.len() >= MIN_LENGTH_OF_AN_ID;
            word == in_second || (is_an_id_there && word.len() == in_second.len())
        };
        let differs_in_ids = self.rest == second.rest
            && self.has_the_words_of(first)
            && self.has_the_words_of(second)
            && self.words.iter().zip(first.words.iter().zip(&second.words)).all(fits);
        self == first || self == second || differs_in_ids
    }

    /// Its numbers may be others.
    pub fn has_the_words_of(&self, usual: &Self) -> bool {
        self.shape().eq(usual.shape())
    }

    /// Whether it names a ticket as `usual` does, and only adds to that, as in "Created T-0001 on retry 2".
    pub fn only_adds_to(&self, usual: &Self) -> bool {
        usual.shape().any(|word| word == TICKET)
            && usual.shape().all(|word| self.shape().any(|own| own == word))
    }

    /// Its words, with `*` for each that has a digit.
    fn shape(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(|word| if has_digit(word) { "*" } else { word })
    }
}

fn has_digit(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_digit())
}
