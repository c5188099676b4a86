//! The port on loopback that a program is given in place of its database's.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::task::{JoinHandle, JoinSet};

use super::address::{Database, StoreProtocol};
use super::exchange::ExchangeWatcher;
use super::link::StoreLink;
use crate::core::error::{Error, Result};

/// A pool may open all its connections at once.
const BACKLOG: u32 = 1024;
/// Accepting fails while the process is out of files, and would fail again at once.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

/// Dropping it closes the port and every connection, on both sides, as soon as the runtime next runs.
pub struct StoreRelay {
    /// The variable's value, pointed at the relay. It still holds the password.
    pub url: String,
    connections: Arc<AtomicU64>,
    accepting: JoinHandle<()>,
}

impl StoreRelay {
    /// First sees that the real database accepts a connection.
    pub async fn start(database: &Database, watcher: Arc<dyn ExchangeWatcher>) -> Result<Self> {
        let refusal = |error: io::Error| {
            Error::new(format!("cannot open a relay for {}: {error}", database.variable)).inconclusive()
        };
        let target = database.connect().await?.peer_addr().map_err(refusal)?;
        let listener = listen().map_err(refusal)?;
        let url = database.url_at(listener.local_addr().map_err(refusal)?);
        let connections = Arc::new(AtomicU64::new(0));
        let accepting = accept(listener, target, database.protocol, watcher, connections.clone());
        Ok(Self { url, connections, accepting: tokio::spawn(accepting) })
    }

    /// How many have been made through it.
    pub fn connections(&self) -> u64 {
        self.connections.load(Ordering::Relaxed)
    }
}

impl Drop for StoreRelay {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

fn listen() -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    socket.listen(BACKLOG)
}

async fn accept(
    listener: TcpListener,
    target: SocketAddr,
    protocol: StoreProtocol,
    watcher: Arc<dyn ExchangeWatcher>,
    connections: Arc<AtomicU64>,
) {
    // The set ends its tasks when it is dropped.
    let mut links = JoinSet::new();
    loop {
        let Ok((client, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            continue;
        };
        while links.try_join_next().is_some() {}
        let number = connections.fetch_add(1, Ordering::Relaxed) + 1;
        links.spawn(StoreLink::new(number, protocol, watcher.clone()).run(client, target));
    }
}
