//! The relay and the count of a table, with the test itself as the database.

use std::sync::Arc;
use std::time::Duration;

use retrylab_mock_service::{HOUR, MILLISECOND};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{mpsc, oneshot};

use super::*;
use crate::core::error::ErrorKind;

const GET: &[u8] = b"*2\r\n$3\r\nGET\r\n$1\r\na\r\n";
const DEL: &[u8] = b"*2\r\n$3\r\nDEL\r\n$1\r\na\r\n";
const DECR: &[u8] = b"*2\r\n$4\r\nDECR\r\n$1\r\na\r\n";

/// Holds the reply to `del`, and cuts that to `decr`.
struct TestWatcher {
    holds: mpsc::UnboundedSender<oneshot::Sender<()>>,
    closes: mpsc::UnboundedSender<u64>,
}

impl ExchangeWatcher for TestWatcher {
    fn marks(&self) -> Arc<Marks> {
        Arc::default()
    }

    fn carried_out(&self, _: u64, exchange: StoreExchange) -> ReplyFate {
        match exchange.name.as_deref() {
            Some("del") => {
                let (release, released) = oneshot::channel();
                self.holds.send(release).unwrap();
                ReplyFate::Hold(released)
            }
            Some("decr") => ReplyFate::Cut,
            _ => ReplyFate::Pass,
        }
    }

    fn closed(&self, connection: u64) {
        let _ = self.closes.send(connection);
    }
}

/// One connection through a relay, from both its ends.
struct TestLink {
    relay: StoreRelay,
    client: TcpStream,
    database: TcpStream,
    holds: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
    closes: mpsc::UnboundedReceiver<u64>,
}

fn database_at(scheme: &str, port: u16) -> Database {
    let url = format!("{scheme}://127.0.0.1:{port}");
    Database::read("DB", false, &|name| (name == "DB").then(|| url.clone())).unwrap()
}

async fn listening(scheme: &str) -> (TcpListener, Database) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let database = database_at(scheme, listener.local_addr().unwrap().port());
    (listener, database)
}

async fn linked(scheme: &str) -> TestLink {
    let (listener, database) = listening(scheme).await;
    let ((hold, holds), (close, closes)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let relay =
        StoreRelay::start(&database, Arc::new(TestWatcher { holds: hold, closes: close })).await.unwrap();
    // The first connection only shows that the database is there.
    listener.accept().await.unwrap();
    let client = TcpStream::connect(relay.url.split_once("://").unwrap().1).await.unwrap();
    TestLink { relay, client, database: listener.accept().await.unwrap().0, holds, closes }
}

async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("it hangs")
}

async fn expect(stream: &mut TcpStream, expected: &[u8]) {
    let mut bytes = vec![0; expected.len()];
    soon(stream.read_exact(&mut bytes)).await.unwrap();
    assert!(bytes == expected, "other bytes came");
}

async fn expect_the_end(stream: &mut TcpStream) {
    assert_eq!(soon(stream.read(&mut [0])).await.unwrap_or(0), 0);
}

async fn pass(from: &mut TcpStream, to: &mut TcpStream, bytes: &[u8]) {
    let (written, ()) = tokio::join!(from.write_all(bytes), expect(to, bytes));
    written.unwrap();
}

#[tokio::test]
async fn bytes_pass_unchanged_in_one_direction_while_the_other_is_full() {
    let bytes = Vec::from_iter(0..=250).repeat(64 << 10);
    for scheme in ["postgres", "redis", "mysql"] {
        let TestLink { relay, mut client, mut database, .. } = linked(scheme).await;
        let as_client = async {
            client.write_all(&bytes).await.unwrap();
            expect(&mut client, &bytes).await;
        };
        let (mut from_relay, mut to_relay) = database.split();
        let mut received = vec![0; bytes.len()];
        let both = async {
            tokio::join!(as_client, to_relay.write_all(&bytes), from_relay.read_exact(&mut received))
        };
        let ((), written, read) = soon(both).await;
        assert!(written.is_ok() && read.is_ok() && received == bytes);
        assert_eq!(relay.connections(), 1);
    }
}

#[tokio::test]
async fn a_hold_keeps_back_only_its_own_reply_and_requests_still_flow() {
    let TestLink { relay: _relay, mut client, mut database, mut holds, .. } = linked("redis").await;
    pass(&mut client, &mut database, &[GET, DEL].concat()).await;
    database.write_all(b":1\r\n:2\r\n").await.unwrap();
    let release = soon(holds.recv()).await;
    expect(&mut client, b":1\r\n").await;
    pass(&mut client, &mut database, GET).await;
    assert!(client.try_read(&mut [0]).is_err());
    drop(release);
    expect(&mut client, b":2\r\n").await;
}

