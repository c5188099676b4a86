//! Where a user's database is, as a variable of the environment says.
//!
//! - Only the host and the port of its URL are ever rewritten.
//! - No error repeats the URL, which may hold a password.
//!
//! For example, `postgres://me:hush@localhost/shop` becomes `postgres://me:hush@127.0.0.1:40123/shop`.

mod refusals;
mod scheme;
#[cfg(test)]
mod tests;
mod url;

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use tokio::net::TcpStream;

use self::refusals::{Environment, refuse_detours, refuse_sqlite, refuse_tls};
pub(super) use self::scheme::StoreProtocol;
use self::url::{DatabaseUrl, UrlFlaw};
use crate::core::error::{Error, Result};

const LONGEST_CONNECT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Database {
    pub variable: String,
    pub(super) protocol: StoreProtocol,
    pub(super) login: PostgresLogin,
    url: DatabaseUrl,
    /// Without the brackets of an IPv6 address.
    host: String,
    port: u16,
}

/// What a connection of retrylab's own needs, to see what the program sees.
#[derive(Clone)]
pub(super) struct PostgresLogin {
    pub user: String,
    pub password: Option<String>,
    pub database: Option<String>,
    pub options: Option<String>,
    pub search_path: Option<String>,
}

impl Database {
    pub fn from_variable(name: &str, allow_remote: bool) -> Result<Self> {
        let environment = |name: &str| {
            let value = std::env::var_os(name)?.to_string_lossy().into_owned();
            if value.trim().is_empty() { None } else { Some(value) }
        };
        Self::read(name, allow_remote, &environment)
    }

    pub(super) fn read(name: &str, allow_remote: bool, environment: Environment) -> Result<Self> {
        let url = url_in(name, environment)?;
        refuse_tls(name, &url, environment)?;
        refuse_detours(name, &url, environment)?;
        let (host, port) = host_and_port(name, &url, environment)?;
        let is_loopback =
            host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        if !is_loopback && !allow_remote {
            return Err(Error::new(format!(
                "{host}, in {name}, is not this machine, and this command writes real data"
            ))
            .help("pass --allow-remote if it is a test system that you may write to"));
        }
        let (protocol, login) = (scheme::protocol(&url.scheme), login(&url, environment));
        Ok(Self { variable: name.to_owned(), protocol, login, url, host, port })
    }

    pub fn is_postgres(&self) -> bool {
        self.protocol == StoreProtocol::Postgres
    }

    pub(super) fn url_at(&self, address: SocketAddr) -> String {
        self.url.with_host_and_port(&address.to_string())
    }

    /// Goes to the real database.
    pub(super) async fn connect(&self) -> Result<TcpStream> {
        let Self { variable, host, port, .. } = self;
        let problem = match tokio::time::timeout(LONGEST_CONNECT, TcpStream::connect((&**host, *port))).await
        {
            Ok(Ok(stream)) => return Ok(stream),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {} s", LONGEST_CONNECT.as_secs()),
        };
        Err(Error::new(format!(
            "cannot connect to the database in {variable}, at {host} port {port}: {problem}"
        ))
        .help("start it first, or correct the URL")
        .inconclusive())
    }
}

fn url_in(name: &str, environment: Environment) -> Result<DatabaseUrl> {
    if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter))
    {
        // Parsing it keeps its password out of a report that repeats the command.
        let given = if DatabaseUrl::parse(name).is_ok() { "a URL" } else { "its value" };
        return Err(Error::new(format!("--database takes the name of a variable, and not {given}"))
            .help("put the URL in the variable that your program reads, and write --database DATABASE_URL, with no $"));
    }
    let example = format!("{name}=postgres://user:password@127.0.0.1:5432/shop");
    let Some(value) = environment(name) else {
        return Err(Error::new(format!("the variable {name} is not set, or is empty"))
            .help(format!("export the URL of a test database in it, as in {example}")));
    };
    refuse_sqlite(name, value.trim())?;
    DatabaseUrl::parse(value.trim()).map_err(|flaw| match flaw {
        UrlFlaw::NoUrl => Error::new(format!("the variable {name} does not hold a URL"))
            .help(format!("write it as in {example}")),
        UrlFlaw::UnclearHost => Error::new(format!("it is not clear where the host is in the URL in {name}"))
            .help("name one host, and in the password write @ as %40, / as %2F, # as %23 and ? as %3F"),
    })
}

fn host_and_port(name: &str, url: &DatabaseUrl, environment: Environment) -> Result<(String, u16)> {
    let refusal = |problem: &str| {
        Error::new(format!("the URL in {name} {problem}"))
            .help(format!("write it as in {}://user:password@127.0.0.1:PORT", url.scheme))
    };
    let written = url.host_and_port();
    let (host, port) = match written.rsplit_once(':') {
        Some(parts) if !written.ends_with(']') => parts,
        _ => (written, ""),
    };
    let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(inner) if inner.parse::<Ipv6Addr>().is_ok() => inner,
        // Celery's `redis://` and `amqp://` mean this machine.
        _ if host.is_empty() => "localhost",
        _ if host.chars().all(|letter| letter.is_alphanumeric() || "-._".contains(letter)) => host,
        _ => return Err(refusal("has no valid host")),
    };
    let reads_pgport = scheme::protocol(&url.scheme) == StoreProtocol::Postgres && !url.is_jdbc;
    let number = |text: &str| text.trim().parse().ok().filter(|port| *port != 0);
    let port = if !port.is_empty() {
        number(port).ok_or_else(|| refusal("has a port that is not a number from 1 to 65535"))?
    } else if let Some(port) = environment("PGPORT").filter(|_| reads_pgport) {
        number(&port).ok_or_else(|| refusal("has no port, and PGPORT does not hold one"))?
    } else {
        scheme::usual_port(&url.scheme)
            .ok_or_else(|| refusal("has no port, and its scheme has no usual one"))?
    };
    Ok((host.to_owned(), port))
}

fn login(url: &DatabaseUrl, environment: Environment) -> PostgresLogin {
    let user =
        url.user().or_else(|| ["PGUSER", "USER", "LOGNAME", "USERNAME"].into_iter().find_map(environment));
    let path = Some(url.path.clone()).filter(|path| !path.is_empty());
    // Prisma's `schema` is one name as it is spelt, and the others are lists as SQL would write them.
    let schema = url.parameter("schema").map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
    PostgresLogin {
        user: user.unwrap_or_else(|| "postgres".to_owned()),
        password: url.password().or_else(|| environment("PGPASSWORD")),
        database: url.parameter("dbname").or(path).or_else(|| environment("PGDATABASE")),
        options: url.parameter("options").or_else(|| environment("PGOPTIONS")),
        search_path: schema
            .or_else(|| url.parameter("currentschema"))
            .or_else(|| url.parameter("search_path")),
    }
}
