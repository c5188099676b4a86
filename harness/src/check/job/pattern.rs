//! An operation as a flag names it: `POST /orders`, `PUT api.example.com/items/*`, `PutItem` or `POST / PutItem`.

use super::operation::{ANY_SEGMENT, JobOperation};
use crate::check::secrets::HIDDEN;
use crate::check::wire::http::Endpoint;
use crate::check::wire::intercept::host_name;
use crate::core::error::{Error, Result};

const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];
const READING_METHODS: [&str; 3] = ["GET", "HEAD", "OPTIONS"];

#[derive(Clone, Debug)]
pub struct OperationPattern {
    pub written: String,
    method: Option<String>,
    /// Without one, it matches on every host.
    host: Option<String>,
    path: Option<String>,
    name: Option<String>,
    /// It reads as a host, but an RPC may have such a name too, as `orders.create` shows.
    may_be_a_name: bool,
}

impl OperationPattern {
    pub fn parse(text: &str) -> Result<Self> {
        let refusal =
            |why: &str| Error::new(why).help("write it as in 'POST /orders', 'PUT /orders/*' or 'PutItem'");
        if text.contains('?') {
            return Err(refusal("give a path without a query"));
        }
        let words: Vec<&str> = text.split_whitespace().collect();
        let is_method = |word: &str| METHODS.contains(&&*word.to_uppercase());
        let (method, address, name) = match words[..] {
            [] => return Err(refusal("name an operation")),
            [first, ..] if is_address(first) => (None, Some(first), &words[1..]),
            [first, second, ..] if second.starts_with('/') || (is_method(first) && is_address(second)) => {
                (Some(first.to_uppercase()), Some(second), &words[2..])
            }
            [first, ..] if is_method(first) && (words.len() > 1 || METHODS.contains(&first)) => {
                return Err(refusal("a method needs a path that starts with /"));
            }
            _ => (None, None, &words[..]),
        };
        let (host, path) = address.map(host_and_path).transpose()?.unwrap_or_default();
        Ok(Self {
            written: text.trim().to_owned(),
            may_be_a_name: host.is_some() && method.is_none() && !text.contains("://"),
            method: method.or(path.as_ref().map(|_| "POST".to_owned())),
            name: if name.is_empty() { None } else { Some(name.join(" ")) },
            host,
            path,
        })
    }

    /// For a command that has no `--intercept`, where a pattern with a host could match nothing.
    pub fn parse_without_host(text: &str) -> Result<Self> {
        let pattern = Self::parse(text)?;
        if pattern.needs_a_host() {
            return Err(Error::new("give a path without a host").help("write it as in 'POST /orders'"));
        }
        Ok(pattern)
    }

    /// Whether only a call that `--intercept` has caught can match it.
    pub fn needs_a_host(&self) -> bool {
        self.host.is_some() && !self.may_be_a_name
    }

    pub fn matches(&self, operation: &JobOperation) -> bool {
        let has_method = match (&self.method, &self.host) {
            (Some(method), _) => *method == operation.method,
            // `--submit api.example.com` must not make a write of each GET.
            (None, Some(_)) => !READING_METHODS.contains(&&*operation.method),
            (None, None) => true,
        };
        let has_name = self.name.as_ref().is_none_or(|name| is_named(operation, name));
        (has_method && has_name && self.has_address(operation))
            || (self.may_be_a_name && is_named(operation, &self.written))
    }

    /// Whether it names a PUT to where `operation` goes.
    pub fn puts(&self, operation: &JobOperation) -> bool {
        self.method.as_deref() == Some("PUT") && self.has_address(operation)
    }

    fn has_address(&self, operation: &JobOperation) -> bool {
        let has_host = |wanted: &String| operation.host.as_ref().is_some_and(|host| fits(wanted, host, '.'));
        self.host.as_ref().is_none_or(has_host)
            && self.path.as_ref().is_none_or(|wanted| fits(wanted, &operation.path, '/'))
    }
}

