//! Before any probe: start the server, and see that a plain request makes one effect that can be counted.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::ServerCommand;
use super::count::{CALM, POLL, miscounted};
use super::downstream::Downstream;
use super::launch::UserServer;
use super::session::Session;
use crate::check::job::Unreadable;
use crate::check::server::judge::DownstreamCalls;
use crate::check::wire::http::Connection;
use crate::core::error::{Error, Result};

impl<'a> Session<'a> {
    pub async fn open(&mut self) -> Result<()> {
        let target = self.target;
        if let Some(command) = &target.command {
            return self.open_with_command(command).await;
        }
        match &target.tool {
            Some(tool) => self.open_tool(tool).await?,
            None => drop(Connection::open_within(&target.url, target.timeout).await?),
        }
        let write = self.begin_aside(&target.body, 1);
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
        let server = UserServer::new(command, downstream.origin.clone(), self.target.url.clone());
        self.downstream = Some(downstream);
        self.server.insert(server).start().await?;
        // What the server writes in this time is not the work of a request.
        sleep(CALM).await;

        let began = Instant::now();
        let mut trials = Vec::new();
        for _ in 0..2 {
            let write = self.begin_aside(&self.target.body, 1);
            let reply = self.first(&write).await.map_err(|error| self.unreadable().unwrap_or(error))?;
            self.opening_id = self.opening_id.take().or(reply.id);
            if self.wait_for_writes(write.trial).await == 0 {
                return Err(self
                    .unreadable()
                    .unwrap_or_else(|| self.no_write(write.trial, trials.is_empty())));
            }
            trials.push(write.trial);
        }
        // A timer that fired during both requests fires again within the same time.
        if let Some(downstream) = &self.downstream
            && downstream.look(DownstreamCalls::has_unmarked_write)
        {
            downstream.expect_nothing();
            sleep(began.elapsed()).await;
        }
        for trial in trials {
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

    /// Waits for the trial's first write, and then until no other has come for a while. Returns their number.
    async fn wait_for_writes(&mut self, trial: usize) -> usize {
        let (replied, mut last_change, mut writes) = (Instant::now(), Instant::now(), 0);
        loop {
            let now = self
                .downstream
                .as_ref()
                .map_or(0, |downstream| downstream.look(|calls| calls.writes_of(trial).count()));
            if now != writes {
                (writes, last_change) = (now, Instant::now());
                self.learn_lag(replied.elapsed());
            }
            let is_calm = writes > 0 && last_change.elapsed() >= self.calm();
            if is_calm || replied.elapsed() >= self.patience().max(Duration::from_secs(1)) {
                return writes;
            }
            sleep(POLL).await;
        }
    }

    fn no_write(&self, trial: usize, is_first: bool) -> Error {
        let last_call = self
            .downstream
            .as_ref()
            .and_then(|it| it.look(|calls| calls.of(trial).filter(|call| !call.has_effect).last().cloned()));
        let error = match last_call {
            Some(call) if call.is_write => {
                Error::new(format!("the second plain request repeated the key of the first in {}", call.name))
                    .help("put {marker} or {key} in the value that your server makes that key from")
            }
            Some(call) => Error::new(format!("the server made no write to the stand-in, only {}", call.name))
                .help("if that call is the write, name it with --submit"),
            None if is_first => Error::new("the server never called the stand-in")
                .help("it has to send its write to DOWNSTREAM_URL, or {downstream_url}, within --patience"),
            None => Error::new("the second plain request made no call to the stand-in")
                .help("if your server takes its key from the body, put {key} there"),
        };
        error.inconclusive()
    }

    /// Why the stand-in could not read the server's calls, if it could not.
    pub fn unreadable(&self) -> Option<Error> {
        let why = match self.downstream.as_ref()?.unreadable()? {
            Unreadable::Http2 => "the server calls the stand-in with HTTP/2, and it speaks only HTTP/1.1",
            Unreadable::Tls => "the server calls the stand-in with TLS, and DOWNSTREAM_URL is plain HTTP",
            Unreadable::TooLarge(_) => "the server sent the stand-in a body of over 1 MiB",
            Unreadable::UnknownTool => "the server called a tool that the stand-in does not have",
            Unreadable::TooMuch => "the server made more calls than the stand-in can keep",
        };
        Some(Error::new(why).inconclusive())
    }
}
