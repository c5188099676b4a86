//! The tickets that the service has written.

use std::collections::{BTreeSet, VecDeque};

use crate::{Input, Key, Limits, Micros, Ticket, TicketId};

impl<K: Key, I: Input> Ticket<K, I> {
    fn heap_bytes(&self) -> usize {
        self.request.as_ref().map_or(0, K::heap_bytes) + self.input.heap_bytes()
    }

    fn index_entry(&self) -> Option<(u64, TicketId)> {
        Some((self.request.as_ref()?.hash_code(), self.id))
    }

    fn search_entry(&self) -> Option<(u64, TicketId)> {
        Some((self.input.search_code()?, self.id))
    }
}

/// Keeps the newest tickets, and counts all of them.
#[derive(Debug)]
pub(crate) struct TicketStore<K, I> {
    /// A slot for each of the newest IDs, with its time. A lost write leaves its slot empty.
    slots: VecDeque<(Micros, Option<Ticket<K, I>>)>,
    /// Each kept ticket by the hash of its key. Only a design that searches by key pays for it.
    by_key: Option<BTreeSet<(u64, TicketId)>>,
    /// Each kept ticket by its search code. It is made at the first search, so that nobody else pays for it.
    by_input: Option<BTreeSet<(u64, TicketId)>>,
    issued: u64,
    written: u64,
    heap_bytes: usize,
}

impl<K: Key, I: Input> TicketStore<K, I> {
    pub fn new(is_searched: bool) -> Self {
        let by_key = if is_searched { Some(BTreeSet::new()) } else { None };
        Self { slots: VecDeque::new(), by_key, by_input: None, issued: 0, written: 0, heap_bytes: 0 }
    }

    pub fn reset(&mut self) {
        self.slots.clear();
        if let Some(by_key) = &mut self.by_key {
            by_key.clear();
        }
        if let Some(by_input) = &mut self.by_input {
            by_input.clear();
        }
        self.issued = 0;
        self.written = 0;
        self.heap_bytes = 0;
    }

    /// Its entries, and the bytes that they point to.
    #[cfg(feature = "http")]
    pub fn size(&self) -> (usize, usize) {
        (self.slots.len(), self.heap_bytes)
    }

    pub fn next_id(&self) -> TicketId {
        TicketId(self.issued + 1)
    }

    /// Stores the ticket that has [`Self::next_id`]. `None` is a lost write, which uses the ID up too.
    pub fn push(&mut self, now: Micros, ticket: Option<&Ticket<K, I>>, limits: &Limits) {
        self.issued += 1;
        self.written += u64::from(ticket.is_some());
        if limits.max_tickets == 0 {
            return;
        }
        self.heap_bytes += ticket.map_or(0, Ticket::heap_bytes);
        self.slots.push_back((now, ticket.cloned()));
        if let Some(by_key) = &mut self.by_key {
            by_key.extend(ticket.and_then(Ticket::index_entry));
        }
        if let Some(by_input) = &mut self.by_input {
            by_input.extend(ticket.and_then(Ticket::search_entry));
        }
        while let Some((written_at, oldest)) = self.slots.front()
            && (self.slots.len() > limits.max_tickets
                || self.heap_bytes > limits.max_store_bytes
                || now.saturating_sub(*written_at) > limits.ticket_retention)
        {
            self.heap_bytes -= oldest.as_ref().map_or(0, Ticket::heap_bytes);
            if let Some(by_key) = &mut self.by_key
                && let Some(entry) = oldest.as_ref().and_then(Ticket::index_entry)
            {
                by_key.remove(&entry);
            }
            if let Some(by_input) = &mut self.by_input
                && let Some(entry) = oldest.as_ref().and_then(Ticket::search_entry)
            {
                by_input.remove(&entry);
            }
            self.slots.pop_front();
        }
    }

    pub fn get(&self, id: TicketId) -> Option<&Ticket<K, I>> {
        let position = id.0.checked_sub(self.oldest())?;
        self.slots.get(usize::try_from(position).ok()?)?.1.as_ref()
    }

    /// The oldest kept ticket that was written under `key`.
    pub fn with_key(&self, key: &K) -> Option<TicketId> {
        let hash = key.hash_code();
        for (_, id) in self.by_key.as_ref()?.range((hash, TicketId(0))..=(hash, TicketId(u64::MAX))) {
            if self.get(*id).is_some_and(|ticket| ticket.request.as_ref() == Some(key)) {
                return Some(*id);
            }
        }
        None
    }

    /// The oldest kept ticket whose input has this search code.
    #[cold]
    pub fn search(&mut self, code: u64) -> Option<&Ticket<K, I>> {
        let kept = self.slots.iter().filter_map(|(_, ticket)| ticket.as_ref()?.search_entry());
        let by_input = self.by_input.get_or_insert_with(|| kept.collect());
        let (_, id) = *by_input.range((code, TicketId(0))..=(code, TicketId(u64::MAX))).next()?;
        self.get(id)
    }

    /// The kept tickets from `first` on, oldest first.
    #[cfg(feature = "http")]
    pub fn since(&self, first: TicketId) -> impl Iterator<Item = &Ticket<K, I>> {
        let skipped = first.0.saturating_sub(self.oldest()) as usize;
        self.slots.iter().skip(skipped).filter_map(|(_, ticket)| ticket.as_ref())
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    fn oldest(&self) -> u64 {
        self.issued + 1 - self.slots.len() as u64
    }
}
