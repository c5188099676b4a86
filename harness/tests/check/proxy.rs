//! `serve --upstream` as an HTTP intermediary.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use crate::support::http::{Server, connect, raw, request, send, status};
use crate::support::stub::{self, Incoming};

/// A service that writes its own bytes. Returns its URL.
fn service(
    reply: impl Fn(&Incoming, &mut TcpStream) -> std::io::Result<()> + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, reply) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(reply));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let reply = Arc::clone(&reply);
            std::thread::spawn(move || stub::read(&stream).map(|request| reply(&request, &mut stream)));
        }
    });
    url
}

#[test]
fn headers_for_one_hop_stay_behind_and_via_is_added_both_ways() {
    let url = service(|request, stream| {
        let seen = ["via", "keep-alive", "proxy-connection", "private", "user-agent"]
            .map(|name| request.header(name));
        let hop =
            "Connection: close, Secret\r\nSecret: 1\r\nKeep-Alive: timeout=5\r\nProxy-Connection: close";
        write!(
            stream,
            "HTTP/1.0 200 OK\r\n{hop}\r\nVia: 1.1 inner\r\nSeen: {seen:?}\r\nContent-Length: 0\r\n\r\n"
        )
    });
    let proxy = Server::start(&format!("serve --upstream {url}"));
    let reply = proxy.submit("Keep-Alive: 1\nProxy-Connection: 1\nConnection: private\nPrivate: 1", "{}");
    assert!(reply.contains(r#"["1.1 retrylab", "", "", "", ""]"#), "{reply}");
    assert!(reply.contains("via: 1.1 inner\r\nvia: 1.0 retrylab"), "{reply}");
    assert!(!["secret", "keep-alive", "proxy-connection"].iter().any(|name| reply.contains(name)), "{reply}");
}

#[test]
fn a_link_to_the_service_leads_back_to_the_proxy() {
    let url = service(|request, stream| {
        let host = request.header("host");
        write!(stream, "HTTP/1.1 303 X\r\nLocation: http://{host}/v1/orders/7\r\nContent-Length: 0\r\n\r\n")
    });
    let reply = Server::start(&format!("serve --upstream {url}/v1")).submit("", "{}");
    assert!(reply.contains("location: http://test/orders/7\r\n"), "{reply}");
}

#[test]
fn early_hints_come_before_the_reply_unless_that_is_lost() {
    let url = service(|_, stream| {
        stream.write_all(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\nHTTP/1.1 201 X\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
    });
    let proxy = Server::start(&format!("serve response-lost --upstream {url}"));
    assert_eq!(proxy.submit("", "{}"), "");
    let reply = proxy.submit("", "{}");
    assert!(
        reply.starts_with(
            "HTTP/1.1 103 Early Hints\r\nlink: </a.css>\r\nvia: 1.1 retrylab\r\n\r\nHTTP/1.1 201"
        ),
        "{reply}"
    );
    assert_eq!(status(&raw(&proxy.url, "GET / HTTP/1.0\r\n\r\n")), 201);
}

#[cfg(target_os = "linux")]
#[test]
fn large_replies_that_are_lost_cut_or_never_read_stay_within_the_budget() {
    let url = service(|_, stream| {
        write!(stream, "HTTP/1.1 201 X\r\nConnection: close\r\nContent-Length: 15000000\r\n\r\n")?;
        std::io::copy(&mut std::io::repeat(b'x').take(15_000_000), stream).map(drop)
    });
    for fault in ["lose-response", "truncate-response"] {
        let proxy = Server::start(&format!("serve --quiet --upstream {url} --fault submit:every:{fault}"));
        let stalled: Vec<_> = (0..100).map(|_| connect(&proxy.url)).collect();
        stalled.iter().for_each(|mut reader| reader.write_all(request("GET /", "", "").as_bytes()).unwrap());
        std::thread::scope(|scope| {
            for _ in 0..40 {
                scope.spawn(|| assert!(send(&proxy.url, "POST /", "", "{}").len() < 15_000_000));
            }
        });
        assert!(proxy.peak_megabytes() < 128, "{fault}: {} MB", proxy.peak_megabytes());
    }
}
