//! What stays the same about a tool's result from one run to the next.

/// These stand for an ID that the built-in service gave out, and for any other word with a digit.
const TICKET: &str = "T-*";
const NUMBER: &str = "*";
/// A longer number is an ID or a time, and no count or status.
const MAX_DIGITS_KEPT: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Gist {
    words: Vec<String>,
    /// They may be counts that say how the call went, or only how long it took.
    small_numbers: Vec<String>,
}

impl Gist {
    pub fn of(text: &str) -> Self {
        let (mut words, mut small_numbers) = (Vec::new(), Vec::new());
        let is_break = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
        for word in text.split(is_break).filter(|word| !word.is_empty()) {
            let digits = word.bytes().filter(u8::is_ascii_digit).count();
            if digits == word.len() && digits <= MAX_DIGITS_KEPT {
                small_numbers.push(word.to_owned());
            }
            words.push(match digits {
                0 => word.to_owned(),
                _ if word.starts_with("T-") => TICKET.to_owned(),
                _ => NUMBER.to_owned(),
            });
        }
        Self { words, small_numbers }
    }

    pub fn has_the_words_of(&self, usual: &Self) -> bool {
        self.words == usual.words
    }

    /// Whether it names a ticket as `usual` does, and only adds to that, as in "Created T-0001 on retry 2".
    pub fn only_adds_to(&self, usual: &Self) -> bool {
        usual.words.iter().any(|word| word == TICKET)
            && usual.words.iter().all(|word| self.words.contains(word))
    }
}
