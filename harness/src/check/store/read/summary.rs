//! Sums up the statements or commands of one exchange, however many there are.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::check::store::exchange::StoreExchange;
use crate::check::store::marks::MarkOwners;

const MAX_NAMES: usize = 6;

/// One statement or command, without its values.
#[derive(Clone, Debug)]
pub struct StoreAction {
    pub name: Arc<str>,
    pub shape: u64,
    pub writes: bool,
}

impl StoreAction {
    pub fn new(name: &str, shape: impl Hash, writes: bool) -> Self {
        Self { name: name.into(), shape: hash_of(shape), writes }
    }
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[derive(Default)]
pub struct ExchangeSummary {
    names: Vec<Arc<str>>,
    shape: u64,
    last_shape: Option<u64>,
    writes: bool,
    pub owners: MarkOwners,
}

impl ExchangeSummary {
    /// An action that repeats the one before counts once, so the size of a batch makes no difference.
    pub fn add(&mut self, action: &StoreAction) {
        self.writes |= action.writes;
        match self.last_shape.replace(action.shape) {
            Some(last) if last == action.shape => return,
            Some(_) => self.shape = hash_of((self.shape, action.shape)),
            None => self.shape = action.shape,
        }
        // The last name stays, since it is often `commit`.
        if self.names.len() == MAX_NAMES {
            self.names.truncate(MAX_NAMES - 2);
            self.names.push("…".into());
        }
        self.names.push(action.name.clone());
    }

    /// All its actions as one, if it has any.
    pub fn action(&self) -> Option<StoreAction> {
        self.last_shape?;
        Some(StoreAction { name: self.names.join(", ").into(), shape: self.shape, writes: self.writes })
    }

    pub fn append(&mut self, later: Self) {
        if let Some(action) = later.action() {
            self.add(&action);
        }
        self.owners.extend(later.owners);
    }

    pub fn into_exchange(self, in_transaction: bool) -> Option<StoreExchange> {
        let StoreAction { name, shape, writes } = self.action()?;
        let owners = Vec::from_iter(self.owners);
        Some(StoreExchange { name: Some(name.to_string()), shape, writes, in_transaction, owners })
    }
}
