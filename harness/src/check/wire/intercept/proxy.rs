//! The proxy of one run: it unwraps each connection, and passes the bytes inside on to the gateway.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use retrylab_mock_service::http::lock;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::rustls::server::Acceptor;
use tokio_rustls::rustls::{self, AlertDescription};

use super::Interception;
use super::hosts::{Hosts, bare_name};
use crate::check::wire::http::{Endpoint, connect, tls_error};
use crate::core::error::Result;
use crate::core::input::word::clip;
use crate::system::listen::{LOOPBACK, listen};

const MAX_CONNECTIONS: usize = 1024;
const MAX_HEAD_BYTES: u64 = 32 << 10;
/// File descriptors come back as connections end.
const WAIT_FOR_ROOM: Duration = Duration::from_millis(20);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A process that could not be killed may keep its connection open.
const LONGEST_DRAIN: Duration = Duration::from_secs(1);
/// The first byte of a TLS handshake.
const TLS_START: u8 = 0x16;

/// Why the calls on some connection were not seen. Each has the host that it is about.
#[derive(Clone, Debug, PartialEq)]
pub enum ProxyTrouble {
    CertificateRefused(String),
    OnlyHttp2(String),
    /// The handshake failed for this other reason.
    Handshake(String, String),
    /// A handshake came with no tunnel around it and no name in it.
    NoHostNamed,
    /// A host that is let through could not be reached, for this reason.
    Unreachable(String, String),
}

/// Dropping it closes the port and all its connections.
pub struct Proxy {
    url: String,
    state: Arc<ProxyState>,
    _task: JoinSet<()>,
}

struct ProxyState {
    interception: Arc<Interception>,
    gateway: Endpoint,
    trouble: Mutex<Option<ProxyTrouble>>,
    /// The hosts of the TLS connections that the command closed without a word.
    silent_hosts: Mutex<BTreeSet<String>>,
    /// Each connection holds a receiver for as long as it may have bytes for the gateway.
    in_transit: watch::Sender<()>,
}

type Client = BufReader<TcpStream>;

impl Proxy {
    pub async fn start(interception: &Arc<Interception>, gateway: Endpoint) -> Result<Self> {
        let (listener, url) = listen(LOOPBACK).await?;
        let (trouble, silent_hosts, in_transit) = Default::default();
        let state = Arc::new(ProxyState {
            interception: Arc::clone(interception),
            gateway,
            trouble,
            silent_hosts,
            in_transit,
        });
        let mut task = JoinSet::new();
        task.spawn(accept(listener, Arc::clone(&state)));
        Ok(Self { url, state, _task: task })
    }

    /// Those that send the user's command here.
    pub fn variables(&self) -> Vec<(String, String)> {
        let Interception { files, let_through, .. } = &*self.state.interception;
        files.variables(&self.url, let_through)
    }

    pub fn hosts(&self) -> Hosts {
        Hosts { own: self.state.gateway.clone(), let_through: self.state.interception.let_through.clone() }
    }

    /// For when the command is gone: waits until the gateway has all that it sent.
    pub async fn until_drained(&self) {
        let _ = timeout(LONGEST_DRAIN, self.state.in_transit.closed()).await;
    }

    pub fn trouble(&self) -> Option<ProxyTrouble> {
        // Node refuses a certificate by hanging up. So does a command that is killed, or has opened a
        // spare connection, but that one has used the host at some other time.
        let accepted = lock(&self.state.interception.accepted_hosts);
        let refused = lock(&self.state.silent_hosts).iter().find(|host| !accepted.contains(*host)).cloned();
        lock(&self.state.trouble).clone().or(refused.map(ProxyTrouble::CertificateRefused))
    }
}

async fn accept(listener: TcpListener, state: Arc<ProxyState>) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let Ok((stream, _)) = listener.accept().await else {
            sleep(WAIT_FOR_ROOM).await;
            continue;
        };
        let (state, in_transit) = (Arc::clone(&state), state.in_transit.subscribe());
        // A client may hang up at any time, and that is no error of the check.
        connections.spawn(async move { state.serve(stream, in_transit).await.ok() });
    }
}

impl ProxyState {
    async fn serve(&self, stream: TcpStream, in_transit: watch::Receiver<()>) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut client = BufReader::new(stream);
        // The script for Node connects here in place of the host, with no CONNECT.
        if starts_with_tls(&mut client).await? {
            return self.serve_tls(client, None).await;
        }
        let first_line = read_line(&mut client).await?;
        let Some(service) = tunnel_target(&first_line) else {
            return self.pass_to_gateway(&first_line, client).await;
        };
        while !read_line(&mut client).await?.trim_ascii().is_empty() {}

