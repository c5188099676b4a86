//! What a program sent that did not become a call. It may have been a write, so nothing can pass with it.

use retrylab_mock_service::http::inspect::{Flaw, Refusal};

use super::id::looks_random;
use crate::check::wire::intercept::ProxyTrouble;
use crate::core::input::word::clip;

#[derive(Clone, Debug, PartialEq)]
pub enum Unreadable {
    /// The gateway turned a request away before it became a call.
    Refused(Refusal),
    /// The calls are too many, or too large together, to be kept.
    TooMuch,
    /// It called an MCP tool that retrylab does not serve.
    UnknownTool,
    /// The proxy of `--intercept` could not open one of its connections.
    Proxy(ProxyTrouble),
}

impl Unreadable {
    /// The same in every run, so that runs which met the same request share one story.
    pub fn refused(refusal: Refusal) -> Self {
        let Refusal::Flawed(request, flaw) = refusal else { return Self::Refused(refusal) };
        let segments: Vec<&str> =
            request.split('/').map(|segment| if looks_random(segment) { "*" } else { segment }).collect();
        Self::Refused(Refusal::Flawed(clip(&segments.join("/"), 100), flaw))
    }

    /// What the program did, and what would help, to follow "the command" or "the program".
    /// `variable` is the one from which it has our URL.
    pub fn text(&self, variable: &str) -> String {
        match self {
            Self::Refused(Refusal::TooLarge(limit)) => format!("sent a body over the limit of {} MiB, and got 413. Use smaller test data", limit >> 20),
            Self::Refused(Refusal::Http2) => "speaks HTTP/2, as gRPC does, and retrylab speaks only HTTP/1.1. Have the client use HTTP/1.1, or its REST transport".to_owned(),
            Self::Refused(Refusal::Tls) => format!("began a TLS handshake, but {variable} is plain HTTP. Have the client use http://"),
            Self::Refused(Refusal::NotHttp) => format!("sent bytes that are not HTTP, which may have been a write. Send only HTTP/1.1 to {variable}, and check that each Content-Length counts the bytes of its body"),
            Self::Refused(Refusal::NoRoom) => "sent more at once than retrylab can hold, and got 503. Use a smaller job".to_owned(),
            Self::Refused(Refusal::Flawed(request, flaw)) => flaw_text(request, *flaw, variable),
            Self::UnknownTool => "called a tool that is not served. Give your own tools with --tools FILE".to_owned(),
            Self::Proxy(trouble) => proxy_text(trouble),
            Self::TooMuch => "made over 10,000 calls, or sent over 64 MiB, which is more than retrylab keeps. Use a smaller job, or put a limit on its retries".to_owned(),
        }
    }
}

fn proxy_text(trouble: &ProxyTrouble) -> String {
    match trouble {
        ProxyTrouble::CertificateRefused(host) => {
            let for_stripe = if host.contains("stripe") {
                " With Stripe's SDK for Python, set stripe.ca_bundle_path = os.environ[\"SSL_CERT_FILE\"]."
            } else {
                ""
            };
            format!(
                "refused the certificate for {host}, so its calls there were not seen. Its client may bring its own roots: set those to the file that SSL_CERT_FILE names.{for_stripe} If you know that it writes nothing there, --let-through {host} sends those calls to the real host"
            )
        }
        ProxyTrouble::OnlyHttp2(host) => format!(
            "speaks only HTTP/2 to {host}, as gRPC does, and retrylab speaks only HTTP/1.1. Have the client use its REST transport. If you know that it writes nothing there, --let-through {host} sends those calls to the real host"
        ),
        ProxyTrouble::Handshake(host, cause) => format!(
            "could not agree on TLS with the stand-in for {host}: {cause}. Its client needs TLS 1.2 or 1.3, and ECDSA"
        ),
        ProxyTrouble::NoHostNamed => "began TLS at the proxy's port, and named no host. Have the client use HTTPS_PROXY as a plain HTTP proxy, or give it a host name in place of an IP address".to_owned(),
        ProxyTrouble::Unreachable(host, cause) => format!(
            "called {host}, which is let through and could not be reached: {cause}. Check that host, or leave it out of --let-through"
        ),
    }
}

fn flaw_text(request: &str, flaw: Flaw, variable: &str) -> String {
    let (why, fix) = match flaw {
        Flaw::Tunnel => {
            return format!(
                "sent {request}, to open a tunnel in which no write can be seen. Give it {variable} as the service's URL and not as its proxy, or add --intercept"
            );
        }
        Flaw::WebSocket => {
            return format!(
                "asked for a WebSocket with {request}, on which no write can be seen. Have the client use plain requests"
            );
        }
        Flaw::Url => ("its URL has a raw character such as a space or a `\"`", "Percent-encode the URL"),
        Flaw::Header => (
            "its version or a header is malformed",
            "Look for a space in a name, a line break in a value, or a bad Content-Length",
        ),
        Flaw::HeadTooLarge => {
            ("its URL and headers are over 32 KiB, or it has over 100 headers", "Send less in them")
        }
        Flaw::Chunks => {
            ("the chunks of its body are malformed", "Leave Transfer-Encoding to the HTTP library")
        }
        Flaw::CutShort => {
            ("it stopped before its end", "Check that its Content-Length counts the bytes of its body")
        }
    };
    format!(
        "sent {request}, which could not be parsed because {why}. If that is a write, it went unseen. {fix}"
    )
}
