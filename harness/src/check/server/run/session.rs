//! All that the probes of one check share: the trials, the server's address, and its process.

use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::time::Instant;

use super::downstream::{Downstream, HOLD_REPLY};
use super::journal::Journal;
use super::launch::UserServer;
use super::relays::{Relays, ReplyFault};
use super::request::{self, Outgoing, Write};
use super::target::ServerUnderTest;
use super::tool::ToolUnderTest;
use crate::check::effects::Lag;
use crate::check::mcp::{McpClient, McpServer};
use crate::check::server::judge::rules::PlainRepeat;
use crate::check::server::judge::{CleanSteps, Exchange, ProbeStep, Sent, StepResult, WorkStep};
use crate::core::error::Result;
use crate::core::study::meter::Meter;

pub(super) struct Session<'a> {
    pub target: &'a ServerUnderTest,
    pub meter: &'a dyn Meter,
    /// The quickest that a write was seen to be.
    pub write_time: Duration,
    pub lag: Lag,
    /// The ID in the very first reply. If it comes again, it names something other than the item.
    pub opening_id: Option<String>,
    pub plain_repeat: Option<PlainRepeat>,
    /// Until then, an effect of the requests so far may still come.
    pub watch_until: Instant,
    pub journal: Journal,
    /// These two are there with a command.
    pub server: Option<UserServer<'a>>,
    pub downstream: Option<Downstream>,
    pub relays: Relays,
    pub steps: CleanSteps,
    /// What a plain request comes to in each of the target's counters.
    pub usual_counts: Vec<u64>,
    /// How long a worker took from its first start to its first effect.
    pub start_time: Duration,
    /// How many steps the server has been seen to bear being held at once.
    pub most_held: Option<usize>,
    /// These two are for a tool.
    pub mcp: Option<Rc<McpClient>>,
    pub claims_idempotence: bool,
    /// The trials of the probe in hand, with the one that its report shows last.
    pub trials_of_probe: Vec<usize>,
    pub steps_of_probe: Vec<StepResult>,
    /// The server has ended by itself during that probe.
    pub has_exited: bool,
}

impl<'a> Session<'a> {
    pub fn new(target: &'a ServerUnderTest, meter: &'a dyn Meter) -> Self {
        let journal = Journal::new();
        Self {
            target,
            meter,
            write_time: Duration::MAX,
            lag: Lag::default(),
            opening_id: None,
            plain_repeat: None,
            watch_until: Instant::now(),
            relays: Relays::none(&journal),
            steps: CleanSteps::default(),
            usual_counts: vec![1; target.counters.len()],
            start_time: Duration::ZERO,
            most_held: None,
            journal,
            server: None,
            downstream: None,
            mcp: None,
            claims_idempotence: false,
            trials_of_probe: Vec::new(),
            steps_of_probe: Vec::new(),
            has_exited: false,
        }
    }

    pub fn patience(&self) -> Duration {
        Duration::from_micros(self.target.terms.patience)
    }

    /// Begins a trial of the probe in hand.
    pub fn begin(&mut self, template: &str, allowed: u64) -> Write {
        let write = Write::new(self.journal.begin(allowed), template);
        self.trials_of_probe.push(write.trial);
        write
    }

    /// Begins a trial of a plain request, which belongs to no probe.
    pub fn begin_aside(&self) -> Write {
        Write::new(self.journal.begin(1), &self.target.request.body)
    }

    /// Call this before each request or job of `write`.
    pub async fn expect(&mut self, write: &Write) -> Result<()> {
        self.introduce(write).await?;
        if let Some(downstream) = &self.downstream {
            downstream.expect(write.trial);
        }
        self.watch_until = Instant::now() + self.patience();
        Ok(())
    }

