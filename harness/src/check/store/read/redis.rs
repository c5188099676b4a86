//! Follows a Redis connection. Each command is answered by one value, in order.

use std::collections::VecDeque;
use std::mem::take;

use super::redis_command::{CommandWords, RedisCommand};
use super::redis_frames::{RedisFrames, RespPiece};
use super::reply::{EndedReply, MAX_PENDING, NotUnderstood};
use super::summary::{ExchangeSummary, StoreAction};
use crate::check::store::exchange::StoreExchange;
use crate::check::store::marks::{MarkOwners, MarkSearch, Marks};

const PUSH: u8 = b'>';

#[derive(Default)]
pub struct RedisReader {
    client: RedisFrames,
    database: RedisFrames,
    words: CommandWords,
    pending: VecDeque<(RedisCommand, MarkOwners)>,
    /// The commands since MULTI.
    queued: Option<ExchangeSummary>,
    /// Whether the client has subscribed. Only the commands before that are still followed.
    listens: bool,
    in_command: MarkSearch,
    in_reply: MarkSearch,
}

impl RedisReader {
    pub fn read_requests(&mut self, chunk: &[u8], marks: &Marks) -> Result<(), NotUnderstood> {
        let (mut rest, mut start) = (chunk, 0);
        while !self.listens
            && let Some(piece) = self.client.next(&mut rest)?
        {
            match piece {
                _ if self.client.kind() != b'*' => return Err(NotUnderstood),
                RespPiece::Line if self.client.line().starts_with(b"$") => self.words.begin_word(),
                RespPiece::Line => {}
                RespPiece::Text(text) => self.words.extend_word(text),
            }
            if self.client.is_between_values() {
                let end = chunk.len() - rest.len();
                self.in_command.feed(marks, &chunk[start..end]);
                start = end;
                match take(&mut self.words).command() {
                    None | Some(RedisCommand::SkipsReplies) => return Err(NotUnderstood),
                    Some(_) if self.pending.len() == MAX_PENDING => return Err(NotUnderstood),
                    Some(RedisCommand::Listens) => self.listens = true,
                    Some(command) => self.pending.push_back((command, self.in_command.finish())),
                }
            }
        }
        self.in_command.feed(marks, &chunk[start..]);
        Ok(())
    }

    pub fn read_replies(
        &mut self,
        chunk: &[u8],
        marks: &Marks,
        ended: &mut Vec<EndedReply>,
    ) -> Result<(), NotUnderstood> {
        let (mut rest, mut start) = (chunk, 0);
        while !(self.listens && self.pending.is_empty()) && self.database.next(&mut rest)?.is_some() {
            if self.database.is_between_values() {
                let end = chunk.len() - rest.len();
                self.in_reply.feed(marks, &chunk[start..end]);
                let owners = self.in_reply.finish();
                if self.database.kind() != PUSH {
                    ended.extend(self.answer(owners).map(|exchange| EndedReply { start, end, exchange }));
                }
                start = end;
            }
        }
        self.in_reply.feed(marks, &chunk[start..]);
        Ok(())
    }

    /// Pairs the value that has just been read with the oldest command.
    fn answer(&mut self, mut owners: MarkOwners) -> Option<StoreExchange> {
        let (command, in_command) = self.pending.pop_front()?;
        owners.extend(in_command);
        let is_error = self.database.kind() == b'-';
        let action = match (command, &mut self.queued) {
            (RedisCommand::Runs(action), Some(queued)) => {
                queued.add(&action);
                queued.owners.extend(owners);
                return None;
            }
            // Nothing has run. The client sends the script itself next, and only on its first use.
            (RedisCommand::Runs(_), None) if is_error && self.database.line().starts_with(b"-NOSCRIPT") => {
                return None;
            }
            (RedisCommand::Runs(action), None) => action,
            (RedisCommand::Exec, queued) => {
                let queued = queued.take()?;
                let all = queued.action()?;
                owners.extend(queued.owners);
                StoreAction::new(&format!("exec ({})", all.name), ("exec", all.shape), all.writes)
            }
            (RedisCommand::Multi, queued @ None) if !is_error => {
                *queued = Some(ExchangeSummary::default());
                return None;
            }
            (RedisCommand::Discard, queued) => {
                *queued = None;
                return None;
            }
            _ => return None,
        };
        let mut summary = ExchangeSummary::default();
        summary.add(&action);
        summary.owners = owners;
        summary.into_exchange(false)
    }
}
