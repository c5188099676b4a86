//! The databases that a relay cannot stand in front of, each with its fix.

use super::scheme::{self, StoreProtocol};
use super::url::DatabaseUrl;
use crate::core::error::{Error, Result};

pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Each setting, with the variable that libpq reads in its absence, and the value that turns it off.
const TLS_SETTINGS: &[(&str, Option<&str>, &str)] = &[
    ("sslmode", Some("PGSSLMODE"), "disable"),
    ("channel_binding", Some("PGCHANNELBINDING"), "disable"),
    ("gssencmode", Some("PGGSSENCMODE"), "disable"),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), "postgres"),
    ("ssl-mode", None, "DISABLED"),
    ("ssl_mode", None, "DISABLED"),
    ("ssl", None, "false"),
    ("tls", None, "false"),
    ("requiressl", None, "false"),
    ("encrypt", None, "false"),
];
const DEMANDS: &[&str] = &["true", "1", "yes", "on", "require", "required", "no-verify", "direct", "strict"];

pub fn refuse_sqlite(variable: &str, value: &str) -> Result<()> {
    let value = value.to_ascii_lowercase();
    let is_sqlite = match value.split_once(':') {
        Some(("jdbc", rest)) => rest.starts_with("sqlite"),
        Some((scheme, _)) if scheme.len() > 1 => scheme.contains("sqlite") || scheme == "file",
        _ => [".db", ".sqlite", ".sqlite3", ":memory:"].iter().any(|ending| value.ends_with(ending)),
    };
    if !is_sqlite {
        return Ok(());
    }
    Err(Error::new(format!("{variable} names a file: SQLite has no socket, so its steps cannot be reached"))
        .help(format!("leave out --database {variable}, and count its rows with --count-cmd")))
}

/// Refuses a URL with which the program would connect to something other than the relay.
pub fn refuse_detours(variable: &str, url: &DatabaseUrl, environment: Environment) -> Result<()> {
    let is_postgres = scheme::protocol(&url.scheme) == StoreProtocol::Postgres;
    let host = url.host_and_port().to_ascii_lowercase();
    let fix =
        "write one host and its port after the login, as in postgres://user:password@127.0.0.1:5432/shop";
    let names_a_socket = scheme::is_unix_socket(&url.scheme)
        || host.starts_with("%2f")
        || url.parameter("host").is_some_and(|host| host.starts_with('/'))
        || ["socket", "unix_socket", "socketpath"].iter().any(|name| url.parameter(name).is_some());
    let problem = if names_a_socket {
        "names a Unix socket, and the relay needs TCP".to_owned()
    } else if let Some(name) = ["host", "hostaddr", "port"].iter().find(|name| url.parameter(name).is_some())
    {
        format!("has `{name}` in its query, which would lead past the relay")
    } else if is_postgres && (host.is_empty() || host.starts_with(':')) {
        "has no host, which means a Unix socket, and the relay needs TCP".to_owned()
    } else if host.contains([',', ';']) || url.path.contains("://") {
        "names several hosts, and the relay stands in front of one".to_owned()
    } else if is_postgres && environment("PGHOSTADDR").is_some() {
        return Err(Error::new(format!("PGHOSTADDR is set, which would lead past the relay for {variable}"))
            .help("unset it, and write that address as the URL's host"));
    } else {
        return Ok(());
    };
    Err(Error::new(format!("the URL in {variable} {problem}")).help(fix))
}

pub fn refuse_tls(variable: &str, url: &DatabaseUrl, environment: Environment) -> Result<()> {
    let refusal = |who: &str, fix: String| {
        Err(Error::new(format!("{who} demands TLS, and the relay cannot read what is encrypted"))
            .help(format!("{fix}, with a test database that allows plain connections")))
    };
    let the_url = format!("the URL in {variable}");
    if let Some(plain) = scheme::without_tls(&url.scheme) {
        return refusal(&the_url, format!("use {plain}:// in place of {}://", url.scheme));
    }
    let demands = |value: String| {
        let value = value.to_ascii_lowercase();
        DEMANDS.contains(&value.as_str()) || value.starts_with("verify") || value.starts_with('{')
    };
    let is_postgres = scheme::protocol(&url.scheme) == StoreProtocol::Postgres;
    for &(name, fallback, off) in TLS_SETTINGS {
        if let Some(value) = url.parameter(name) {
            if demands(value) {
                return refusal(&the_url, format!("write {name}={off} in it"));
            }
        } else if let Some(fallback) = fallback
            && is_postgres
            && environment(fallback).is_some_and(demands)
        {
            return refusal(fallback, format!("set {fallback}={off}"));
        }
    }
    Ok(())
}
