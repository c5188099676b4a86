//! Starts the user's server, waits until its port accepts, and kills it. A worker is the same without a port.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use retrylab_mock_service::Micros;
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::{Instant, sleep, timeout};

use crate::check::job::{Reader, Replies};
use crate::check::store::Database;
use crate::check::wire::http::Endpoint;
use crate::check::wire::intercept::Interception;
use crate::check::wire::process::{Running, user_command};
use crate::core::error::{Error, Result};
use crate::core::input::duration;
use crate::core::model::random::unpredictable;

const POLL: Duration = Duration::from_millis(20);
/// A killed process lets go of its port a moment after the signal.
const TIME_TO_DIE: Duration = Duration::from_secs(2);
/// The system hands out the ports from 32768 up to whoever connects, or asks for any port. One of those
/// could be taken before the server has bound it, or right after its kill.
const PORTS: Range<u16> = 20_000..30_000;
const PORTS_TO_TRY: usize = 100;

/// The server that retrylab is to start, and how to read and answer its calls to the stand-in.
pub struct ServerCommand {
    /// The program and its arguments, with their placeholders.
    pub words: Vec<String>,
    pub state_dir: PathBuf,
    pub start_timeout: Micros,
    /// It gets a port, and is ready when that accepts a connection.
    pub listens: bool,
    /// Further variables that get the stand-in's URL.
    pub url_variables: Vec<String>,
    pub databases: Vec<Database>,
    pub reader: Reader,
    pub replies: Replies,
    pub interception: Option<Arc<Interception>>,
    /// What a result rests on because of a flag, whatever the server did.
    pub assumed_by_flags: Vec<String>,
}

/// Dropping it kills the server and all that it started.
pub(super) struct UserServer<'a> {
    command: &'a ServerCommand,
    downstream_url: String,
    /// The variables that lead it to the relay of each database, and to the proxy of `--intercept`.
    routes: Vec<(String, String)>,
    /// Where its latest start listens.
    pub address: Endpoint,
    port: u16,
    reservation: Option<UdpSocket>,
    running: Option<Running>,
    /// The end of what its earlier starts printed.
    earlier_stderr: String,
}

impl<'a> UserServer<'a> {
    /// `address` stands until the server has been started.
    pub fn new(
        command: &'a ServerCommand,
        downstream_url: String,
        routes: Vec<(String, String)>,
        address: Endpoint,
    ) -> Self {
        Self {
            command,
            downstream_url,
            routes,
            address,
            port: 0,
            reservation: None,
            running: None,
            earlier_stderr: String::new(),
        }
    }

    /// Another of the same, which has yet to be started.
    pub fn twin(&self) -> Self {
        Self::new(self.command, self.downstream_url.clone(), self.routes.clone(), self.address.clone())
    }

    /// Each variable that it gets, with its placeholder and its value.
    fn values(&self) -> Vec<(&'static str, &'static str, String)> {
        let mut values = vec![
            ("DOWNSTREAM_URL", "{downstream_url}", self.downstream_url.clone()),
            ("STATE_DIR", "{state_dir}", self.command.state_dir.to_string_lossy().into_owned()),
        ];
        if self.command.listens {
            values.push(("PORT", "{port}", self.port.to_string()));
        }
        values
    }

