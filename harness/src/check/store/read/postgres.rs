//! Follows a Postgres connection. Each Query, Sync or FunctionCall is answered by one ReadyForQuery.

use std::collections::VecDeque;
use std::mem::take;

use memchr::memchr;

use super::postgres_frames::{PostgresFrames, START_UP};
use super::prepared::{PreparedStatement, PreparedStatements};
use super::reply::{EndedReply, MAX_PENDING, NotUnderstood};
use super::sql::{SqlReader, SqlStatement};
use super::summary::{ExchangeSummary, StoreAction};
use crate::check::store::marks::{MarkOwners, MarkSearch, Marks};

/// Postgres itself goes by only so much of a name.
const MAX_NAME_BYTES: usize = 63;

/// What the client sends for one ReadyForQuery.
#[derive(Default)]
struct PostgresRequest {
    summary: ExchangeSummary,
    ends_with_sync: bool,
    /// Whether it has the CopyDone or CopyFail that ends a COPY.
    ends_a_copy: bool,
}

/// The names with which a message starts, each of which ends in a zero.
#[derive(Default)]
struct LeadingNames {
    names: [Vec<u8>; 2],
    ended: usize,
}

impl LeadingNames {
    /// Returns what follows the first `count` of them.
    fn read<'a>(&mut self, count: usize, mut bytes: &'a [u8]) -> &'a [u8] {
        while self.ended < count && !bytes.is_empty() {
            let end = memchr(0, bytes);
            let name = &mut self.names[self.ended];
            name.extend(bytes[..end.unwrap_or(bytes.len())].iter().take(MAX_NAME_BYTES - name.len()));
            let Some(end) = end else { return &[] };
            self.ended += 1;
            bytes = &bytes[end + 1..];
        }
        bytes
    }
}

pub struct PostgresReader {
    client: PostgresFrames,
    database: PostgresFrames,
    names: LeadingNames,
    sql: SqlReader,
    /// The first statement in the Parse that is being read.
    parsed: Option<SqlStatement>,
    statements: PreparedStatements,
    portals: PreparedStatements,
    /// The request that the client has not ended yet.
    open: PostgresRequest,
    pending: VecDeque<PostgresRequest>,
    in_message: MarkSearch,
    in_reply: MarkSearch,
}

impl Default for PostgresReader {
    fn default() -> Self {
        Self {
            client: PostgresFrames::of_client(),
            database: PostgresFrames::of_database(),
            names: LeadingNames::default(),
            sql: SqlReader::default(),
            parsed: None,
            statements: PreparedStatements::default(),
            portals: PreparedStatements::default(),
            open: PostgresRequest::default(),
            pending: VecDeque::new(),
            in_message: MarkSearch::default(),
            in_reply: MarkSearch::default(),
        }
    }
}

impl PostgresReader {
    pub fn read_requests(&mut self, mut rest: &[u8], marks: &Marks) -> Result<(), NotUnderstood> {
        while let Some(piece) = self.client.next(&mut rest)? {
            self.in_message.feed(marks, piece.bytes);
            match piece.tag {
                b'Q' => {
                    for statement in self.sql.read(piece.bytes) {
                        self.run(statement);
                    }
                }
                b'P' => {
                    let statements = self.sql.read(self.names.read(1, piece.bytes));
                    self.parsed = self.parsed.take().or(statements.into_iter().next());
                }
                b'B' => _ = self.names.read(2, piece.bytes),
                b'E' | b'C' => _ = self.names.read(1, piece.bytes),
                _ => {}
            }
            if piece.is_last {
                self.end_message(piece.tag)?;
            }
        }
        Ok(())
    }

