//! The flags that say which service `serve` offers.

use std::path::PathBuf;

use hyper::header::HeaderName;

use super::faulty_service::FaultyServiceOptions;
use crate::check::job::{KeyFinder, OperationPattern, Reader};
use crate::check::wire::upstream_flags::UpstreamFlags;
use crate::core::error::Result;
use crate::core::study::scenario::Scenario;
use crate::system::files;

/// The flags of `serve`.
#[derive(clap::Args)]
pub struct ServiceFlags {
    /// A write, as in 'POST /orders'; repeatable [default: each POST and PATCH that is not known to be harmless]
    #[arg(long = "submit", value_name = "OP", value_parser = OperationPattern::parse_without_host)]
    submits: Vec<OperationPattern>,
    /// The header that holds the idempotency key, if it is not a usual one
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
        let keys = KeyFinder { header: self.key_header.clone(), field: None };
        let mut options = FaultyServiceOptions {
            reader: Reader { submits: self.submits.clone(), keys, ..Reader::default() },
            upstream: self.upstream_flags.endpoint(scenarios, is_mcp)?,
            ..FaultyServiceOptions::default()
        };
        options.api.answer_anything = true;
        options.api.success_body =
            files::read_if_given(self.reply.as_deref(), 1 << 20)?.map(|source| source.text);
        Ok(options)
    }
}