        if self.interception.let_through.iter().any(|host| host.covers(&service)) {
            // The stand-in is on loopback too, and what goes there has to be waited for.
            if !service.is_loopback() {
                drop(in_transit);
            }
            return self.let_through(client, &service).await;
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        if starts_with_tls(&mut client).await? {
            self.serve_tls(client, Some(bare_name(&service))).await
        } else {
            self.pass_to_gateway(b"", client).await
        }
    }

    async fn let_through(&self, mut client: Client, service: &Endpoint) -> io::Result<()> {
        let timed_out = |_| Err(io::ErrorKind::TimedOut.into());
        match timeout(CONNECT_TIMEOUT, connect(service)).await.unwrap_or_else(timed_out) {
            Ok(server) => {
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                join(client, server).await;
                Ok(())
            }
            Err(cause) => {
                self.note(ProxyTrouble::Unreachable(service.authority().to_owned(), cause.to_string()));
                client.write_all(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n").await
            }
        }
    }

    async fn serve_tls(&self, client: Client, tunnel_host: Option<String>) -> io::Result<()> {
        let hello = match LazyConfigAcceptor::new(Acceptor::default(), client).await {
            Ok(hello) => hello,
            Err(cause) => {
                if let Some(error) = tls_error(&cause) {
                    let host = tunnel_host.unwrap_or_else(|| "the proxy".to_owned());
                    self.note(ProxyTrouble::Handshake(host, error.to_string()));
                }
                return Err(cause);
            }
        };
        let Some(host) = hello.client_hello().server_name().map(str::to_owned).or(tunnel_host) else {
            self.note(ProxyTrouble::NoHostNamed);
            return Ok(());
        };
        let server = match self.interception.authority.server_for(&host) {
            Ok(server) => server,
            Err(cause) => {
                self.note(ProxyTrouble::Handshake(host, cause.to_string()));
                return Ok(());
            }
        };
        let mut client = match hello.into_stream(server).await {
            Ok(client) => client,
            Err(cause) => {
                self.note_end_without_a_byte(host, Some(&cause));
                return Err(cause);
            }
        };
        match client.fill_buf().await {
            Ok([]) => self.note_end_without_a_byte(host, None),
            Err(cause) => self.note_end_without_a_byte(host, Some(&cause)),
            Ok(_) => {
                lock(&self.interception.accepted_hosts).insert(host);
                self.pass_to_gateway(b"", client).await?;
            }
        }
        Ok(())
    }

    /// `start` has been read from the client already.
    async fn pass_to_gateway(&self, start: &[u8], client: impl AsyncRead + AsyncWrite) -> io::Result<()> {
        let mut gateway = connect(&self.gateway).await?;
        gateway.write_all(start).await?;
        join(client, gateway).await;
        Ok(())
    }

    fn note_end_without_a_byte(&self, host: String, cause: Option<&io::Error>) {
        match cause.and_then(tls_error) {
            None | Some(rustls::Error::AlertReceived(AlertDescription::UserCanceled)) => {
                lock(&self.silent_hosts).insert(host);
            }
            Some(rustls::Error::NoApplicationProtocol) => self.note(ProxyTrouble::OnlyHttp2(host)),
            // Some clients send their alert in the clear, where an encrypted record is due.
            Some(rustls::Error::AlertReceived(_) | rustls::Error::DecryptError) => {
                self.note(ProxyTrouble::CertificateRefused(host));
            }
            Some(other) => self.note(ProxyTrouble::Handshake(host, other.to_string())),
        }
    }

    fn note(&self, trouble: ProxyTrouble) {
        lock(&self.trouble).get_or_insert(trouble);
    }
}

async fn starts_with_tls(client: &mut Client) -> io::Result<bool> {
    Ok(client.fill_buf().await?.first() == Some(&TLS_START))
}

async fn read_line(client: &mut Client) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    client.take(MAX_HEAD_BYTES).read_until(b'\n', &mut line).await?;
    Ok(line)
}

/// The host that a request line asks for a tunnel to. Any other line is left for the gateway to read or refuse.
fn tunnel_target(line: &[u8]) -> Option<Endpoint> {
    let (target, _version) = std::str::from_utf8(line).ok()?.strip_prefix("CONNECT ")?.split_once(' ')?;
    Endpoint::parse("", &format!("https://{}", clip(target, 300))).ok()
}

/// Passes bytes both ways. Unlike `copy_bidirectional`, each way goes on when the other has failed, so a
/// request still arrives when its client has gone.
async fn join(client: impl AsyncRead + AsyncWrite, server: TcpStream) {
    async fn pass(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) {
        let _ = tokio::io::copy(&mut from, &mut to).await;
        let _ = to.shutdown().await;
    }
    let ((from_client, to_client), (from_server, to_server)) =
        (tokio::io::split(client), server.into_split());
    tokio::join!(biased; pass(from_client, to_server), pass(from_server, to_client));
}
