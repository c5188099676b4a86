//! A URL that the user gave, and the headers that go with it.

use std::fmt;
use std::net::IpAddr;

use hyper::header::{HeaderName, HeaderValue};
use hyper::{HeaderMap, Uri};

use crate::core::error::{Error, Result};

/// An http or https URL. It is displayed without its query, which may hold a token.
#[derive(Clone, Debug, Default)]
pub struct Endpoint(Uri);

impl Endpoint {
    /// Its errors do not repeat the text, which may hold a password.
    pub fn parse(what: &str, text: &str) -> Result<Self> {
        let uri: Uri = text.trim().parse().unwrap_or_default();
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        let host = uri.host().unwrap_or_default();
        if authority.contains('@') {
            return Err(
                Error::new(format!("{what} holds credentials")).help("send them in an Authorization header")
            );
        }
        if !matches!(uri.scheme_str(), Some("http" | "https"))
            || host.is_empty()
            || authority != host && uri.port_u16().is_none()
        {
            return Err(Error::new(format!("{what} is not an http or https URL"))
                .help("write it as in http://127.0.0.1:8080/tickets"));
        }
        Ok(Self(uri))
    }

    pub(super) fn uri(&self) -> &Uri {
        &self.0
    }

    pub fn is_tls(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }

    /// Without the brackets of an IPv6 address.
    pub fn host(&self) -> &str {
        self.0.host().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.0.port_u16().unwrap_or(if self.is_tls() { 443 } else { 80 })
    }

    /// `None` if the URL leaves it to the scheme.
    pub fn written_port(&self) -> Option<u16> {
        self.0.port_u16()
    }

    pub fn authority(&self) -> &str {
        self.0.authority().map_or("", |authority| authority.as_str())
    }

    pub fn path(&self) -> &str {
        self.0.path()
    }

    /// The path with its query.
    pub fn target(&self) -> String {
        match self.0.query() {
            Some(query) => format!("{}?{query}", self.path()),
            None => self.path().to_owned(),
        }
    }

    /// The same URL, with `path` if it has none of its own.
    pub fn or_at(&self, path: &str) -> Self {
        if self.target() == "/" { self.at(path) } else { self.clone() }
    }

    /// Another path on the same host.
    pub fn at(&self, path: &str) -> Self {
        let scheme = self.0.scheme_str().unwrap_or_default();
        Self(format!("{scheme}://{}{path}", self.authority()).parse().unwrap_or_else(|_| self.0.clone()))
    }

    pub fn same_origin(&self, other: &Self) -> bool {
        self.host().eq_ignore_ascii_case(other.host())
            && (self.is_tls(), self.port()) == (other.is_tls(), other.port())
    }

    /// Like [`Self::same_origin`], and all the names of this machine count as one.
    pub fn same_server(&self, other: &Self) -> bool {
        let is_same_port = (self.is_tls(), self.port()) == (other.is_tls(), other.port());
        self.same_origin(other) || (is_same_port && self.is_loopback() && other.is_loopback())
    }

    pub fn is_loopback(&self) -> bool {
        self.host().eq_ignore_ascii_case("localhost")
            || self.host().parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// Refuses another machine unless the user has said that it may be written to.
    pub fn guard(self, allow_remote: bool) -> Result<Self> {
        if self.is_loopback() || allow_remote {
            return Ok(self);
        }
        let error =
            Error::new(format!("{} is not this machine, and this command writes real data", self.host()));
        Err(error.help("pass --allow-remote if it is a test system that you may write to"))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.path() == "/" { "" } else { self.path() };
        write!(out, "{}://{}{path}", self.0.scheme_str().unwrap_or_default(), self.authority())
    }
}

/// Reads `Name: value` lines. Its errors do not repeat them, since the values are often secret.
pub fn parse_headers(flag: &str, lines: &[String]) -> Result<HeaderMap> {
    let header = |line: &str| {
        let (name, value) = line.split_once(':')?;
        let mut value = HeaderValue::from_str(value.trim()).ok()?;
        value.set_sensitive(true);
        Some((name.trim().parse::<HeaderName>().ok()?, value))
    };
    let refusal = || {
        Error::new(format!("a {flag} is not a valid header")).help("write it as 'Name: value', on one line")
    };
    lines.iter().map(|line| header(line).ok_or_else(refusal)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_gets_past_the_guard_unasked() {
        let passes =
            |url, allow_remote| Endpoint::parse("it", url).and_then(|url| url.guard(allow_remote)).is_ok();
        for url in ["http://127.0.0.1:1", "https://LOCALHOST/a", "http://[::1]:1", "http://127.8.8.8"] {
            assert!(passes(url, false), "{url}");
        }
        for url in
            ["http://shop.example", "http://localhost.example", "http://127.0.0.1.example", "http://0.0.0.0"]
        {
            assert!(!passes(url, false) && passes(url, true), "{url}");
        }
        for url in
            ["http://127.0.0.1@shop.example", "ftp://127.0.0.1", "127.0.0.1:80", "http://127.0.0.1:99999"]
        {
            assert!(!passes(url, true), "{url}");
        }
    }
}
