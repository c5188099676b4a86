//! Reaches an HTTPS service through the proxy that `HTTPS_PROXY` names.
//!
//! A tunnel passes bytes on, so the proxy cannot repeat a request. Plain HTTP never goes through one,
//! because there a proxy could, and a check would blame the wrong party.

use std::io;
use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::Endpoint;
use crate::core::input::word::clip;

const MAX_REPLY_BYTES: u64 = 16 << 10;

/// A variable of the environment that names a proxy.
pub(super) struct ProxySetting {
    pub variable: String,
    url: String,
}

fn variable(name: &str) -> Option<(String, String)> {
    [name.to_lowercase(), name.to_owned()].into_iter().find_map(|name| {
        let value = std::env::var(&name).ok().filter(|value| !value.trim().is_empty())?;
        Some((name, value.trim().to_owned()))
    })
}

impl ProxySetting {
    /// The one that the environment has for this service. This machine is always reached directly.
    pub fn find(service: &Endpoint) -> Option<Self> {
        let exceptions = variable("NO_PROXY").unwrap_or_default().1;
        if service.is_loopback() || exceptions.split([',', ' ']).any(|entry| covers(entry, service)) {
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

    /// Its errors do not repeat the proxy's URL, which may hold a password.
    pub async fn tunnel_to(&self, service: &Endpoint) -> io::Result<TcpStream> {
        let address = self.url.split_once("://").map_or(&*self.url, |(_, rest)| rest);
        let (credentials, address) = address.rsplit_once('@').unwrap_or(("", address));
        let proxy = Endpoint::parse(&self.variable, &format!("http://{address}"))
            .map_err(|error| io::Error::other(error.message))?;
        let authority: Uri = service.authority().parse().map_err(io::Error::other)?;
        let target = format!("{}:{}", authority.host().unwrap_or_default(), service.port());
        let mut request =
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\nUser-Agent: {}\r\n", super::USER_AGENT);
        if !credentials.is_empty() {
            let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
            let decoded: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
            request += &format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(decoded));
        }
        let mut stream = TcpStream::connect((proxy.host(), proxy.port())).await?;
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

/// Whether an entry of `NO_PROXY` stands for the service: `*`, its domain, or a network that has its address.
fn covers(entry: &str, service: &Endpoint) -> bool {
    let host = service.host().to_lowercase();
    if let Some((network, bits)) = entry.split_once('/') {
        return match (network.parse(), host.parse(), bits.parse::<u32>()) {
            (Ok(IpAddr::V4(network)), Ok(IpAddr::V4(own)), Ok(bits)) => {
                (network.to_bits() ^ own.to_bits()).leading_zeros() >= bits
            }
            (Ok(IpAddr::V6(network)), Ok(IpAddr::V6(own)), Ok(bits)) => {
                (network.to_bits() ^ own.to_bits()).leading_zeros() >= bits
            }
            _ => false,
        };
    }
    let domain = entry.strip_suffix(&format!(":{}", service.port())).unwrap_or(entry);
    let domain = domain.trim_matches(['*', '.', '[', ']']).to_lowercase();
    entry == "*" || (!domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_covers_its_domain_or_its_network_and_nothing_else() {
        let is_covered = |entry, url| covers(entry, &Endpoint::parse("", url).unwrap());
        for entry in ["*", "shop.example", ".shop.example", "*.Shop.example", "api.shop.example:443"] {
            assert!(is_covered(entry, "https://api.shop.example"), "{entry}");
        }
        for entry in ["", "hop.example", "api.shop.example:8443", "10.0.0.0/8"] {
            assert!(!is_covered(entry, "https://api.shop.example"), "{entry}");
        }
        assert!(
            is_covered("192.0.2.0/24", "https://192.0.2.7")
                && !is_covered("192.0.2.0/30", "https://192.0.2.7")
        );
    }
}
