//! Cuts one direction of a Postgres connection into pieces of messages.

use super::reply::NotUnderstood;

/// Stands for the tag that a client's first message does not have.
pub const START_UP: u8 = 0;
const CLIENT_TAGS: &[u8] = b"BCDEFHPQSXcdfp";
const DATABASE_TAGS: &[u8] = b"DCZT123AEGHIKNRSVWcdnstv";
/// Postgres refuses a longer one.
const MAX_START_UP_BYTES: usize = 10_004;

/// A part of a message's body. An empty body has one empty piece.
pub struct MessagePiece<'a> {
    pub tag: u8,
    pub bytes: &'a [u8],
    pub is_last: bool,
}

pub struct PostgresFrames {
    tags: &'static [u8],
    /// The tag, and the length that counts itself.
    header: [u8; 5],
    header_read: usize,
    body_left: usize,
}

impl PostgresFrames {
    pub fn of_client() -> Self {
        Self { tags: CLIENT_TAGS, header: [START_UP; 5], header_read: 1, body_left: 0 }
    }

    pub fn of_database() -> Self {
        Self { tags: DATABASE_TAGS, header: [0; 5], header_read: 0, body_left: 0 }
    }

    /// Takes the next piece off `rest`, until that is used up.
    pub fn next<'a>(&mut self, rest: &mut &'a [u8]) -> Result<Option<MessagePiece<'a>>, NotUnderstood> {
        if rest.is_empty() {
            return Ok(None);
        }
        while self.header_read < self.header.len() {
            let [byte, after @ ..] = *rest else { return Ok(None) };
            *rest = after;
            if self.header_read == 0 && !self.tags.contains(byte) {
                return Err(NotUnderstood);
            }
            self.header[self.header_read] = *byte;
            self.header_read += 1;
            if self.header_read == self.header.len() {
                self.body_left = self.body_length().ok_or(NotUnderstood)?;
            }
        }
        let (bytes, after) = rest.split_at(self.body_left.min(rest.len()));
        *rest = after;
        self.body_left -= bytes.len();
        if self.body_left == 0 {
            self.header_read = 0;
        }
        Ok(Some(MessagePiece { tag: self.header[0], bytes, is_last: self.body_left == 0 }))
    }

    fn body_length(&self) -> Option<usize> {
        let [tag, length @ ..] = self.header;
        let length = usize::try_from(i32::from_be_bytes(length)).ok()?.checked_sub(4)?;
        let is_possible = match tag {
            START_UP => (4..=MAX_START_UP_BYTES).contains(&length),
            b'Z' => length == 1,
            _ => true,
        };
        is_possible.then_some(length)
    }
}
