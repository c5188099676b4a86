//! A small HTTP server that is not retrylab's, with its behaviour given by each test.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

pub struct Incoming {
    /// The method and the path.
    pub line: String,
    headers: HashMap<String, String>,
    pub body: String,
}

impl Incoming {
    pub fn header(&self, name: &str) -> String {
        self.headers.get(name).cloned().unwrap_or_default()
    }
}

pub fn read(stream: &TcpStream) -> Option<Incoming> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let line = lines.next()?.strip_suffix(" HTTP/1.1")?.to_owned();
    let headers: HashMap<_, _> = lines
        .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned())))
        .collect();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    Some(Incoming { line, headers, body: std::io::read_to_string(reader.take(length)).ok()? })
}

/// Returns its URL. The handler gives a status and a body; status 0 sends nothing and waits.
pub fn start(handler: impl Fn(&Incoming) -> (u16, String) + Send + Sync + 'static) -> String {
    start_on("0", handler)
}

pub fn start_on(port: &str, handler: impl Fn(&Incoming) -> (u16, String) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind(format!("127.0.0.1:{port}")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let handler = Arc::new(handler);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let handler = Arc::clone(&handler);
            std::thread::spawn(move || {
                let _ = match read(&stream).map(|request| handler(&request)) {
                    None | Some((0, _)) => stream.read(&mut [0]).map(drop),
                    Some((status, body)) => {
                        write!(
                            stream,
                            "HTTP/1.1 {status} X\r\nLocation: /moved\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                            body.len()
                        )
                    }
                };
            });
        }
    });
    url
}
