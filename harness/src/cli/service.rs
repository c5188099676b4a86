//! The flags that say which service a command talks to, and how its effects are counted.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use hyper::header::HeaderName;
use hyper::{HeaderMap, Method};
use retrylab_mock_service::http::Submits;

use super::files;
use crate::error::{Error, Result};
use crate::live::check::{Counter, Effects};
use crate::live::faulty_service::FaultyServiceOptions;
use crate::live::http::{Endpoint, Upstream, parse_headers};
use crate::model::secret::{HIDDEN, Secrets, is_secret_name};
use crate::study::scenario::Scenario;
use crate::study::server_check::template::has_placeholder;

#[derive(clap::Args)]
pub struct UpstreamFlags {
    /// Put your own service behind the faults
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,
    /// Allow a host other than this machine
    #[arg(long)]
    pub allow_remote: bool,
}

impl UpstreamFlags {
    /// It refuses `scenarios` with a fault that only the built-in service can act out.
    pub fn endpoint<'s>(
        &self,
        scenarios: impl IntoIterator<Item = &'s Scenario>,
        is_mcp: bool,
    ) -> Result<Option<Endpoint>> {
        let Some(url) = &self.upstream else { return Ok(None) };
        let endpoint = Endpoint::parse("--upstream", url)?.guard(self.allow_remote)?;
        scenarios.into_iter().try_for_each(|scenario| check_upstream_faults(scenario, is_mcp))?;
        Ok(Some(endpoint))
    }
}

/// The flags of `serve`.
#[derive(clap::Args)]
pub struct ServiceFlags {
    /// Which requests are submits, as in 'POST /orders' [default: every POST and PATCH]
    #[arg(long, value_name = "'METHOD PATH'", value_parser = submits)]
    submit: Option<Submits>,
    /// The header that holds the idempotency key [default: Idempotency-Key]
    #[arg(long, value_name = "NAME")]
    key_header: Option<HeaderName>,
    /// The body of a success, in place of the ticket; {id} in it becomes the ticket's ID
    #[arg(long, value_name = "FILE", conflicts_with = "upstream")]
    reply: Option<PathBuf>,
    #[command(flatten)]
    upstream_flags: UpstreamFlags,
}

impl ServiceFlags {
    pub fn options(&self, scenarios: &[Scenario], is_mcp: bool) -> Result<FaultyServiceOptions> {
        let mut options = FaultyServiceOptions {
            submits: self.submit.clone().unwrap_or_default(),
            key_header: self.key_header.clone(),
            upstream: self.upstream_flags.endpoint(scenarios, is_mcp)?,
            ..FaultyServiceOptions::default()
        };
        options.api.answer_anything = true;
        options.api.success_body =
            files::read_if_given(self.reply.as_deref(), 1 << 20)?.map(|source| source.text);
        Ok(options)
    }
}

/// Some faults happen inside the service, so a proxy cannot cause them.
fn check_upstream_faults(scenario: &Scenario, is_mcp: bool) -> Result<()> {
    for rule in &scenario.rules {
        if let Err(error) = Upstream::check(&rule.fault, is_mcp) {
            return Err(Error { message: format!("{}: {}", scenario.name, error.message), ..error });
        }
    }
    Ok(())
}

fn submits(text: &str) -> Result<Submits> {
    let (method, path) = text.trim().split_once(' ').unwrap_or(("POST", text));
    match (method.to_uppercase().parse::<Method>(), path.trim()) {
        (Ok(method), path) if path.starts_with('/') && !path.contains(['?', ' ']) => {
            Ok(Submits::Only(method, path.to_owned()))
        }
        _ => Err(Error::new("give a method and a path without a query")
            .help("as in 'POST /orders' or 'PUT /orders/*'")),
    }
}

#[derive(clap::Args)]
pub struct Counting {
    /// A URL that lists your service's items as JSON
    #[arg(long, value_name = "URL", conflicts_with = "count_cmd")]
    list_url: Option<String>,
    /// A shell command that prints how many there are
    #[arg(long, value_name = "CMD")]
    pub count_cmd: Option<String>,
    /// A header for retrylab's own requests to your service, such as its credentials; repeatable
    #[arg(long = "header", short = 'H', value_name = "'NAME: VALUE'")]
    headers: Vec<String>,
}