/// Whether it is a path, a URL, or a host with or without a path.
fn is_address(word: &str) -> bool {
    let start = word.split('/').next().unwrap_or_default();
    let is_host = (start.contains(['.', ':']) || start == "localhost")
        && Endpoint::parse("", &format!("https://{start}")).is_ok();
    start.is_empty() || is_host || word.contains("://")
}

fn host_and_path(address: &str) -> Result<(Option<String>, Option<String>)> {
    let (scheme, rest) = address.split_once("://").unwrap_or(("https", address));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = if address.starts_with('/') {
        None
    } else {
        Some(host_name(&Endpoint::parse("the operation", &format!("{scheme}://{authority}"))?))
    };
    Ok((host, if path.is_empty() { None } else { Some(path.to_owned()) }))
}

/// `PutItem` stands for `DynamoDB_20120810.PutItem`, and a tool's name for its `tools/call`.
fn is_named(operation: &JobOperation, wanted: &str) -> bool {
    let before = operation.name.as_ref().and_then(|name| name.strip_suffix(wanted));
    before.is_some_and(|before| before.is_empty() || before.ends_with(['.', ' ']))
}

/// Compares a path by its segments, or a host by its labels.
fn fits(pattern: &str, text: &str, separator: char) -> bool {
    let part_fits = |(wanted, part): (&str, &str)| {
        // A flag that is copied from a report has no token in its path.
        let is_open = wanted == ANY_SEGMENT || wanted.starts_with('{') || wanted.ends_with(HIDDEN);
        wanted == part || (is_open && !part.is_empty())
    };
    pattern.split(separator).count() == text.split(separator).count()
        && pattern.split(separator).zip(text.split(separator)).all(part_fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operation(method: &str, host: Option<&str>, name: Option<&str>) -> JobOperation {
        let (host, name) = (host.map(str::to_owned), name.map(str::to_owned));
        JobOperation { method: method.to_owned(), host, path: "/orders".to_owned(), name }
    }

    fn matches(pattern: &str, operation: &JobOperation) -> bool {
        OperationPattern::parse(pattern).unwrap().matches(operation)
    }

    #[test]
    fn a_pattern_with_a_host_matches_only_there_and_one_without_anywhere() {
        let (here, elsewhere) = (Some("api.shop.invalid"), Some("api.mail.invalid"));
        for pattern in [
            "POST api.shop.invalid/orders",
            "post https://API.shop.invalid:443/orders",
            "api.shop.invalid/*",
            "*.shop.invalid/orders",
            "POST api.shop.invalid",
            "api.shop.invalid",
            "https://api.shop.invalid",
        ] {
            assert!(matches(pattern, &operation("POST", here, None)), "{pattern}");
            for other in [
                operation("POST", elsewhere, None),
                operation("POST", None, None),
                operation("GET", here, None),
            ] {
                assert!(!matches(pattern, &other), "{pattern} {other}");
            }
        }
        assert!(matches("POST /orders", &operation("POST", here, None)));
    }

    #[test]
    fn an_operation_as_a_report_shows_it_matches_itself() {
        for host in [None, Some("shop.invalid:8443"), Some("[2001:db8::1]")] {
            for name in [None, Some("tools/call create_ticket"), Some("tools/call orders.create")] {
                let operation = operation("POST", host, name);
                assert!(matches(&operation.to_string(), &operation), "{operation}");
            }
        }
    }

    #[test]
    fn a_name_that_reads_as_a_host_is_still_a_name() {
        for name in ["orders.create", "billing.v1/charge", "DynamoDB_20120810.PutItem", "mutation orders.add"]
        {
            assert!(matches(name, &operation("POST", None, Some(name))), "{name}");
            assert!(!OperationPattern::parse(name).unwrap().needs_a_host(), "{name}");
        }
    }
}
