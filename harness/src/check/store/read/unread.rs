//! Tells exchanges apart in an unknown protocol, by whose turn it is to speak.

use super::reply::EndedReply;
use crate::check::store::exchange::StoreExchange;
use crate::check::store::marks::{MarkSearch, Marks};

#[derive(Default)]
pub struct UnreadReader {
    client_has_spoken: bool,
    requests: MarkSearch,
    replies: MarkSearch,
}

impl UnreadReader {
    pub fn awaiting_a_reply() -> Self {
        Self { client_has_spoken: true, ..Self::default() }
    }

    pub fn read_requests(&mut self, chunk: &[u8], marks: &Marks) {
        self.client_has_spoken = true;
        self.requests.feed(marks, chunk);
    }

    /// Reads the chunk from `start` on. A broker delivers a job unasked, so a mark makes an exchange too.
    pub fn read_reply(&mut self, chunk: &[u8], start: usize, marks: &Marks) -> Option<EndedReply> {
        self.replies.feed(marks, &chunk[start..]);
        let mut owners = self.replies.take_found();
        if !std::mem::take(&mut self.client_has_spoken) && owners.is_empty() {
            return None;
        }
        owners.extend(self.requests.take_found());
        let owners = Vec::from_iter(owners);
        let exchange = StoreExchange { name: None, shape: 0, writes: true, in_transaction: false, owners };
        Some(EndedReply { start, end: chunk.len(), exchange })
    }
}
