//! The three ways in which a user's agent can reach the MCP server of its run.

use serde_json::json;
use tempfile::TempDir;

use super::target::ClientCheck;
use crate::check::protocol::mcp::MCP_PATH;
use crate::check::wire::state_dir;
use crate::core::error::{Error, Result};

pub(super) struct McpAccess {
    pub url: String,
    /// A JSON array that starts the stdio server. The SDKs pass on almost no environment, so it needs none.
    command: String,
    config_file: String,
    /// The file is not in STATE_DIR, which has to be empty.
    _folder: TempDir,
}

impl McpAccess {
    /// `None` without `--mcp`.
    pub fn new(check: &ClientCheck, origin: &str) -> Result<Option<Self>> {
        if check.reader.tools.is_none() {
            return Ok(None);
        }
        let failed =
            |cause: std::io::Error| Error::new(format!("cannot make MCP_CONFIG: {cause}")).inconclusive();
        let path = check
            .upstream
            .as_ref()
            .map_or(MCP_PATH.to_owned(), |(endpoint, _)| endpoint.or_at(MCP_PATH).target());
        let url = format!("{origin}{path}");
        let program = std::env::current_exe().map_err(failed)?.display().to_string();
        let folder = state_dir()?;
        let file = folder.path().join("mcp.json");
        let config = json!({"mcpServers": {"retrylab": {"command": program, "args": ["mcp-relay", url]}}});
        std::fs::write(&file, format!("{config:#}\n")).map_err(failed)?;
        let command = json!([program, "mcp-relay", url]).to_string();
        Ok(Some(Self { url, command, config_file: file.display().to_string(), _folder: folder }))
    }

    /// Each variable, with its placeholder and its value.
    pub fn values(&self) -> [(&str, &str, &str); 3] {
        [
            ("MCP_URL", "{mcp_url}", &self.url),
            ("MCP_COMMAND", "{mcp_command}", &self.command),
            ("MCP_CONFIG", "{mcp_config}", &self.config_file),
        ]
    }
}
