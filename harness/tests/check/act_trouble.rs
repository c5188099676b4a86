//! `act` when the service asks it to wait, or its ledger is busy or breaks.

use std::io::Write;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;

use retrylab_mock_service::{OPENAPI, PROFILE};
use rusqlite::Connection;

use crate::support::http::Server;
use crate::support::stub;
use crate::support::{Folder, command, finish};

const ACT: &str = r#"act --profile p.json --openapi o.json --ledger l.db --input '{"subject": "hi"}' --request-id request-1"#;

fn folder_for(url: &str) -> Folder {
    let profile = PROFILE.replace("https://support.example", url).replace("1500", "0");
    Folder::new().with("p.json", profile).with("o.json", OPENAPI)
}

fn ledger(folder: &Folder) -> Connection {
    Connection::open(folder.0.path().join("l.db")).unwrap()
}

/// Runs `act` so that the ledger is held from when it has connected, and until after that connection
/// was closed. `then` gets the listener, and the ledger is still held.
fn with_a_dropped_connection(then: impl FnOnce(TcpListener)) -> (Folder, std::process::Output) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = folder_for(&format!("http://{}", listener.local_addr().unwrap()));
    // The run stops to fetch the OpenAPI document, and by then it has opened the ledger.
    let child = command(&folder.0, &ACT.replace("--openapi o.json", "")).spawn().unwrap();
    let (mut fetch, _) = listener.accept().unwrap();
    assert!(stub::read(&fetch).unwrap().header("user-agent").starts_with("retrylab/"));
    let holder = ledger(&folder);
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    answer(&mut fetch, OPENAPI);
    listener.accept().unwrap().0.shutdown(Shutdown::Both).unwrap();
    then(listener);
    std::thread::sleep(std::time::Duration::from_secs(1));
    drop(holder);
    (folder, child.wait_with_output().unwrap())
}

fn answer(stream: &mut TcpStream, body: &str) {
    write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
}

#[test]
fn the_submit_arrives_though_the_first_connection_closed_during_the_wait_for_the_ledger() {
    let (log, seen) = mpsc::channel();
    with_a_dropped_connection(|listener| {
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = stub::read(&stream) else { continue };
                let _ = log.send(request.line);
                answer(&mut stream, "{}");
            }
        });
    });
    assert_eq!(seen.try_iter().filter(|line| line == "POST /tickets").count(), 1);
}

#[test]
fn a_server_that_goes_away_during_that_wait_does_not_use_the_id_up() {
    let (folder, output) = with_a_dropped_connection(drop);
    assert_eq!(output.status.code(), Some(3), "{output:?}");
    let requests = ledger(&folder).query_row("SELECT count(*) FROM requests", [], |row| row.get::<_, i64>(0));
    assert_eq!(requests, Ok(0));
}

#[test]
fn a_receipt_that_cannot_be_saved_is_printed_all_the_same() {
    let server = Server::start("serve --quiet");
    let folder = folder_for(&server.url);
    folder.run(&ACT.replace("request-1", "request-0")).exits(0);
    let breakage =
        "CREATE TRIGGER full BEFORE UPDATE ON requests BEGIN SELECT RAISE(FAIL, 'the disk is full'); END";
    ledger(&folder).execute_batch(breakage).unwrap();
    for _ in 0..2 {
        let ran = finish(command(&folder.0, ACT), "")
            .exits(0)
            .says("the request was sent")
            .says("the disk is full");
        assert_eq!(ran.json()["resource_id"], "T-0002");
    }
    assert_eq!(server.tickets(), 2);
}

#[test]
fn a_check_waits_as_long_as_the_service_asks_or_is_left_to_a_later_run() {
    for call in ["status", "read"] {
        let server =
            Server::start(&format!("serve --quiet --fault {call}:1:error-before-commit=429,retry_after=1s"));
        folder_for(&server.url)
            .run(&format!("{ACT} --trace"))
            .exits(0)
            .says("Waiting 1s before the next check");
    }
    let server = Server::start("serve --quiet --fault status:1:error-before-commit=429,retry_after=10m");
    let folder = folder_for(&server.url);
    folder.run(ACT).exits(75).says("the service asks for a later check");
    folder.run(ACT).exits(0);
}
