//! The flags for MCP that `check-client` and `serve` share, and the stdio server that `MCP_COMMAND` starts.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hyper::HeaderMap;
use retrylab_mock_service::SECOND;

use super::{McpClient, McpServer, RelayEnd, relay};
use crate::check::protocol::mcp::MCP_PATH;
use crate::check::secrets::{Invocation, Secrets};
use crate::check::tools::ToolSet;
use crate::check::tools::read::{MAX_BYTES, ToolList};
use crate::check::wire::http::Endpoint;
use crate::core::error::Result;
use crate::core::input::printable;
use crate::core::report::document::Document;
use crate::system::exit::Exit;
use crate::system::output::{say, say_document};
use crate::system::{files, runtime};

/// A client that closes stdin is gone, and its calls go on without the relay.
const RELAY_LINGER: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct McpFlags {
    /// Serve the tickets as MCP tools, or stand in front of the MCP server at --upstream
    #[arg(long)]
    pub mcp: bool,
    /// Your own tool definitions, in place of the ticket tools
    #[arg(long, value_name = "FILE", requires = "mcp")]
    tools: Option<PathBuf>,
}

impl McpFlags {
    /// `None` without `--mcp`. `upstream` is the URL of the user's own MCP server.
    pub fn tools(&self, upstream: Option<&Endpoint>, headers: HeaderMap) -> Result<Option<Arc<ToolSet>>> {
        let tools = match (&self.tools, upstream) {
            _ if !self.mcp => return Ok(None),
            (Some(file), _) => ToolSet::from_file(&files::read(file, MAX_BYTES)?)?,
            (None, Some(url)) => ToolSet::of_upstream(upstream_tools(&url.or_at(MCP_PATH), headers)),
            (None, None) => ToolSet::tickets()?,
        };
        Ok(Some(Arc::new(tools)))
    }
}

/// The agent may have credentials that we lack, so a list that cannot be had is no error.
fn upstream_tools(url: &Endpoint, headers: HeaderMap) -> ToolList {
    let listed = runtime::block_on(async {
        let client = McpClient::new(&McpServer::Http(url.clone(), headers), 10 * SECOND)?;
        client.shake_hands().await?;
        let listed = client.list_tools(&url.to_string()).await;
        client.close().await;
        listed
    });
    listed.unwrap_or_else(|error| {
        say(&format!(
            "Your server's tools will be told apart by their names, because {}.\n",
            printable(&Invocation::current(&[]).secrets.hide(&error.message))
        ));
        ToolList::default()
    })
}

/// Says on stderr what may explain a failure of the user's server, or may bring one about.
pub fn say_problems(client: &McpClient, has_failed: bool, secrets: &Secrets) {
    let mut excerpt = Document::default();
    if has_failed {
        secrets.add_stderr(&mut excerpt, &client.stderr());
    } else if let Some(problem) = client.stray_output() {
        excerpt.note(format!("{}.", secrets.hide(&problem)));
    }
    say_document(&excerpt);
}

pub fn complain(problem: &str) {
    say(&format!("retrylab: {}\n", printable(problem)));
}

#[derive(clap::Args)]
pub struct RelayArguments {
    url: String,
}

impl RelayArguments {
    pub fn run(self) -> Result<Exit> {
        let server = Endpoint::parse("the URL", &self.url)?.guard(false)?;
        let end = runtime::block_on(async { Ok(relay(&server, RELAY_LINGER, |_| {}, &complain).await) })?;
        Ok(if end == RelayEnd::Closed { Exit::Success } else { Exit::Finding })
    }
}
