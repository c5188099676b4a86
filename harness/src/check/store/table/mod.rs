//! Counts the rows of a Postgres table that hold a marker.
//!
//! - It goes to the real database on a connection of its own, so no watcher sees or disturbs it.
//! - The table is looked up for each count, because a server may make it only when it starts.
//! - A count that could not be taken is an error, and never 0.
//!
//! For example, `--table Order` counts in Prisma's `"public"."Order"`.

mod queries;
mod session;

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use retrylab_mock_service::Micros;
use tokio::sync::Mutex;

use self::queries::TableName;
use self::session::PostgresSession;
use super::address::Database;
use crate::check::secrets::Secrets;
use crate::core::error::{Error, Result};
use crate::core::input::word::{list, some_of};
use crate::core::input::{duration, printable};

/// Its clones share their connections.
#[derive(Clone)]
pub struct CountedTable {
    pub name: String,
    parsed: TableName,
    /// The longest wait for one count in one database.
    timeout: Micros,
    places: Arc<[TablePlace]>,
    /// The place in which it was found.
    home: Arc<OnceLock<usize>>,
}

/// A database in which the table may be.
struct TablePlace {
    database: Database,
    kept: Mutex<Option<PostgresSession>>,
}

enum TableLookup {
    Counted(u64),
    /// With the tables that do exist.
    Missing(Vec<String>),
}

impl CountedTable {
    pub fn new(name: &str, databases: &[Database], timeout: Micros) -> Result<Self> {
        let parsed = TableName::parse(name).ok_or_else(|| {
            Error::new(format!("--table `{}` is not the name of a table", printable(name)))
                .help("write it as in orders or shop.orders")
        })?;
        let postgres = databases.iter().filter(|database| database.is_postgres());
        let places: Arc<[TablePlace]> = postgres
            .map(|database| TablePlace { database: database.clone(), kept: Mutex::new(None) })
            .collect();
        if places.is_empty() {
            return Err(Error::new(format!(
                "--table {name} counts rows in Postgres, and no --database is Postgres"
            ))
            .help(
                "add --database with the variable that holds its postgres:// URL, or count with --count-cmd",
            ));
        }
        Ok(Self { name: name.to_owned(), parsed, timeout, places, home: Arc::default() })
    }

    /// The variable of the database in which it was found, once it has been counted.
    pub fn variable(&self) -> Option<String> {
        self.home.get().map(|home| self.places[*home].database.variable.clone())
    }

    /// The rows in which any column holds `marker`. The empty marker counts them all.
    pub async fn count(&self, marker: &str) -> Result<u64> {
        let (mut searched, mut others, mut failure) = (Vec::new(), Vec::new(), None);
        for index in self.home.get().map_or(0..self.places.len(), |home| *home..home + 1) {
            let place = &self.places[index];
            match self.look_in(place, marker).await {
                Ok(TableLookup::Counted(count)) => {
                    self.home.get_or_init(|| index);
                    return Ok(count);
                }
                Ok(TableLookup::Missing(tables)) => {
                    searched.push(&place.database.variable);
                    others.extend(tables.iter().map(|table| printable(table)));
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        let error = failure.unwrap_or_else(|| {
            let help = if others.is_empty() {
                "there are no tables at all, so run your migrations first".to_owned()
            } else {
                format!("the tables are {}", some_of(&others))
            };
            Error::new(format!("there is no table {} in {}", self.name, list(searched, "or"))).help(help)
        });
        Err(Secrets::shared().hide_in_error(error).inconclusive())
    }

    async fn look_in(&self, place: &TablePlace, marker: &str) -> Result<TableLookup> {
        let TablePlace { database, kept } = place;
        let failure = |problem: &str| {
            Error::new(format!(
                "cannot count the table {} in {}: {}",
                self.name,
                database.variable,
                printable(problem)
            ))
        };
        let refusal = |error: io::Error| {
            let is_closed = error.kind() == io::ErrorKind::UnexpectedEof;
            failure(&if is_closed { "it closed the connection".to_owned() } else { error.to_string() })
                .help("see that the URL's user can log in without TLS and read it, or count with --count-cmd")
        };
        let mut kept = kept.lock().await;
        // A session is put back only after a whole reply, so one that is given up halfway is closed.
        let look = async {
            if let Some(mut session) = kept.take()
                && let Ok(lookup) = self.ask(&mut session, marker).await
            {
                return Ok((session, lookup));
            }
            let stream = database.connect().await?;
            let mut session = PostgresSession::open(stream, &database.login).await.map_err(refusal)?;
            // Postgres gives up a little later than retrylab, so that it is always retrylab that says why.
            let limit = self.timeout.saturating_add(self.timeout / 4);
            queries::set_up(&mut session, database.login.search_path.as_deref(), limit)
                .await
                .map_err(refusal)?;
            let lookup = self.ask(&mut session, marker).await.map_err(refusal)?;
            Ok::<_, Error>((session, lookup))
        };
        let Ok(looked) = tokio::time::timeout(Duration::from_micros(self.timeout), look).await else {
            return Err(failure(&format!("no answer in {}", duration::show(self.timeout)))
                .help("the table may be locked, or too large to search"));
        };
        let (session, lookup) = looked?;
        *kept = Some(session);
        Ok(lookup)
    }

    async fn ask(&self, session: &mut PostgresSession, marker: &str) -> io::Result<TableLookup> {
        Ok(match queries::count(session, &self.parsed, marker).await? {
            Some(count) => TableLookup::Counted(count),
            None => TableLookup::Missing(queries::others(session, &self.parsed).await?),
        })
    }
}
