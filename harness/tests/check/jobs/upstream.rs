//! `check-client --upstream`, in front of services that are slow to count or never finish a reply.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{CHARGE, EMAIL, check, result};
use crate::support::{command, finish, stub};

/// A service that honours keys, and whose list shows a write only when it is asked for the third time after it.
fn lagging_service() -> String {
    let written: Arc<Mutex<Vec<(String, u32)>>> = Arc::default();
    stub::start(move |request| {
        let mut written = written.lock().unwrap();
        if request.line.starts_with("GET") {
            written.iter_mut().for_each(|(_, asked)| *asked += 1);
            return (200, format!("{:?}", vec![0; written.iter().filter(|(_, asked)| *asked > 2).count()]));
        }
        let key = request.header("idempotency-key");
        if written.iter().all(|(known, _)| *known != key) {
            written.push((key, 0));
        }
        (201, "{}".to_owned())
    })
}

#[test]
fn an_upstream_count_is_taken_once_it_has_settled() {
    let url = lagging_service();
    let flags =
        format!("--upstream {url} --list-url {url}/all --patience 15s --scenario response-lost --json");
    let job = format!("{CHARGE}\n{EMAIL}");
    assert_eq!(
        check(&job.replace("{run}", "{intent}"), &flags).exits(0).rows(),
        ["2/3 reported ok", "2/4 reported ok"]
    );
    let writes = result(&check(&job, &flags).exits(1), "response-lost@2")["writes"].clone();
    assert_eq!([&writes[0]["effects"], &writes[1]["effects"]], [2, 1]);
}

#[test]
fn a_reply_that_streams_for_ever_can_be_lost_cut_and_timed_out() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let writes = Arc::new(AtomicU64::new(0));
    let counted = Arc::clone(&writes);
    let list = stub::start(move |_| (200, format!("{:?}", vec![0; counted.load(Ordering::SeqCst) as usize])));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            writes.fetch_add(1, Ordering::SeqCst);
            std::thread::spawn(move || {
                let _ = stream.read(&mut [0; 4096]);
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
                while stream.write_all(b"5\r\ndone\n\r\n").is_ok() {
                    std::thread::sleep(Duration::from_millis(20));
                }
            });
        }
    });
    let upstream = format!("--upstream {url} --list-url {list}");
    check("retry | POST /t || {}", &format!("{upstream} --timeout 500ms"))
        .exits(3)
        .says("still running after 500ms");
    // This client hangs up after 60 events, and fails if fewer come.
    let script = r"exec 3<>/dev/tcp/127.0.0.1/${BASE_URL##*:}; printf 'POST /t HTTP/1.1\r\n\r\n' >&3; grep -c -m 60 done <&3 | grep 60";
    let flags =
        format!("check-client {upstream} --scenario response-lost,truncated-response --json -- bash -c");
    let mut run = command(crate::support::ROOT, &flags);
    run.arg(script);
    assert_eq!(finish(run, "").exits(0).rows(), ["1/1 failed false-failure", "1/1 failed false-failure"]);
}