    fn end_message(&mut self, tag: u8) -> Result<(), NotUnderstood> {
        // The rows of a COPY are cut into messages anywhere, even inside a mark.
        let mut owners = if tag == b'd' { self.in_message.take_found() } else { self.in_message.finish() };
        let [name, second_name] = take(&mut self.names).names;
        match tag {
            START_UP => return self.end_request(false),
            b'S' => return self.end_request(true),
            b'Q' | b'F' => {
                if tag == b'F' {
                    self.open.summary.add(&StoreAction::new("function call", tag, true));
                }
                self.sql = SqlReader::default();
                self.open.summary.owners.extend(owners);
                return self.end_request(false);
            }
            b'P' => {
                self.sql = SqlReader::default();
                let statement = self.parsed.take().unwrap_or(SqlStatement::Nothing);
                self.statements.insert(&name, PreparedStatement { statement, owners });
            }
            b'B' => {
                let mut portal = self.statements.get(&second_name);
                portal.owners.append(&mut owners);
                self.portals.insert(&name, portal);
            }
            b'E' => {
                let portal = self.portals.get(&name);
                self.open.summary.owners.extend(portal.owners);
                self.run(portal.statement);
            }
            b'C' => match name.split_first() {
                Some((b'S', name)) => self.statements.remove(name),
                Some((b'P', name)) => self.portals.remove(name),
                _ => return Err(NotUnderstood),
            },
            b'd' => match self.pending.back_mut() {
                Some(query) if !query.ends_with_sync => query.summary.owners.extend(owners),
                _ => self.open.summary.owners.extend(owners),
            },
            b'c' | b'f' => self.open.ends_a_copy = true,
            _ => {}
        }
        // The end of an earlier COPY says nothing about a statement that comes after it.
        if tag == b'E' {
            self.open.ends_a_copy = false;
        }
        Ok(())
    }

    fn run(&mut self, statement: SqlStatement) {
        match statement {
            SqlStatement::Runs(action) => self.open.summary.add(&action),
            SqlStatement::Prepares(name, action) => {
                let statement = SqlStatement::Runs(action);
                self.statements
                    .insert(name.as_bytes(), PreparedStatement { statement, owners: MarkOwners::new() });
            }
            SqlStatement::Executes(name) => {
                if let SqlStatement::Runs(action) = self.statements.get(name.as_bytes()).statement {
                    self.open.summary.add(&action);
                }
            }
            SqlStatement::Nothing => {}
        }
    }

    fn end_request(&mut self, ends_with_sync: bool) -> Result<(), NotUnderstood> {
        if self.pending.len() == MAX_PENDING {
            return Err(NotUnderstood);
        }
        self.pending.push_back(PostgresRequest { ends_with_sync, ..take(&mut self.open) });
        Ok(())
    }

    pub fn read_replies(
        &mut self,
        chunk: &[u8],
        marks: &Marks,
        ended: &mut Vec<EndedReply>,
    ) -> Result<(), NotUnderstood> {
        let mut rest = chunk;
        // Rows are searched many at a time, which is much faster than one by one.
        let (mut start, mut searched) = (0, 0);
        while let Some(piece) = self.database.next(&mut rest)? {
            let end = chunk.len() - rest.len();
            match piece.tag {
                // A notification has nothing to do with the exchange in which it happens to arrive.
                b'A' => {
                    self.in_reply.feed(marks, &chunk[searched..end - piece.bytes.len()]);
                    searched = end;
                }
                b'G' if piece.is_last => self.begin_copy(),
                b'Z' if piece.is_last => {
                    let in_transaction = match piece.bytes {
                        b"I" => false,
                        b"T" | b"E" => true,
                        _ => return Err(NotUnderstood),
                    };
                    self.in_reply.feed(marks, &chunk[searched..end]);
                    let mut summary =
                        self.pending.pop_front().unwrap_or_else(|| take(&mut self.open)).summary;
                    summary.owners.extend(self.in_reply.finish());
                    let exchange = summary.into_exchange(in_transaction);
                    ended.extend(exchange.map(|exchange| EndedReply { start, end, exchange }));
                    (start, searched) = (end, end);
                }
                _ => {}
            }
        }
        self.in_reply.feed(marks, &chunk[searched..]);
        Ok(())
    }

    /// Postgres ignores a Sync while it takes the rows of a COPY, so the request goes on to the next one.
    fn begin_copy(&mut self) {
        while self.pending.front().is_some_and(|copy| copy.ends_with_sync && !copy.ends_a_copy) {
            let mut summary = self.pending.pop_front().unwrap_or_default().summary;
            let next = self.pending.front_mut().unwrap_or(&mut self.open);
            summary.append(take(&mut next.summary));
            next.summary = summary;
        }
    }
}
