//! One connection through the relay.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use retrylab_mock_service::http::lock;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::Notify;

use super::address::StoreProtocol;
use super::exchange::{ExchangeWatcher, ReplyFate};
use super::read::ExchangeReader;

const CHUNK_BYTES: usize = 32 << 10;
/// Postgres's SSLRequest and GSSENCRequest.
const ASKS_TO_ENCRYPT: [[u8; 8]; 2] = [[0, 0, 0, 8, 4, 210, 22, 47], [0, 0, 0, 8, 4, 210, 22, 48]];

pub(super) struct StoreLink {
    number: u64,
    protocol: StoreProtocol,
    watcher: Arc<dyn ExchangeWatcher>,
    reader: Mutex<ExchangeReader>,
    client_gone: Notify,
}

impl StoreLink {
    pub fn new(number: u64, protocol: StoreProtocol, watcher: Arc<dyn ExchangeWatcher>) -> Self {
        let reader = Mutex::new(ExchangeReader::new(protocol));
        Self { number, protocol, watcher, reader, client_gone: Notify::new() }
    }

    /// An error only ends the connection, which is how both sides learn of it.
    pub async fn run(self, mut client: TcpStream, target: SocketAddr) -> io::Result<()> {
        let mut database = TcpStream::connect(target).await?;
        client.set_nodelay(true)?;
        database.set_nodelay(true)?;
        let opening = match self.protocol {
            StoreProtocol::Postgres => decline_encryption(&mut client).await?,
            StoreProtocol::Redis | StoreProtocol::Unread => Vec::new(),
        };
        let (from_client, to_client) = client.split();
        let (from_database, to_database) = database.split();
        let requests = async {
            self.pass_requests(opening.as_slice().chain(from_client), to_database).await?;
            // A client that has only finished sending still gets its replies.
            self.client_gone.notify_one();
            std::future::pending().await
        };
        tokio::select! {
            biased;
            ended = requests => ended,
            ended = self.pass_replies(from_database, to_client) => ended,
        }
    }

    async fn pass_requests(&self, mut from: impl AsyncRead + Unpin, mut to: WriteHalf<'_>) -> io::Result<()> {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let length = from.read(&mut buffer).await?;
            if length == 0 {
                let _ = to.shutdown().await;
                return Ok(());
            }
            let marks = self.watcher.marks();
            lock(&self.reader).read_requests(&buffer[..length], &marks);
            // A database that has hung up may have said why, and that has to reach the client first.
            let _ = to.write_all(&buffer[..length]).await;
            take_turns(length).await;
        }
    }

    async fn pass_replies(&self, mut from: ReadHalf<'_>, mut to: WriteHalf<'_>) -> io::Result<()> {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let length = from.read(&mut buffer).await?;
            if length == 0 {
                return Ok(());
            }
            let marks = self.watcher.marks();
            let replies = lock(&self.reader).read_replies(&buffer[..length], &marks);
            let mut written = 0;
            for reply in replies {
                to.write_all(&buffer[written..reply.start]).await?;
                written = reply.start;
                match self.watcher.carried_out(self.number, reply.exchange) {
                    ReplyFate::Pass => {}
                    ReplyFate::Cut => return Ok(()),
                    ReplyFate::Hold(release) => tokio::select! {
                        biased;
                        _ = release => {}
                        () = self.client_gone.notified() => return Ok(()),
                    },
                }
            }
            to.write_all(&buffer[written..length]).await?;
            take_turns(length).await;
        }
    }
}

impl Drop for StoreLink {
    fn drop(&mut self) {
        self.watcher.closed(self.number);
    }
}

/// A long stream is always ready, and would keep the other direction and all other tasks waiting.
async fn take_turns(length: usize) {
    if length == CHUNK_BYTES {
        tokio::task::yield_now().await;
    }
}

/// Answers as a Postgres without TLS does, and returns the first bytes that are meant for the database.
async fn decline_encryption(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    loop {
        let mut opening = Vec::new();
        (&mut *client).take(8).read_to_end(&mut opening).await?;
        if !ASKS_TO_ENCRYPT.iter().any(|request| opening == request) {
            return Ok(opening);
        }
        client.write_all(b"N").await?;
    }
}