    pub async fn prepare(&mut self, sent: Sent, write: &Write) -> Result<Outgoing<'a>> {
        self.expect(write).await?;
        Ok(Outgoing {
            target: self.target,
            address: self.server.as_ref().map_or(&self.target.request.url, |server| &server.address).clone(),
            journal: self.journal.clone(),
            sent,
            write: write.clone(),
            request: request::build(self.target, sent, write).await?,
            constant_id: self.opening_id.clone(),
            mcp: self.mcp_client(sent).await?,
        })
    }

    /// An MCP session belongs to one user, so the other user gets a client of their own.
    async fn mcp_client(&self, sent: Sent) -> Result<Option<Rc<McpClient>>> {
        let Some(ToolUnderTest { server: McpServer::Http(url, headers), .. }) =
            self.target.tool.as_ref().filter(|_| sent == Sent::OtherUser)
        else {
            return Ok(self.mcp.clone());
        };
        let mut headers = headers.clone();
        headers.extend(self.target.request.other_user.clone());
        let client = McpClient::new(&McpServer::Http(url.clone(), headers), self.target.timeout)?;
        client.shake_hands().await.map_err(|error| error.help("check --other-user-header"))?;
        if let Some(own) = &self.mcp {
            client.learn_tools_from(own);
        }
        Ok(Some(Rc::new(client)))
    }

    pub async fn close(&self) {
        if let Some(client) = &self.mcp {
            client.close().await;
        }
    }

    pub async fn send(&mut self, sent: Sent, write: &Write) -> Result<Exchange> {
        self.revive(write.trial).await?;
        Ok(self.prepare(sent, write).await?.send().await)
    }

    /// A new write, which has to succeed for the probe to mean anything.
    pub async fn first(&mut self, write: &Write) -> Result<Exchange> {
        let reply = self.send(Sent::First, write).await?;
        if !reply.succeeded() {
            return Err(self.refusal(&reply));
        }
        self.write_time = self.write_time.min(reply.took);
        Ok(reply)
    }

    /// Whether a plain request writes to the stand-in.
    pub fn writes_downstream(&self) -> bool {
        self.downstream.as_ref().is_some_and(|downstream| downstream.calls().has_usual_write())
    }

    /// Whether a write to the stand-in can be put down to its request only by when it comes. Then no two trials may overlap.
    pub fn has_unmarked_write(&self) -> bool {
        self.downstream.as_ref().is_some_and(|downstream| downstream.calls().has_unmarked_write())
    }

    pub fn holds_handlers(&self) -> bool {
        self.step_in_handler().is_some() || self.writes_downstream()
    }

    fn step_in_handler(&self) -> Option<&WorkStep> {
        self.steps.all.iter().find(|step| step.is_marked_statement() && !step.is_after_reply)
    }

    /// Has the handler of `write` held until [`Self::let_go`], if that can be done. Returns the wait until it is held.
    pub fn hold_handler(&self, write: &Write) -> Option<LocalBoxFuture<'static, ()>> {
        if let Some(step) = self.step_in_handler() {
            self.relays.follow(write, false);
            return Some(self.relays.disturb(write.trial, step, ReplyFault::Hold).boxed_local());
        }
        let downstream = self.downstream.as_ref().filter(|_| self.writes_downstream())?;
        Some(downstream.disturb(HOLD_REPLY).boxed_local())
    }

    /// Ends every hold.
    pub fn let_go(&self) {
        self.relays.let_go();
        if let Some(downstream) = &self.downstream {
            downstream.let_go();
        }
    }

    /// Kills the server, ends every hold, and starts the server again. It goes into the story of each of `trials`.
    pub async fn restart(&mut self, trials: &[usize]) -> Result<()> {
        self.start_again(trials, ProbeStep::Killed).await
    }

    /// Starts a server again that has ended by itself, as its supervisor would.
    pub async fn revive(&mut self, trial: usize) -> Result<()> {
        let Some(server) = &mut self.server else { return Ok(()) };
        if server.is_running() {
            return Ok(());
        }
        self.has_exited = true;
        self.start_again(&[trial], ProbeStep::Exited).await
    }

    async fn start_again(&mut self, trials: &[usize], how_it_ended: ProbeStep) -> Result<()> {
        for trial in trials {
            self.journal.note(*trial, how_it_ended.clone());
        }
        if let Some(server) = &mut self.server {
            server.kill().await?;
        }
        self.let_go();
        if let Some(server) = &mut self.server {
            server.start().await?;
        }
        for trial in trials {
            self.journal.note(*trial, ProbeStep::Started);
        }
        Ok(())
    }

    pub fn server_variables(&self) -> Vec<(&'static str, String)> {
        self.server.as_ref().map(UserServer::variables).unwrap_or_default()
    }

    pub fn server_stderr(&self) -> String {
        let stderr =
            self.server.as_ref().map(UserServer::stderr).or(self.mcp.as_ref().map(|client| client.stderr()));
        stderr.unwrap_or_default()
    }
}
