//! Reaches an HTTPS service through the proxy that `HTTPS_PROXY` names.
//!
//! A tunnel passes bytes on, so the proxy cannot repeat a request. Plain HTTP never goes through one,
//! because there a proxy could, and a check would blame the wrong party.

use std::io;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::endpoint::Endpoint;
use crate::core::input::word::clip;

const MAX_REPLY_BYTES: u64 = 16 << 10;
/// People leave these unescaped in a password, and the matcher would then misread the URL.
const ESCAPED_IN_LOGIN: &AsciiSet = &NON_ALPHANUMERIC.remove(b':').remove(b'%');

/// A variable of the environment that names a proxy.
pub(super) struct ProxySetting {
    pub variable: String,
    url: String,
}

/// `Matcher::from_env` does not say which variable it took, and lets an empty one hide the other spelling.
fn variable(name: &str) -> Option<(String, String)> {
    [name.to_lowercase(), name.to_owned()].into_iter().find_map(|name| {
        let value = std::env::var(&name).ok().filter(|value| !value.trim().is_empty())?;
        Some((name, value.trim().to_owned()))
    })
}

impl ProxySetting {
    /// The one that the environment has for this service. This machine is always reached directly.
    pub fn find(service: &Endpoint) -> Option<Self> {
        if service.is_loopback() || is_exception(&variable("NO_PROXY").unwrap_or_default().1, service) {
            return None;
        }
        let (variable, url) = variable(if service.is_tls() { "HTTPS_PROXY" } else { "HTTP_PROXY" })?;
        Some(Self { variable, url })
    }

    /// Whether a tunnel to the service can be made. Only a proxy that speaks plain HTTP can be asked for one.
    pub fn is_usable_for(&self, service: &Endpoint) -> bool {
        service.is_tls()
            && self.url.split_once("://").is_none_or(|(scheme, _)| scheme.eq_ignore_ascii_case("http"))
    }

    /// The proxy's address and credentials, or `None` if its URL cannot be read.
    fn parse(&self, service: &Endpoint) -> Option<Intercept> {
        let address = self.url.split_once("://").map_or(&*self.url, |(_, rest)| rest);
        let url = match address.rsplit_once('@') {
            Some((login, host)) => format!("http://{}@{host}", utf8_percent_encode(login, ESCAPED_IN_LOGIN)),
            None => format!("http://{address}"),
        };
        Matcher::builder().all(url).build().intercept(service.uri())
    }

    /// Its errors do not repeat the proxy's URL, which may hold a password.
    pub async fn tunnel_to(&self, service: &Endpoint, user_agent: &str) -> io::Result<TcpStream> {
        let unreadable = || io::Error::other(format!("{} is not an http or https URL", self.variable));
        let proxy = self.parse(service).ok_or_else(unreadable)?;
        let address = Endpoint::parse("", &proxy.uri().to_string()).map_err(|_| unreadable())?;
        let target = format!("{}:{}", service.uri().host().unwrap_or_default(), service.port());
        let mut request =
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\nUser-Agent: {user_agent}\r\n");
        if let Some(credentials) = proxy.basic_auth() {
            request += &format!("Proxy-Authorization: {}\r\n", credentials.to_str().unwrap_or_default());
        }
        let mut stream = TcpStream::connect((address.host(), address.port())).await?;
        stream.write_all(format!("{request}\r\n").as_bytes()).await?;

        // In TLS the client speaks first, so the reader cannot take anything that follows the reply.
        let mut lines = BufReader::new(&mut stream).take(MAX_REPLY_BYTES).lines();
        let status_line = lines.next_line().await?.unwrap_or_default();
        if !status_line.split(' ').nth(1).is_some_and(|status| status.starts_with('2')) {
            return Err(io::Error::other(format!("the proxy answered `{}`", clip(&status_line, 80))));
        }
        while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
        Ok(stream)
    }
}

/// Whether the list in `NO_PROXY` stands for the service: by `*`, its domain, or a network that has its address.
fn is_exception(list: &str, service: &Endpoint) -> bool {
    // The matcher knows neither spaces between entries, nor a port, `*.domain` or brackets in one.
    let own_port = format!(":{}", service.port());
    let mut entries = Vec::new();
    for entry in list.split([',', ' ']) {
        // To the matcher, `*` stands for every domain but for no address.
        if entry == "*" {
            return true;
        }
        entries.push(entry.strip_suffix(&own_port).unwrap_or(entry).trim_matches(['*', '.', '[', ']']));
    }
    Matcher::builder().all("proxy").no(entries.join(",")).build().intercept(service.uri()).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_covers_its_domain_or_its_network_and_nothing_else() {
        let is_covered = |entry, url| is_exception(entry, &Endpoint::parse("", url).unwrap());
        for entry in ["*", "shop.example", ".shop.example", "*.Shop.example", "api.shop.example:443"] {
            assert!(is_covered(entry, "https://api.shop.example"), "{entry}");
        }
        for entry in ["", "hop.example", "api.shop.example:8443", "10.0.0.0/8"] {
            assert!(!is_covered(entry, "https://api.shop.example"), "{entry}");
        }
        for list in ["192.0.2.0/24", "*", "a.example 192.0.2.7:443"] {
            assert!(is_covered(list, "https://192.0.2.7"), "{list}");
        }
        assert!(!is_covered("192.0.2.0/30", "https://192.0.2.7"));
    }
}
