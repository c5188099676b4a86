//! Which host a request is for, and which hosts are let through.

use std::fmt::{self, Display};

use hyper::Request;
use hyper::header::HOST;

use crate::check::wire::http::Endpoint;
use crate::core::error::{Error, Result};

/// A host that `--let-through` names. Without a port it stands for all its ports.
#[derive(Clone, Debug)]
pub struct LetThrough {
    host: String,
    port: Option<u16>,
}

impl LetThrough {
    /// It takes the host's URL too, since that is what people have at hand.
    pub fn parse(text: &str) -> Result<Self> {
        let url = if text.contains("://") { text.to_owned() } else { format!("https://{}", text.trim()) };
        let is_one_host = |url: &Endpoint| url.target() == "/" && !url.host().contains(['*', ',']);
        let Some(url) = Endpoint::parse("", &url).ok().filter(is_one_host) else {
            let error = Error::new("give one host, with no path and no *");
            return Err(error.help("write it as in api.openai.com or auth.example.com:8443"));
        };
        Ok(Self { host: bare_name(&url), port: url.written_port() })
    }

    pub(super) fn covers(&self, service: &Endpoint) -> bool {
        self.host == bare_name(service) && self.port.is_none_or(|port| port == service.port())
    }
}

impl Display for LetThrough {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&with_port(&self.host, self.port))
    }
}

/// Tells the hosts of one run's requests apart.
#[derive(Clone, Debug)]
pub struct Hosts {
    /// The stand-in's own address. A call to it is for no other host.
    pub(super) own: Endpoint,
    pub(super) let_through: Vec<LetThrough>,
}

impl Hosts {
    /// The service that `request` is meant for. `None` if that is the stand-in itself.
    pub fn service_of<B>(&self, request: &Request<B>) -> Option<Endpoint> {
        let authority = match request.uri().authority() {
            Some(authority) => authority.as_str(),
            None => request.headers().get(HOST)?.to_str().ok()?,
        };
        let without_login = authority.rsplit('@').next()?;
        // A request without a scheme has come through a tunnel.
        let scheme = request.uri().scheme_str().unwrap_or("https");
        let service = Endpoint::parse("", &format!("{scheme}://{without_login}")).ok()?;
        if service.is_loopback() && service.port() == self.own.port() { None } else { Some(service) }
    }

    /// Where to pass `request` on to, if it is a plain proxy request for a host that is let through.
    pub fn let_through_to<B>(&self, request: &Request<B>) -> Option<Endpoint> {
        let service = self.service_of(request).filter(|_| request.uri().scheme().is_some())?;
        if self.let_through.iter().any(|host| host.covers(&service)) { Some(service) } else { None }
    }
}

/// How reports and flags name the host of `service`: in small letters, and with its port only if that is unusual.
pub fn host_name(service: &Endpoint) -> String {
    with_port(&bare_name(service), service.written_port().filter(|port| ![80, 443].contains(port)))
}

/// A dot at the end of a name changes nothing about which host it is.
pub(super) fn bare_name(service: &Endpoint) -> String {
    service.host().trim_end_matches('.').to_lowercase()
}

fn with_port(host: &str, port: Option<u16>) -> String {
    let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
    match port {
        Some(port) => format!("{host}:{port}"),
        None => host,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Endpoint {
        Endpoint::parse("", text).unwrap()
    }

    #[test]
    fn only_the_very_host_that_is_named_is_let_through() {
        for (flag, service, is_covered) in [
            ("a.invalid", "https://A.invalid.:443", true),
            ("a.invalid", "http://a.invalid:8080", true),
            ("https://a.invalid/", "https://a.invalid", true),
            ("[::1]:9", "https://[::1]:9", true),
            ("a.invalid:443", "https://a.invalid", true),
            ("a.invalid:8443", "https://a.invalid", false),
            ("a.invalid", "https://api.a.invalid", false),
            ("a.invalid", "https://aa.invalid", false),
        ] {
            assert_eq!(
                LetThrough::parse(flag).unwrap().covers(&url(service)),
                is_covered,
                "{flag} {service}"
            );
        }
        for flag in ["", "*", "*.a.invalid", "a.invalid/v1", "a.invalid,b.invalid", "a b", "me:pw@a.invalid"]
        {
            assert!(LetThrough::parse(flag).is_err(), "{flag}");
        }
    }

    #[test]
    fn a_host_has_one_name_however_it_is_written_and_the_stand_in_has_none() {
        let hosts = Hosts { own: url("http://127.0.0.1:9"), let_through: Vec::new() };
        for (target, header, expected) in [
            ("/a", "API.shop.invalid:443", Some("api.shop.invalid")),
            ("/a", "shop.invalid.:8443", Some("shop.invalid:8443")),
            ("http://me:pw@shop.invalid:80/a", "other.invalid", Some("shop.invalid")),
            ("/a", "[2001:db8::1]", Some("[2001:db8::1]")),
            ("/a", "localhost:10", Some("localhost:10")),
            ("/a", "localhost:9", None),
            ("http://127.0.0.1:9/a", "127.0.0.1:9", None),
        ] {
            let request = Request::get(target).header(HOST, header).body(()).unwrap();
            assert_eq!(hosts.service_of(&request).as_ref().map(host_name).as_deref(), expected, "{header}");
        }
    }
}
