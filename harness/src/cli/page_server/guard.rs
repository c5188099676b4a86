//! Keeps other web sites from using the server through a visitor's browser.

use std::net::IpAddr;

use hyper::http::request::Parts;
use hyper::http::uri::Authority;

/// Why a request is refused, if it is. Any DNS name could be pointed at this machine, so only
/// `localhost` and addresses count as ours.
pub(super) fn refusal(request: &Parts, bound: IpAddr) -> Option<&'static str> {
    let header = |name: &str| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header("host").unwrap_or_default();
    let is_ours = |name: &str| match name.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback() || address == bound || bound.is_unspecified(),
        Err(_) => name.eq_ignore_ascii_case("localhost"),
    };
    if host.contains('@') || !host.parse().is_ok_and(|authority: Authority| is_ours(authority.host())) {
        return Some("The Host is not this server. Use the address that retrylab printed.");
    }
    let has_foreign_origin =
        header("origin").is_some_and(|origin| origin.strip_prefix("http://") != Some(host));
    // A link from elsewhere may open the page, but nothing from elsewhere may start work.
    let is_foreign_call = request.uri.path().starts_with("/api/")
        && matches!(header("sec-fetch-site"), Some("cross-site" | "same-site"));
    if has_foreign_origin || is_foreign_call {
        return Some("Requests from another origin are refused.");
    }
    None
}
