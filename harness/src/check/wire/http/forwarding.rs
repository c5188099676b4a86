//! What a proxy has to change in the headers that it passes on, by RFC 9110.

use hyper::header::{CONNECTION, CONTENT_LOCATION, HeaderName, HeaderValue, LOCATION, VIA};
use hyper::{HeaderMap, Version};

use super::endpoint::Endpoint;

/// Removes the headers that are about one connection and not about the message, and signs it.
/// `version` is the one in which the message came.
pub(super) fn pass_on(headers: &mut HeaderMap, version: Version) {
    let mut unwanted: Vec<HeaderName> = headers.keys().filter(|name| is_for_one_hop(name)).cloned().collect();
    let lists = headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    for name in lists.flat_map(|names| names.split(',')).map(str::trim) {
        // Nearly every message lists this one, and it is gone already.
        if !name.eq_ignore_ascii_case("keep-alive") {
            unwanted.extend(name.parse::<HeaderName>());
        }
    }
    for name in unwanted {
        headers.remove(name);
    }
    let via = if version == Version::HTTP_10 { "1.0 retrylab" } else { "1.1 retrylab" };
    headers.append(VIA, HeaderValue::from_static(via));
}

fn is_for_one_hop(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "connection"
            | "expect"
            | "keep-alive"
            | "proxy-authenticate"
            | "proxy-authorization"
            | "proxy-connection"
            | "te"
            | "transfer-encoding"
            | "upgrade"
    )
}

/// Points a reply's links to the service at the proxy, so that a client that follows one still meets
/// the faults. `own_host` is what the client called the proxy.
pub(super) fn lead_back(headers: &mut HeaderMap, service: &Endpoint, own_host: Option<&HeaderValue>) {
    for name in [LOCATION, CONTENT_LOCATION] {
        if let Some(link) = headers.get_mut(name)
            && let Some(own) = link.to_str().ok().and_then(|link| own_link(link, service, own_host))
        {
            *link = own;
        }
    }
}

/// `None` if the link does not lead to anything that the proxy serves.
fn own_link(link: &str, service: &Endpoint, own_host: Option<&HeaderValue>) -> Option<HeaderValue> {
    let (mut origin, mut path) = (String::new(), link);
    if let Some((scheme, rest)) =
        link.split_once("//").filter(|(scheme, _)| !scheme.contains(['/', '?', '#']))
    {
        let authority;
        (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let own_scheme = if service.is_tls() { "https:" } else { "http:" };
        let scheme = if scheme.is_empty() { own_scheme } else { scheme };
        if !service.same_server(&Endpoint::parse("", &format!("{scheme}//{authority}")).ok()?) {
            return None;
        }
        if let Some(host) = own_host {
            origin = format!("http://{}", host.to_str().ok()?);
        }
    } else if !link.starts_with('/') {
        return None;
    }
    // The proxy puts the service's path in front of every request, so the link must not have it too.
    let rest = path.strip_prefix(service.path().trim_end_matches('/'))?;
    match rest.chars().next() {
        Some('/') => format!("{origin}{rest}").parse().ok(),
        Some('?' | '#') | None => format!("{origin}/{rest}").parse().ok(),
        Some(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_link_to_the_service_is_led_back() {
        for (service, link, expected) in [
            ("http://127.0.0.1:9", "http://127.0.0.1:9/a?b#c", Some("http://proxy/a?b#c")),
            ("http://127.0.0.1:9", "http://localhost:9", Some("http://proxy/")),
            ("http://127.0.0.1:9", "//127.0.0.1:9/a", Some("http://proxy/a")),
            ("http://127.0.0.1:9", "http://127.0.0.1:99/a", None),
            ("http://127.0.0.1:9", "https://127.0.0.1:9/a", None),
            ("https://shop.example/v1/", "HTTPS://Shop.example:443/v1/a", Some("http://proxy/a")),
            ("https://shop.example/v1", "/v1/a?to=http://b", Some("/a?to=http://b")),
            ("https://shop.example/v1", "/v10/a", None),
            ("https://shop.example/v1", "a/b", None),
        ] {
            let service = Endpoint::parse("", service).unwrap();
            let own = own_link(link, &service, Some(&HeaderValue::from_static("proxy")));
            assert_eq!(own, expected.map(HeaderValue::from_static), "{link}");
        }
    }
}
