//! The one test of whether a word, or a segment of a path, is an ID.

use crate::check::protocol::words_of;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IdKind {
    /// One that the built-in service gave out, such as `T-0002`.
    Ticket,
    /// It is likely to be another one in the next run: a UUID, a hash, a time or a long serial number.
    Random,
    /// A number of up to four digits.
    SmallNumber,
    /// Any other word with a digit. It may be an ID such as `ch_7`, or a name such as `v1`.
    Possible,
}

impl IdKind {
    /// `None` for a word without a digit.
    pub fn of(word: &str) -> Option<Self> {
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        let is_short_hash = word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        if digits == 0 {
            None
        } else if word.strip_prefix("T-").is_some_and(|number| number.len() == digits) {
            Some(Self::Ticket)
        } else if digits > 4 || (word.len() >= 12 && !is_made_of_words(word)) || is_short_hash {
            Some(Self::Random)
        } else if digits == word.len() {
            Some(Self::SmallNumber)
        } else {
            Some(Self::Possible)
        }
    }
}

/// Whether it reads as a name, as `s3-import-jobs` does. Random letters break into short pieces
/// wherever a digit or a capital comes, and have too few vowels.
fn is_made_of_words(word: &str) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let numbers = word.split(|letter| !is_digit(letter)).filter(|number| !number.is_empty()).count();
    let words = words_of(word);
    let pieces = words.iter().flat_map(|word| word.split(is_digit)).filter(|piece| !piece.is_empty());
    let (short, long): (Vec<&str>, Vec<&str>) = pieces.partition(|piece| piece.len() < 4);
    let can_be_said =
        |piece: &&str| piece.split(['a', 'e', 'i', 'o', 'u', 'y']).all(|run| run.len() < piece.len().min(5));
    numbers <= 2 && short.len() <= numbers + 2 && !long.is_empty() && long.iter().all(can_be_said)
}

pub fn looks_random(word: &str) -> bool {
    IdKind::of(word) == Some(IdKind::Random)
}

/// Whether it picks one thing of many, and so is no part of an operation's name.
pub fn is_id(word: &str) -> bool {
    IdKind::of(word).is_some_and(|kind| kind != IdKind::Possible)
}

#[cfg(test)]
mod tests {
    use super::IdKind::{self, *};

    #[test]
    fn an_id_is_told_from_a_name() {
        for (word, kind) in [
            ("orders", None),
            ("deadbeef", None),
            ("v2alpha1", Some(Possible)),
            ("customer12", Some(Possible)),
            ("s3-import-jobs", Some(Possible)),
            ("oauth2-clients", Some(Possible)),
            ("CreateS3ImportJob", Some(Possible)),
            ("ec2_instance_types", Some(Possible)),
            ("sha256checksums", Some(Possible)),
            ("copy-s3-to-ec2-jobs", Some(Possible)),
            ("01ARZ3NDEKTSV4RRFFQ", Some(Random)),
            ("order-a3f9c2b1e", Some(Random)),
            ("42", Some(SmallNumber)),
            ("T-0002", Some(Ticket)),
            ("1766800000", Some(Random)),
            ("fa1bcd2e", Some(Random)),
            ("cus_NffrFeUfNV2Hib", Some(Random)),
        ] {
            assert_eq!(IdKind::of(word), kind, "{word}");
        }
    }
}
