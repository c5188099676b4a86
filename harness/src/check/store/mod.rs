//! Stands between a user's program and its real database or queue, and counts the rows of a table.
//!
//! - The relay passes bytes on unchanged. All that it does to them is to hold a reply or to cut a connection,
//!   when its [`ExchangeWatcher`] says so.
//! - `read` turns bytes into exchanges with no I/O and in bounded memory. What it does not understand is
//!   still passed on.
//! - No name of an exchange holds a value, and no error holds a password.
//!
//! ```text
//! let database = Database::from_variable("DATABASE_URL", allow_remote)?;
//! let relay = Relay::start(&database, watcher).await?;
//! // A program that is given `relay.url` now shows the watcher `begin`, `insert into orders` and `commit`.
//! let rows = CountedTable::new("orders", &[database], timeout)?.count(marker).await?;
//! ```

mod address;
mod exchange;
mod link;
mod marks;
mod read;
mod relay;
mod table;
#[cfg(test)]
mod tests;

pub use address::Database;
pub use exchange::{ExchangeWatcher, ReplyFate, StoreExchange};
pub use marks::Marks;
pub use relay::StoreRelay;
pub use table::CountedTable;
