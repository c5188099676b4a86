//! Before any probe: start the server, and see that a plain request makes one effect that can be counted.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::count::miscounted;
use super::downstream::Downstream;
use super::launch::{ServerCommand, UserServer};
use super::session::Session;
use crate::check::effects::{CALM, Wait};
use crate::check::mcp::McpClient;
use crate::check::server::judge::{IDLE, PLAIN_TRIALS};
use crate::check::wire::http::Connection;
use crate::core::error::{Error, Result};

impl<'a> Session<'a> {
    pub async fn open(&mut self) -> Result<()> {
        let target = self.target;
        if let Some(command) = &target.command {
            return self.open_with_command(command).await;
        }
        match &target.tool {
            Some(tool) => {
                let client = self.mcp.insert(Rc::new(McpClient::new(&tool.server, tool.start_timeout)?));
                self.claims_idempotence = tool.look_up(client, &target.body).await?;
            }
            None => drop(Connection::open_within(&target.url, target.timeout).await?),
        }
        let write = self.begin_aside();
        // An error here is left for later: a log that is counted may not exist before the first write.
        if let Some(effects) = &target.effects
            && let Ok(count @ 1..) = effects.count(&write.marker).await
        {
            return Err(miscounted(&format!("a marker that was never sent was counted {count} times")));
        }
        self.opening_id = self.plain_write(&write).await?.id;
        if target.effects.is_none() && self.opening_id.is_none() {
            let error = Error::new("one plain request has no ID in its reply");
            return Err(error.help("count effects with --list-url or --count-cmd").inconclusive());
        }
        Ok(())
    }

    /// Two plain requests show which writes belong to every request.
    async fn open_with_command(&mut self, command: &'a ServerCommand) -> Result<()> {
        let downstream = Downstream::start(command, self.journal.clone()).await?;
        let server = UserServer::new(command, downstream.serving.origin.clone(), self.target.url.clone());
        self.downstream = Some(downstream);
        self.server.insert(server).start().await?;
        // What the server writes in this time is not the work of a request.
        sleep(CALM).await;

        let began = Instant::now();
        for _ in PLAIN_TRIALS {
            self.send_plain_request().await.map_err(|error| self.unreadable().unwrap_or(error))?;
        }
        // A timer that fired during both requests fires again within the same time.
        if let Some(downstream) = &self.downstream
            && downstream.calls().has_unmarked_write()
        {
            downstream.expect(IDLE);
            sleep(began.elapsed()).await;
        }
        for trial in PLAIN_TRIALS {
            match self.count_now(trial).await? {
                1 => {}
                0 => {
                    let error = Error::new("two plain requests made no write in common");
                    return Err(error
                        .help("name the write with --submit, as in 'POST /orders/*/charge'")
                        .inconclusive());
                }
                count => {
                    let error = Error::new(format!("one plain request made the same write {count} times"));
                    return Err(error
                        .help("if that call is safe to repeat, name it with --harmless")
                        .inconclusive());
                }
            }
        }
        Ok(())
    }

    /// Waits for its first write, and then until no other has come for a while.
    async fn send_plain_request(&mut self) -> Result<()> {
        let write = self.begin_aside();
        let reply = self.first(&write).await?;
        self.opening_id = self.opening_id.take().or(reply.id);
        let Some(downstream) = &self.downstream else { return Ok(()) };
        let patience = self.patience().max(Duration::from_secs(1));
        let wait = Wait { written_at: Some(Instant::now()), ..Wait::until_settled(1, patience) };
        let writes = async || Ok(downstream.calls().writes_of(write.trial).count() as u64);
        if wait.run(&self.lag, writes).await? == 0 {
            return Err(downstream.calls().why_no_write(write.trial));
        }
        Ok(())
    }

    /// Why the stand-in could not read the server's calls, if it could not.
    fn unreadable(&self) -> Option<Error> {
        Some(Error::new(self.downstream.as_ref()?.calls().why_unreadable()?).inconclusive())
    }
}
