//! Plain HTTP over std sockets, so that the tests share no client code with the product.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use crate::support::{ROOT, Ran, command};

pub fn connect(url: &str) -> TcpStream {
    TcpStream::connect(url.trim_start_matches("http://")).unwrap()
}

pub fn request(line: &str, headers: &str, body: &str) -> String {
    let headers: String = headers.lines().map(|header| format!("{header}\r\n")).collect();
    format!(
        "{line} HTTP/1.1\r\nHost: test\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n{body}",
        body.len()
    )
}

/// All that comes back before the connection closes.
pub fn raw(url: &str, bytes: &str) -> String {
    let mut stream = connect(url);
    let mut reply = Vec::new();
    let _ = stream.write_all(bytes.as_bytes());
    let _ = stream.read_to_end(&mut reply);
    String::from_utf8(reply).unwrap()
}

pub fn send(url: &str, line: &str, headers: &str, body: &str) -> String {
    raw(url, &request(line, headers, body))
}

/// 0 if there is no reply.
pub fn status(reply: &str) -> u16 {
    reply.get(9..12).map_or(0, |code| code.parse().unwrap())
}

/// `retrylab serve` or `retrylab ui` on a free port.
pub struct Server {
    child: Child,
    pub url: String,
}

impl Server {
    pub fn start(line: &str) -> Self {
        let mut child = command(ROOT, &format!("{line} --port 0")).spawn().unwrap();
        let mut url = String::new();
        BufReader::with_capacity(1, child.stdout.as_mut().unwrap()).read_line(&mut url).unwrap();
        assert!(url.starts_with("http://127.0.0.1:"), "{url}");
        Self { child, url: url.trim().to_owned() }
    }

    pub fn submit(&self, headers: &str, body: &str) -> String {
        send(&self.url, "POST /tickets", headers, body)
    }

    pub fn get(&self, path: &str) -> String {
        send(&self.url, &format!("GET {path}"), "", "")
    }

    #[cfg(target_os = "linux")]
    pub fn peak_megabytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
    }

    pub fn tickets(&self) -> usize {
        self.get("/tickets").matches(r#""id":"#).count()
    }

    #[cfg(unix)]
    pub fn interrupt(mut self) -> Ran {
        interrupt(&self.child);
        let stdout = std::io::read_to_string(self.child.stdout.take().unwrap()).unwrap();
        Ran { code: self.child.wait().unwrap().code().unwrap(), stdout, stderr: String::new() }
    }
}

#[cfg(unix)]
pub fn interrupt(child: &Child) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), rustix::process::Signal::INT)
        .unwrap();
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
