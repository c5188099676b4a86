//! The flags that say which service `serve` offers.

use std::path::PathBuf;

use hyper::Method;
use hyper::header::HeaderName;
use retrylab_mock_service::http::Submits;

use super::faulty_service::FaultyServiceOptions;
use crate::check::wire::upstream_flags::UpstreamFlags;
use crate::core::error::{Error, Result};
use crate::core::study::scenario::Scenario;
use crate::system::files;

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
