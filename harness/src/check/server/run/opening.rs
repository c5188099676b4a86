//! Before any probe: see that a plain request makes one effect that can be counted.

use std::rc::Rc;

use super::session::Session;
use crate::check::mcp::McpClient;
use crate::check::wire::http::Connection;
use crate::core::error::{Error, Result};

impl Session<'_> {
    pub async fn open(&mut self) -> Result<()> {
        let target = self.target;
        if let Some(command) = &target.command {
            return self.open_with_command(command).await;
        }
        match &target.tool {
            Some(tool) => {
                let client = self.mcp.insert(Rc::new(McpClient::new(&tool.server, tool.start_timeout)?));
                self.claims_idempotence = tool.look_up(client, &target.request.body).await?;
            }
            None => drop(Connection::open_within(&target.request.url, target.timeout).await?),
        }
        let write = self.begin_aside();
        self.refuse_stray_counts(&write.marker).await?;
        self.opening_id = self.plain_write(&write).await?.id;
        if target.counters.is_empty() && self.opening_id.is_none() {
            let error = Error::new("one plain request has no ID in its reply");
            return Err(error.help("count effects with --list-url or --count-cmd").inconclusive());
        }
        Ok(())
    }
}
