//! Cuts SQL into tokens and statements, by Postgres's rules, as its bytes arrive.

use std::mem::take;

use memchr::memchr3;

use super::tokens::{self, SqlToken};

/// Postgres itself goes by only so much of a name.
const MAX_WORD_BYTES: usize = 63;

#[derive(Clone, Copy, Default)]
enum LexerState {
    #[default]
    Between,
    Word,
    Number,
    /// After the `e` of a number, where a sign may follow.
    Exponent,
    /// After a byte that may start a comment or a number.
    After(u8),
    LineComment,
    /// Such comments nest. `last` is the byte before, unless that ended a `/*` or a `*/`.
    BlockComment {
        depth: u32,
        last: u8,
    },
    Text {
        has_escapes: bool,
    },
    Escape,
    /// After a quote that ends the text, unless another follows.
    TextQuote {
        has_escapes: bool,
    },
    Name,
    NameQuote,
    /// After a `$`, which starts a parameter or a tag.
    Tag,
    /// In the text between two tags, with so many bytes of the second one read.
    TaggedText(usize),
    Ended,
}

#[derive(Default)]
pub struct SqlLexer {
    state: LexerState,
    /// The word, name or tag that is being read.
    word: Vec<u8>,
    tokens: Vec<SqlToken>,
}

fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80..)
}

impl SqlLexer {
    /// Takes bytes off `rest` until a statement ends, or until they are used up.
    pub fn next_statement(&mut self, rest: &mut &[u8]) -> Option<Vec<SqlToken>> {
        loop {
            let skipped = match self.state {
                LexerState::Text { has_escapes: true } => memchr3(b'\'', b'\\', 0, rest),
                LexerState::Text { has_escapes: false } => memchr3(b'\'', b'\'', 0, rest),
                LexerState::TaggedText(0) => memchr3(b'$', b'$', 0, rest),
                LexerState::Ended => None,
                _ => Some(0),
            };
            let [byte, after @ ..] = &rest[skipped?..] else { return None };
            *rest = after;
            self.state = self.step(*byte);
            let ends_statement = *byte == b';' && matches!(self.state, LexerState::Between);
            if *byte == 0 {
                self.state = LexerState::Ended;
            }
            if (ends_statement || *byte == 0) && !self.tokens.is_empty() {
                return Some(take(&mut self.tokens));
            }
        }
    }

    fn step(&mut self, byte: u8) -> LexerState {
        use LexerState::*;
        match (self.state, byte) {
            (Between, _) => self.begin(byte),
            // One letter in front of a text says how it is written.
            (Word, b'\'')
                if matches!(self.word[..], [b'e' | b'E' | b'b' | b'B' | b'x' | b'X' | b'n' | b'N']) =>
            {
                Text { has_escapes: take(&mut self.word).eq_ignore_ascii_case(b"e") }
            }
            (Word, _) if is_in_word(byte) || byte == b'$' => self.keep(byte, Word),
            (Word, _) => {
                let word = self.take_word();
                self.end_token(SqlToken::Word(word), byte)
            }
            (Number, b'e' | b'E') => Exponent,
            (Exponent, b'+' | b'-') | (After(b'.'), b'0'..=b'9') => Number,
            (Number | Exponent, _) if is_in_word(byte) || byte == b'.' => Number,
            (After(b'-'), b'-') => LineComment,
            (After(b'/'), b'*') => BlockComment { depth: 1, last: 0 },
            (After(sign), _) => self.end_token(SqlToken::Sign(sign), byte),
            (LineComment, b'\n' | b'\r') | (BlockComment { depth: 1, last: b'*' }, b'/') => Between,
            (BlockComment { depth, last: b'*' }, b'/') => BlockComment { depth: depth - 1, last: 0 },
            (BlockComment { depth, last: b'/' }, b'*') => BlockComment { depth: depth + 1, last: 0 },
            (BlockComment { depth, .. }, last) => BlockComment { depth, last },
            (Text { has_escapes }, b'\'') => TextQuote { has_escapes },
            (Text { has_escapes: true }, b'\\') => Escape,
            (Escape, _) => Text { has_escapes: true },
            (TextQuote { has_escapes }, b'\'') => Text { has_escapes },
            (Number | Exponent | TextQuote { .. }, _) => self.end_token(SqlToken::Value, byte),
            (Name, b'"') => NameQuote,
            (Name, _) | (NameQuote, b'"') => self.keep(byte, Name),
            (NameQuote, _) => {
                let name = self.take_word();
                self.end_token(SqlToken::Quoted(name), byte)
            }
            (Tag, b'0'..=b'9') if self.word.is_empty() => Number,
            (Tag, b'$') => TaggedText(0),
            (Tag, _) if is_in_word(byte) => self.keep(byte, Tag),
            (Tag, _) => {
                self.word.clear();
                self.end_token(SqlToken::Sign(b'$'), byte)
            }
            (TaggedText(read), b'$') if read == self.word.len() + 1 => {
                self.word.clear();
                tokens::push(&mut self.tokens, SqlToken::Value);
                Between
            }
            (TaggedText(_), b'$') => TaggedText(1),
            (TaggedText(read @ 1..), _) if self.word.get(read - 1) == Some(&byte) => TaggedText(read + 1),
            (TaggedText(_), _) => TaggedText(0),
            (LineComment | Text { .. } | Ended, _) => self.state,
        }
    }

    fn begin(&mut self, byte: u8) -> LexerState {
        match byte {
            0..=b' ' | b';' => LexerState::Between,
            b'0'..=b'9' => LexerState::Number,
            b'-' | b'/' | b'.' => LexerState::After(byte),
            b'\'' => LexerState::Text { has_escapes: false },
            b'"' => LexerState::Name,
            b'$' => LexerState::Tag,
            _ if is_in_word(byte) => self.keep(byte, LexerState::Word),
            _ => {
                tokens::push(&mut self.tokens, SqlToken::Sign(byte));
                LexerState::Between
            }
        }
    }

    fn end_token(&mut self, token: SqlToken, next: u8) -> LexerState {
        tokens::push(&mut self.tokens, token);
        self.begin(next)
    }

    fn keep(&mut self, byte: u8, state: LexerState) -> LexerState {
        if self.word.len() < MAX_WORD_BYTES {
            self.word.push(byte);
        }
        state
    }

    fn take_word(&mut self) -> String {
        String::from_utf8_lossy(&take(&mut self.word)).to_lowercase()
    }
}
