//! Runs the user's command to its end, and starts it again whenever a fault has it killed.

use std::time::Duration;

use retrylab_mock_service::Micros;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::{Instant, sleep_until};

use super::ClientCheck;
use super::record::Recorder;
use crate::error::{Error, Result};
use crate::live::check::process::{self, Termination};
use crate::live::http::FaultyService;
use crate::model::random::unpredictable;
use crate::model::trace::Step;
use crate::strategy::restart::{Restartable, Stopped, supervise};

/// How the last start of the command ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CommandEnd {
    Exited(i32),
    Signalled,
    TimedOut,
    KeptCrashing,
}

/// Why retrylab kills the command.
enum Kill {
    Crash { downtime: Micros },
    Timeout,
}

/// The command, with all that stays the same from one start of it to the next.
pub(super) struct UserCommand<'a> {
    check: &'a ClientCheck,
    service: &'a FaultyService,
    recorder: &'a Recorder,
    intent_id: String,
    state_dir: TempDir,
    deadline: Instant,
    /// The end of what its latest start printed.
    pub stdout: String,
    pub stderr: String,
}

impl<'a> UserCommand<'a> {
    /// The time limit runs from here.
    pub fn new(check: &'a ClientCheck, service: &'a FaultyService, recorder: &'a Recorder) -> Result<Self> {
        let state_dir = tempfile::tempdir()
            .map_err(|cause| Error::new(format!("cannot make a STATE_DIR: {cause}")).inconclusive())?;
        Ok(Self {
            check,
            service,
            recorder,
            intent_id: format!("intent-{:016x}", unpredictable()),
            state_dir,
            deadline: Instant::now() + Duration::from_micros(check.timeout),
            stdout: String::new(),
            stderr: String::new(),
        })
    }

    pub async fn run(&mut self) -> Result<CommandEnd> {
        supervise(self).await.unwrap_or(Ok(CommandEnd::KeptCrashing))
    }

    async fn reason_to_kill(&self) -> Kill {
        tokio::select! {
            biased;
            downtime = self.service.gateway.crash() => Kill::Crash { downtime },
            () = sleep_until(self.deadline) => Kill::Timeout,
        }
    }

    fn with_placeholders_filled(&self) -> Command {
        let (url, state_dir) = (&self.service.origin, self.state_dir.path());
        let fill = |word: &String| {
            word.replace("{url}", url)
                .replace("{intent_id}", &self.intent_id)
                .replace("{state_dir}", &state_dir.to_string_lossy())
        };
        let mut words = self.check.command.iter().map(fill);
        let mut command = Command::new(words.next().unwrap_or_default());
        command
            .args(words)
            .env("BASE_URL", url)
            .env("INTENT_ID", &self.intent_id)
            .env("STATE_DIR", state_dir);
        for name in &self.check.url_variables {
            command.env(name, url);
        }
        // A proxy from the environment could not reach our port.
        let direct = std::env::var("no_proxy").or_else(|_| std::env::var("NO_PROXY")).unwrap_or_default();
        if direct != "*" {
            let direct = format!("{direct},127.0.0.1");
            let direct = direct.trim_start_matches(',');
            command.env("no_proxy", direct).env("NO_PROXY", direct);
        }
        command
    }
}

impl Restartable for UserCommand<'_> {
    type End = Result<CommandEnd>;

    async fn run_once(&mut self) -> Stopped<Self::End> {
        let ended = match process::run(self.with_placeholders_filled(), self.reason_to_kill()).await {
            Ok(ended) => ended,
            Err(error) => return Stopped::Ended(Err(error)),
        };
        self.stdout = ended.stdout;
        self.stderr = ended.stderr;
        match ended.termination {
            Termination::Exited(code) => Stopped::Ended(Ok(CommandEnd::Exited(code))),
            Termination::Signalled => Stopped::Ended(Ok(CommandEnd::Signalled)),
            Termination::Killed(Kill::Timeout) => Stopped::Ended(Ok(CommandEnd::TimedOut)),
            Termination::Killed(Kill::Crash { downtime }) => Stopped::ToRestart { downtime },
        }
    }

    async fn prepare_restart(&mut self, downtime: Micros) {
        let gateway = &self.service.gateway;
        gateway.client_left(downtime).await;
        let mut record = self.recorder.lock();
        record.restarts += 1;
        record.trace.push((gateway.clock().now(), Step::Restarted { downtime }));
    }
}