    /// For the user's shell commands. They reach each database directly, so what they do there is no step.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        self.values().into_iter().map(|(name, _, value)| (name, value)).collect()
    }

    /// Each start gets a new port, because a server may not be able to bind the one that it just had.
    pub async fn start(&mut self) -> Result<()> {
        if self.command.listens {
            let (port, reservation) = free_port()?;
            (self.port, self.reservation) = (port, Some(reservation));
        }
        let values = self.values();
        let values: Vec<_> =
            values.iter().map(|(name, placeholder, value)| (*name, *placeholder, &**value)).collect();
        let mut process = user_command(&self.command.words, &values);
        process.envs(self.routes.iter().cloned());
        process.envs(self.command.url_variables.iter().map(|name| (name, &self.downstream_url)));
        self.running = Some(Running::start(process, None)?);
        if self.command.listens { self.until_accepting().await } else { Ok(()) }
    }

    async fn until_accepting(&mut self) -> Result<()> {
        let deadline = Instant::now() + Duration::from_micros(self.command.start_timeout);
        loop {
            if let Some(address) = self.accepting_at().await {
                self.address = Endpoint::parse("the server's address", &format!("http://{address}"))?;
                return Ok(());
            }
            if !self.is_running() {
                // Its last words may still be in the pipe.
                self.kill().await?;
                let error = Error::new("the server ended before its port accepted a connection");
                return Err(error
                    .help("it has to listen on PORT, or {port}, and keep running")
                    .inconclusive());
            }
            if Instant::now() >= deadline {
                let waited = duration::show(self.command.start_timeout);
                let error = Error::new(format!("the server's port accepted no connection within {waited}"));
                return Err(error
                    .help("it has to listen on PORT, or {port}. If it is slow to start, raise --timeout")
                    .inconclusive());
            }
            sleep(POLL).await;
        }
    }

    /// A worker has no port to show that it is ready, and on a busy machine it may be slow to start.
    pub async fn until_at_rest(&self) {
        if let Some(running) = &self.running {
            let _ = timeout(Duration::from_micros(self.command.start_timeout), running.until_at_rest()).await;
        }
    }

    /// A server that binds `localhost` may have either address.
    async fn accepting_at(&self) -> Option<SocketAddr> {
        for address in
            [(Ipv4Addr::LOCALHOST, self.port).into(), SocketAddr::from((Ipv6Addr::LOCALHOST, self.port))]
        {
            if TcpStream::connect(address).await.is_ok() {
                return Some(address);
            }
        }
        None
    }

    pub fn is_running(&mut self) -> bool {
        self.running.as_mut().is_some_and(Running::is_alive)
    }

    /// Fails if the port stays open, because then the server has not met the kill that the probe is about.
    pub async fn kill(&mut self) -> Result<()> {
        let Some(running) = self.running.take() else { return Ok(()) };
        let printed = running.kill().await.stderr;
        if !printed.trim().is_empty() {
            self.earlier_stderr = printed;
        }
        let deadline = Instant::now() + TIME_TO_DIE;
        while self.command.listens && self.accepting_at().await.is_some() {
            if Instant::now() >= deadline {
                let error = Error::new("the server's port is still open after the kill");
                return Err(error.help("run the server as a process of the command, and not in a container or a service manager").inconclusive());
            }
            sleep(POLL).await;
        }
        Ok(())
    }

    pub fn stderr(&self) -> String {
        self.earlier_stderr.clone() + &self.running.as_ref().map(Running::stderr_so_far).unwrap_or_default()
    }
}

/// A server binds its port only some time after it was picked, and a check that runs beside this one could pick
/// it too. So each check holds the UDP port of that number, which is in no server's way, and returns that.
fn free_port() -> Result<(u16, UdpSocket)> {
    for _ in 0..PORTS_TO_TRY {
        let port = PORTS.start + (unpredictable() % PORTS.len() as u64) as u16;
        if let Ok(reservation) = UdpSocket::bind((Ipv4Addr::LOCALHOST, port))
            && !is_taken(port)
        {
            return Ok((port, reservation));
        }
    }
    Err(Error::new(format!("found no free port from {} to {}", PORTS.start, PORTS.end - 1)).inconclusive())
}

/// Windows lets one address be bound while another socket has all of them, so both ways are tried.
fn is_taken(port: u16) -> bool {
    let is_in_use = |socket: io::Result<TcpSocket>, host: IpAddr| {
        let bound = socket.and_then(|socket| socket.bind(SocketAddr::new(host, port)));
        // Any other error says that this machine has no such address.
        bound.is_err_and(|error| matches!(error.kind(), ErrorKind::AddrInUse | ErrorKind::PermissionDenied))
    };
    is_in_use(TcpSocket::new_v4(), Ipv4Addr::LOCALHOST.into())
        || is_in_use(TcpSocket::new_v4(), Ipv4Addr::UNSPECIFIED.into())
        || is_in_use(TcpSocket::new_v6(), Ipv6Addr::LOCALHOST.into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_port_is_below_those_that_the_system_hands_out_and_not_one_in_use() {
        let (port, _reservation) = super::free_port().unwrap();
        assert!(port < 32_768);
        assert!(std::net::UdpSocket::bind(("127.0.0.1", port)).is_err(), "another check could pick it");
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        assert!(super::is_taken(listener.local_addr().unwrap().port()));
    }
}
