//! What the profile's JSON Schema refuses, and retrylab runs all the same.
//!
//! Files like these have run before, so each is a warning. Another client would refuse them.

use core::net::Ipv6Addr;

use http::Uri;

use crate::core::error::{Error, Result};
use crate::core::input::Node;

/// `root` is a profile that has been read without an error.
pub fn warnings(root: &Node<'_>) -> Result<Vec<Error>> {
    let profile = root.open_table()?;
    let mut found = Vec::new();
    if let Some(schema) = profile.get("$schema").filter(|schema| schema.as_text() == Some("")) {
        found.push(schema.must("not be empty"));
    }
    let origin = profile.require("origin")?;
    found.extend(bad_length(origin, 256));
    let canonical = canonical_origin(origin.text()?);
    if canonical != origin.text()? {
        found.push(origin.must(format!("be written as {canonical}")));
    }
    for action in profile.items("actions") {
        let action = action.open_table()?;
        let openapi = action.require("openapi")?;
        found.extend(bad_length(openapi, 256));
        if openapi.text()?.split('/').skip(1).any(str::is_empty) {
            found.push(openapi.must("have a name after each `/`"));
        }
        let states = action.require("evidence")?.open_table()?.items("successValues");
        found.extend(states.iter().filter_map(|state| bad_length(state, 64)));
    }
    let help = "retrylab goes on, but the Agentic profile does not allow this, and other clients refuse it";
    Ok(found.into_iter().map(|warning| warning.help(help)).collect())
}

fn bad_length(node: &Node<'_>, most: usize) -> Option<Error> {
    let length = node.as_text()?.chars().count();
    if (1..=most).contains(&length) { None } else { Some(node.must(format!("have 1 to {most} characters"))) }
}

/// In lower case, with the short form of an IPv6 address, and without the scheme's own port.
fn canonical_origin(origin: &str) -> String {
    let uri: Uri = origin.to_lowercase().parse().unwrap_or_default();
    let (scheme, host) = (uri.scheme_str().unwrap_or_default(), uri.host().unwrap_or_default());
    let host = match host.trim_matches(['[', ']']).parse::<Ipv6Addr>() {
        Ok(address) => format!("[{address}]"),
        Err(_) => host.to_owned(),
    };
    match (scheme, uri.port_u16()) {
        (_, None) | ("https", Some(443)) | ("http", Some(80)) => format!("{scheme}://{host}"),
        (_, Some(port)) => format!("{scheme}://{host}:{port}"),
    }
}
