//! The flags that put the user's own service behind the faults.

use super::http::{Endpoint, Upstream};
use crate::core::error::{Error, Result};
use crate::core::study::scenario::Scenario;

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

/// Some faults happen inside the service, so a proxy cannot cause them.
fn check_upstream_faults(scenario: &Scenario, is_mcp: bool) -> Result<()> {
    for rule in &scenario.rules {
        if let Err(error) = Upstream::check(&rule.fault, is_mcp) {
            return Err(Error { message: format!("{}: {}", scenario.name, error.message), ..error });
        }
    }
    Ok(())
}
