//! The one test of whether a word, or a segment of a path, is an ID.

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
        } else if digits > 4 || word.len() >= 12 || is_short_hash {
            Some(Self::Random)
        } else if digits == word.len() {
            Some(Self::SmallNumber)
        } else {
            Some(Self::Possible)
        }
    }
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
