//! The text of an input, decoded from any usual encoding, and the way to point an error into it.

use std::ops::Range;

use crate::core::error::{Error, Result, SourceLocation};

#[derive(Clone, Debug)]
pub struct Source {
    /// What to call it in a message: usually its path.
    pub name: String,
    /// Without a byte order mark, and with `\n` for every line ending.
    pub text: String,
}

impl Source {
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self> {
        // Without a byte order mark, UTF-16 shows in the zero byte beside a first ASCII letter.
        let (mut text, is_valid) = match bytes {
            [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
            [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
            _ => (String::from_utf8_lossy(bytes).into_owned(), str::from_utf8(bytes).is_ok()),
        };
        // A large file is not copied unless something in it has to change.
        if text.starts_with('\u{feff}') || text.contains('\r') {
            text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        }
        let source = Self { name: name.to_owned(), text };
        if is_valid {
            return Ok(source);
        }
        let start = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        let error = Error::new("this is not UTF-8 or UTF-16 text").help("save the file as UTF-8");
        Err(source.locate(error, start..start))
    }

    /// Points `error` at a part of this text.
    pub fn locate(&self, error: Error, span: Range<usize>) -> Error {
        let boundary = |offset: usize| (0..=offset).rfind(|at| self.text.is_char_boundary(*at)).unwrap_or(0);
        let start = boundary(span.start);
        let line_end = self.text[start..].find('\n').map_or(self.text.len(), |length| start + length);
        let span = start..boundary(span.end.clamp(start, line_end));
        Error {
            location: Some(Box::new(SourceLocation {
                file: self.name.clone(),
                text: self.text.clone(),
                span,
            })),
            ..error
        }
    }
}

/// The text, with replacement characters where it is broken, and whether it is valid.
fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, bool) {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let units: Vec<u16> = pairs.iter().map(|pair| unit(*pair)).collect();
    (String::from_utf16_lossy(&units), odd_byte.is_empty() && String::from_utf16(&units).is_ok())
}
