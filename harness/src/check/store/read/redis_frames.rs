//! Cuts one direction of a Redis connection into values, in RESP2 or RESP3.

use memchr::memchr;

use super::reply::NotUnderstood;

/// It is enough for any length, and for the code of an error.
const MAX_LINE_BYTES: usize = 32;
const KINDS: &[u8] = b"$*+-:_#,(!=%~|>";

pub enum RespPiece<'a> {
    /// The line that an element starts with has been read.
    Line,
    /// A part of a string.
    Text(&'a [u8]),
}

#[derive(Default)]
pub struct RedisFrames {
    /// The start of the line that is being read, or of the last one.
    line: Vec<u8>,
    is_in_line: bool,
    /// What is left of a string, with its CRLF.
    text_left: u64,
    /// How many elements the value still lacks, at any depth. So nesting takes no memory.
    elements_left: u64,
    /// Whether an element of the value has been read, other than its attributes.
    has_kind: bool,
    kind: u8,
}

impl RedisFrames {
    /// The first byte of the value that is being read, or of the last one.
    pub fn kind(&self) -> u8 {
        self.kind
    }

    pub fn line(&self) -> &[u8] {
        &self.line
    }

    pub fn is_between_values(&self) -> bool {
        self.elements_left == 0 && self.text_left == 0
    }

    /// Takes the next piece off `rest`, until that is used up.
    pub fn next<'a>(&mut self, rest: &mut &'a [u8]) -> Result<Option<RespPiece<'a>>, NotUnderstood> {
        let Some(&first) = rest.first() else { return Ok(None) };
        if self.text_left > 0 {
            let (bytes, after) = rest.split_at(self.text_left.min(rest.len() as u64) as usize);
            let text = &bytes[..self.text_left.saturating_sub(2).min(bytes.len() as u64) as usize];
            *rest = after;
            self.text_left -= bytes.len() as u64;
            if self.text_left == 0 && !bytes.ends_with(b"\n") {
                return Err(NotUnderstood);
            }
            return Ok(Some(RespPiece::Text(text)));
        }
        if !self.is_in_line {
            self.begin_line(first)?;
        }
        let end = memchr(b'\n', rest);
        let (part, after) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
        *rest = after;
        self.line.extend_from_slice(&part[..part.len().min(MAX_LINE_BYTES - self.line.len())]);
        if end.is_none() {
            return Ok(None);
        }
        self.is_in_line = false;
        self.end_line().ok_or(NotUnderstood)?;
        Ok(Some(RespPiece::Line))
    }

    fn begin_line(&mut self, kind: u8) -> Result<(), NotUnderstood> {
        if !KINDS.contains(&kind) {
            return Err(NotUnderstood);
        }
        if self.elements_left == 0 {
            (self.elements_left, self.has_kind) = (1, false);
        }
        // Once the attributes in front of a value have been read, only the value itself is left.
        if !self.has_kind && self.elements_left == 1 {
            (self.kind, self.has_kind) = (kind, kind != b'|');
        }
        self.line.clear();
        self.is_in_line = true;
        Ok(())
    }

    fn end_line(&mut self) -> Option<()> {
        let (kind, rest) = self.line.split_first()?;
        let length = || str::from_utf8(rest).ok()?.strip_suffix("\r\n")?.parse::<u32>().ok().map(u64::from);
        let elements = match kind {
            b'$' | b'*' if rest == b"-1\r\n" => 0,
            b'$' | b'!' | b'=' => {
                self.text_left = length()? + 2;
                0
            }
            b'*' | b'~' | b'>' => length()?,
            b'%' => 2 * length()?,
            // Attributes come in front of an element, and do not take its place.
            b'|' => 2 * length()? + 1,
            _ => 0,
        };
        self.elements_left = (self.elements_left - 1).checked_add(elements)?;
        Some(())
    }
}