#[tokio::test]
async fn a_cut_closes_both_sides_after_the_earlier_replies() {
    let TestLink { relay: _relay, mut client, mut database, mut closes, .. } = linked("redis").await;
    pass(&mut client, &mut database, &[GET, DECR].concat()).await;
    database.write_all(b":1\r\n:2\r\n").await.unwrap();
    expect(&mut client, b":1\r\n").await;
    expect_the_end(&mut client).await;
    expect_the_end(&mut database).await;
    assert_eq!(soon(closes.recv()).await, Some(1));
}

#[tokio::test]
async fn a_client_that_goes_during_a_hold_takes_the_databases_side_with_it() {
    let TestLink { relay: _relay, mut client, mut database, mut holds, mut closes } = linked("redis").await;
    pass(&mut client, &mut database, DEL).await;
    database.write_all(b":1\r\n").await.unwrap();
    let release = soon(holds.recv()).await.unwrap();
    drop(client);
    expect_the_end(&mut database).await;
    assert_eq!(soon(closes.recv()).await, Some(1));
    assert!(release.is_closed());
}

#[tokio::test]
async fn a_client_that_has_finished_sending_still_gets_its_reply() {
    let TestLink { relay: _relay, mut client, mut database, .. } = linked("redis").await;
    pass(&mut client, &mut database, GET).await;
    client.shutdown().await.unwrap();
    expect_the_end(&mut database).await;
    pass(&mut database, &mut client, b":1\r\n").await;
    drop(database);
    expect_the_end(&mut client).await;
}

#[tokio::test]
async fn dropping_the_relay_closes_every_connection() {
    let TestLink { relay, mut client, mut database, mut closes, .. } = linked("mysql").await;
    drop(relay);
    expect_the_end(&mut client).await;
    expect_the_end(&mut database).await;
    assert_eq!(soon(closes.recv()).await, Some(1));
    // The task that had the port had the last share of the watcher.
    assert_eq!(soon(closes.recv()).await, None);
}

#[tokio::test]
async fn the_relay_declines_encryption_itself_and_passes_a_cancellation_on() {
    let TestLink { relay: _relay, mut client, mut database, .. } = linked("postgres").await;
    for code in [80_877_104_u32, 80_877_103] {
        client.write_all(&[8, code].map(u32::to_be_bytes).concat()).await.unwrap();
        expect(&mut client, b"N").await;
    }
    pass(&mut client, &mut database, &[16, 80_877_102, 1, 2].map(u32::to_be_bytes).concat()).await;
}

#[tokio::test]
async fn a_database_that_is_not_there_is_inconclusive() {
    // The port is the test's own, and nothing listens on it.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let database = database_at("postgres", socket.local_addr().unwrap().port());
    let watcher = TestWatcher { holds: mpsc::unbounded_channel().0, closes: mpsc::unbounded_channel().0 };
    let error = StoreRelay::start(&database, Arc::new(watcher)).await.err().unwrap();
    assert_eq!(error.kind, ErrorKind::Inconclusive);
    assert!(error.message.starts_with("cannot connect to the database in DB"), "{error}");
}

#[tokio::test]
async fn a_count_that_cannot_be_taken_says_why() {
    let (listener, database) = listening("postgres").await;
    let table = CountedTable::new("orders", std::slice::from_ref(&database), HOUR).unwrap();
    for (answer, expected) in [
        (&b"HTTP/1.1 400 Bad Request\r\n"[..], "does not answer as Postgres does"),
        (b"E\0\0\0\x0fMno entry\0\0", "orders in DB: no entry"),
        (b"R\0\0\0\x08\0\0\0\x03", "asks for a password"),
    ] {
        let serve = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream.write_all(answer).await.unwrap();
            stream
        };
        let (count, _stream) = soon(async { tokio::join!(table.count("a"), serve) }).await;
        let error = count.unwrap_err();
        assert!(error.kind == ErrorKind::Inconclusive && error.message.contains(expected), "{error}");
    }
    assert_eq!(table.variable(), None);
    let hasty = CountedTable::new("orders", &[database], MILLISECOND).unwrap();
    assert!(hasty.count("a").await.unwrap_err().message.contains("no answer in"));
}

#[test]
fn a_table_needs_a_database_that_is_postgres() {
    let error = CountedTable::new("orders", &[database_at("redis", 1)], HOUR).err().unwrap();
    assert!(error.to_string().contains("--count-cmd"), "{error}");
}