impl Counting {
    pub fn headers(&self) -> Result<HeaderMap> {
        parse_headers("--header", &self.headers)
    }

    /// The headers go to the list only if it has the origin of `service`.
    pub fn effects(&self, service: &Endpoint, allow_remote: bool) -> Result<Option<Effects>> {
        Ok(match (&self.list_url, &self.count_cmd) {
            (Some(url), _) => {
                let url = Endpoint::parse("--list-url", url)?.guard(allow_remote)?;
                let mut headers = HeaderMap::new();
                for (name, value) in &self.headers()? {
                    // A header with a placeholder belongs to one write.
                    if url.same_origin(service) && !value.to_str().is_ok_and(has_placeholder) {
                        headers.append(name, value.clone());
                    }
                }
                Some(Effects { counter: Counter::List(url), headers })
            }
            (None, Some(line)) => {
                Some(Effects { counter: Counter::Command(line.clone()), headers: HeaderMap::new() })
            }
            (None, None) => None,
        })
    }

    pub fn is_given(&self) -> bool {
        self.list_url.is_some() || self.count_cmd.is_some() || !self.headers.is_empty()
    }
}

#[derive(clap::Args)]
pub struct Address {
    /// The address to listen on
    #[arg(long, value_name = "IP", default_value = "127.0.0.1", value_parser = ip)]
    host: IpAddr,
    /// The port; 0 picks a free one
    #[arg(long, default_value = "8080")]
    port: u16,
}

impl Address {
    pub fn socket(&self) -> SocketAddr {
        SocketAddr::new(self.host, self.port)
    }
}

fn ip(text: &str) -> Result<IpAddr> {
    let text = if text == "localhost" { "127.0.0.1" } else { text };
    text.parse().map_err(|_| Error::new("give an IP address, such as 127.0.0.1"))
}

/// The credentials that the user's command inherits, and may print.
pub fn secrets_in_environment() -> Secrets {
    let mut secrets = Secrets::default();
    for (name, value) in std::env::vars_os() {
        secrets.learn(&name.to_string_lossy(), &value.to_string_lossy());
    }
    secrets
}

/// retrylab's own headers are mostly there for credentials, so only these are repeated with their values.
const PLAIN_HEADERS: [&str; 6] =
    ["accept", "accept-encoding", "accept-language", "content-type", "host", "user-agent"];

/// The flags of this invocation without the `dropped` options and `switches`, and without the
/// values of headers that may be secret.
pub fn repeatable_flags(dropped: &[&str], switches: &[&str]) -> Vec<String> {
    let mut words = std::env::args_os()
        .skip(2)
        .map(|word| word.to_string_lossy().into_owned())
        .take_while(|word| word != "--");
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        // A flag's value is either attached to it, or the next word.
        let (flag, attached) = match (word.strip_prefix("-H"), word.split_once('=')) {
            (Some(""), _) => ("--header", None),
            (Some(value), _) => ("--header", Some(value)),
            (None, Some((flag, value))) => (flag, Some(value)),
            (None, None) => (word.as_str(), None),
        };
        let is_header = flag.ends_with("header") && !flag.ends_with("key-header");
        if is_header || dropped.contains(&flag) {
            let value = match attached {
                Some(value) => value.to_owned(),
                None => words.next().unwrap_or_default(),
            };
            if is_header {
                let name = value.split(':').next().unwrap_or_default();
                let is_plain = PLAIN_HEADERS.contains(&&*name.trim().to_lowercase())
                    || name.to_lowercase().ends_with("-version")
                    || name.to_lowercase().ends_with("-event")
                    || (has_placeholder(&value) && !is_secret_name(name));
                kept.extend([
                    flag.to_owned(),
                    if is_plain { value.clone() } else { format!("{name}: {HIDDEN}") },
                ]);
            }
        } else if !switches.contains(&flag) {
            kept.push(word);
        }
    }
    kept
}
