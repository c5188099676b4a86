//! The text of an input file.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use crate::error::{Error, Place, Result};

#[derive(Clone, Debug)]
pub struct Source {
    /// What to call it in a message: usually its path.
    pub name: String,
    /// Without a byte order mark, and with `\n` for every line ending.
    pub text: String,
}

impl Source {
    pub fn read(path: &Path, max_bytes: usize) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| Error::new(format!("cannot read {name}: {cause}")))?;
        Self::from_reader(&name, file, max_bytes)
    }

    /// The text of a flag, or of the file that it names after an `@`.
    pub fn inline_or_file(flag: &str, argument: &str, max_bytes: usize) -> Result<Self> {
        match argument.strip_prefix('@') {
            Some(path) => Self::read(Path::new(path), max_bytes),
            None => Self::from_reader(flag, argument.as_bytes(), max_bytes),
        }
    }

    pub fn from_reader(name: &str, reader: impl Read, max_bytes: usize) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = reader.take(max_bytes as u64 + 1).read_to_end(&mut bytes);
        read.map_err(|cause| Error::new(format!("cannot read {name}: {cause}")))?;
        if bytes.len() > max_bytes {
            let (size, unit) =
                if max_bytes >= 1 << 20 { (max_bytes >> 20, "MiB") } else { (max_bytes >> 10, "KiB") };
            return Err(Error::new(format!("{name} is over the limit of {size} {unit}")));
        }
        Self::decode(name, &bytes)
    }

    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self> {
        let decoded = match bytes {
            [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
            [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
            _ => String::from_utf8(bytes.to_vec()).map_err(|_| String::from_utf8_lossy(bytes).into_owned()),
        };
        let is_text = decoded.is_ok();
        let (Ok(text) | Err(text)) = decoded;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let source = Self { name: name.to_owned(), text };
        if is_text {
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
            place: Some(Box::new(Place { file: self.name.clone(), text: self.text.clone(), span })),
            ..error
        }
    }
}

/// On failure, the text with replacement characters where it is broken.
fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let units: Vec<u16> = pairs.iter().map(|pair| unit(*pair)).collect();
    String::from_utf16(&units)
        .ok()
        .filter(|_| odd_byte.is_empty())
        .ok_or_else(|| String::from_utf16_lossy(&units))
}
