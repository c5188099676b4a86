//! What the relay tells its watcher, and what the watcher may answer.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::marks::Marks;

/// A request to the database, and its reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoreExchange {
    /// Such as `insert into orders`. There is none in a protocol that cannot be read.
    pub name: Option<String>,
    /// Equal for the same statement with other values, and 0 if there is no name.
    pub shape: u64,
    /// Whether it may change data.
    pub writes: bool,
    /// Whether a transaction is open on the connection after it.
    pub in_transaction: bool,
    /// Whose marks the request or its reply held, in rising order.
    pub owners: Vec<usize>,
}

pub enum ReplyFate {
    Pass,
    /// Both sides of the connection are closed.
    Cut,
    /// The reply waits until the sender is dropped.
    Hold(oneshot::Receiver<()>),
}

/// Connections are numbered from 1, in each relay apart.
pub trait ExchangeWatcher: Send + Sync {
    /// It is asked for each chunk of bytes.
    fn marks(&self) -> Arc<Marks>;
    /// The end of a reply has come from the database, and the client has not had it yet.
    fn carried_out(&self, connection: u64, exchange: StoreExchange) -> ReplyFate;
    /// It is called once for each connection, however that ends.
    fn closed(&self, connection: u64);
}
