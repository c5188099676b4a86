//! Reads the bytes of one connection as exchanges.
//!
//! - It does no I/O, and takes chunks of any size. A message is never kept whole.
//! - Once a protocol's reader meets what it does not understand, the connection goes on as an unread one.
//!
//! For example, Postgres's Parse, Bind, Execute and Sync of `INSERT INTO "orders" VALUES ($1)` become the one
//! exchange `insert into orders`, when ReadyForQuery comes back.

mod postgres;
mod postgres_frames;
mod prepared;
mod redis;
mod redis_command;
mod redis_frames;
mod reply;
mod sql;
mod summary;
#[cfg(test)]
mod tests;
mod unread;

use self::postgres::PostgresReader;
use self::redis::RedisReader;
use self::reply::EndedReply;
use self::unread::UnreadReader;
use super::address::StoreProtocol;
use super::marks::Marks;

pub(super) enum ExchangeReader {
    Postgres(Box<PostgresReader>),
    Redis(Box<RedisReader>),
    Unread(UnreadReader),
}

impl ExchangeReader {
    pub fn new(protocol: StoreProtocol) -> Self {
        match protocol {
            StoreProtocol::Postgres => Self::Postgres(Box::default()),
            StoreProtocol::Redis => Self::Redis(Box::default()),
            StoreProtocol::Unread => Self::Unread(UnreadReader::default()),
        }
    }

    /// Takes the next bytes from the client.
    pub fn read_requests(&mut self, chunk: &[u8], marks: &Marks) {
        let read = match self {
            Self::Postgres(reader) => reader.read_requests(chunk, marks),
            Self::Redis(reader) => reader.read_requests(chunk, marks),
            Self::Unread(reader) => return reader.read_requests(chunk, marks),
        };
        if read.is_err() {
            *self = Self::Unread(UnreadReader::default());
            self.read_requests(chunk, marks);
        }
    }

    /// Takes the next bytes from the database, and gives the replies that end in them.
    pub fn read_replies(&mut self, chunk: &[u8], marks: &Marks) -> Vec<EndedReply> {
        let mut ended = Vec::new();
        let read = match self {
            Self::Postgres(reader) => reader.read_replies(chunk, marks, &mut ended),
            Self::Redis(reader) => reader.read_replies(chunk, marks, &mut ended),
            Self::Unread(reader) => return Vec::from_iter(reader.read_reply(chunk, 0, marks)),
        };
        if read.is_err() {
            let mut reader = UnreadReader::awaiting_a_reply();
            ended.extend(reader.read_reply(chunk, ended.last().map_or(0, |reply| reply.end), marks));
            *self = Self::Unread(reader);
        }
        ended
    }
}
