//! All that the probes of one check share: the trials, the server's address, and its process.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::Instant;

use super::downstream::Downstream;
use super::journal::Journal;
use super::launch::UserServer;
use super::request::{self, Outgoing, Write};
use super::target::ServerUnderTest;
use super::tool::ToolUnderTest;
use crate::check::effects::Lag;
use crate::check::mcp::{McpClient, McpServer};
use crate::check::server::judge::rules::PlainRepeat;
use crate::check::server::judge::{Exchange, ProbeStep, Sent};
use crate::core::error::{Error, Result};
use crate::core::input::word::clip;
use crate::core::model::trace::{Answer, NoAnswer};

pub(super) struct Session<'a> {
    pub target: &'a ServerUnderTest,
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
    /// These two are for a tool.
    pub mcp: Option<Rc<McpClient>>,
    pub claims_idempotence: bool,
    /// The trials of the probe in hand, with the one that its report shows last.
    pub trials_of_probe: Vec<usize>,
    /// The server has ended by itself during that probe.
    pub has_exited: bool,
}

impl<'a> Session<'a> {
    pub fn new(target: &'a ServerUnderTest) -> Self {
        Self {
            target,
            write_time: Duration::MAX,
            lag: Lag::default(),
            opening_id: None,
            plain_repeat: None,
            watch_until: Instant::now(),
            journal: Journal::new(),
            server: None,
            downstream: None,
            mcp: None,
            claims_idempotence: false,
            trials_of_probe: Vec::new(),
            has_exited: false,
        }
    }

    pub fn patience(&self) -> Duration {
        Duration::from_micros(self.target.patience)
    }

    /// Begins a trial of the probe in hand.
    pub fn begin(&mut self, template: &str, allowed: u64) -> Write {
        let write = Write::new(self.journal.begin(allowed), template);
        self.trials_of_probe.push(write.trial);
        write
    }

    /// Begins a trial of a plain request, which belongs to no probe.
    pub fn begin_aside(&self) -> Write {
        Write::new(self.journal.begin(1), &self.target.body)
    }

    pub async fn prepare(&mut self, sent: Sent, write: &Write) -> Result<Outgoing<'a>> {
        self.journal.trials()[write.trial].markers.insert(write.marker.clone());
        self.journal.trials()[write.trial].keys.insert(write.key.clone());
        if let Some(downstream) = &self.downstream {
            downstream.expect(write.trial);
        }
        self.watch_until = Instant::now() + self.patience();
        Ok(Outgoing {
            target: self.target,
            address: self.server.as_ref().map_or(&self.target.url, |server| &server.address).clone(),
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
        headers.extend(self.target.other_user.clone());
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

    fn refusal(&self, reply: &Exchange) -> Error {
        let body = clip(&self.target.secrets.hide_in_body(String::from_utf8_lossy(&reply.body).trim()), 200);
        let with_body = |code: u16| format!("{code}{}{body}", if body.is_empty() { "" } else { ": " });
        let speaks_of = |words: &[&str]| words.iter().any(|word| body.to_lowercase().contains(word));
        let stray_output = self.mcp.as_ref().and_then(|client| client.stray_output());
        let (got, help) = match reply.answer {
            Answer::Status { .. } if reply.tool_reply.is_some() => {
                (format!("the error `{body}`"), "check --args against the tool's schema")
            }
            Answer::Nothing(NoAnswer::Oversized) => {
                ("a reply that is too large to read".to_owned(), "have it return less for this body")
            }
            Answer::Nothing(_) if stray_output.is_some() => {
                ("no answer".to_owned(), stray_output.as_deref().unwrap_or_default())
            }
            Answer::Nothing(NoAnswer::TimedOut) => {
                ("no answer".to_owned(), "if the service is just slow, raise --timeout")
            }
            Answer::Nothing(NoAnswer::Truncated) => {
                ("a reply that was cut off".to_owned(), self.target.url.help_for_a_cut_reply())
            }
            Answer::Nothing(_) => ("no answer".to_owned(), "see whether the server has crashed"),
            Answer::Status { code: code @ 300..=399, .. } if self.target.is_webhook => (
                format!("{code}, which the sender of a webhook takes for a failure"),
                "have the receiver answer with 2xx, or give the final URL",
            ),
            Answer::Status { code: code @ 300..=399, .. } => {
                (format!("{code}, and redirects are not followed"), "give the final URL")
            }
            // Such a reply is the likeliest to quote the credentials, in a form that cannot be foreseen.
            Answer::Status { code: code @ (401 | 403), .. } if self.target.sign_command.is_some() => {
                (code.to_string(), "check the secret and the headers of --sign-cmd")
            }
            Answer::Status { code: code @ (401 | 403), .. } if self.mcp.is_some() => {
                (code.to_string(), "give the credentials with --header")
            }
            Answer::Status { code, .. } if self.mcp.is_some() => {
                (with_body(code), "check the URL, --args and --header")
            }
            Answer::Status { code: code @ (401 | 403), .. } => {
                (code.to_string(), "give the credentials with --header, or sign the body with --sign-cmd")
            }
            Answer::Status { code, .. } if speaks_of(&["signature"]) => {
                (with_body(code), "sign the body with --sign-cmd")
            }
            Answer::Status { code, .. } if speaks_of(&["quot", "structured"]) && !self.target.quotes_key => {
                (with_body(code), "if the key has to be in quotes, add --quote-key")
            }
            Answer::Status { code: code @ 500.., .. } if self.downstream.is_some() => (
                with_body(code),
                "check that the server calls DOWNSTREAM_URL. If it needs a certain reply from there, give it with --reply",
            ),
            Answer::Status { code, .. } => (with_body(code), "check the URL, --body and --header"),
        };
        Error::new(format!("a plain request got {got}")).help(help).inconclusive()
    }

    /// Kills the server, ends the stand-in's holds, and starts the server again.
    pub async fn restart(&mut self, trial: usize) -> Result<()> {
        self.start_again(trial, ProbeStep::Killed).await
    }

    /// Starts a server again that has ended by itself, as its supervisor would.
    pub async fn revive(&mut self, trial: usize) -> Result<()> {
        let Some(server) = &mut self.server else { return Ok(()) };
        if server.is_running() {
            return Ok(());
        }
        self.has_exited = true;
        self.start_again(trial, ProbeStep::Exited).await
    }

    async fn start_again(&mut self, trial: usize, how_it_ended: ProbeStep) -> Result<()> {
        let (Some(server), Some(downstream)) = (&mut self.server, &self.downstream) else { return Ok(()) };
        self.journal.note(trial, how_it_ended);
        server.kill().await?;
        downstream.let_go();
        server.start().await?;
        self.journal.note(trial, ProbeStep::Started);
        Ok(())
    }

    pub fn server_stderr(&self) -> String {
        let stderr =
            self.server.as_ref().map(UserServer::stderr).or(self.mcp.as_ref().map(|client| client.stderr()));
        stderr.unwrap_or_default()
    }
}
