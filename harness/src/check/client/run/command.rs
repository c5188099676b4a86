//! Runs the user's command to its end, and starts it again whenever a fault has it killed.

use std::rc::Rc;
use std::time::Duration;

use retrylab_mock_service::Micros;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::mcp_access::McpAccess;
use super::target::ClientCheck;
use crate::check::client::judge::own::time_to_give_up;
use crate::check::job::{CommandEnd, LeftBehind};
use crate::check::stand_in::Serving;
use crate::check::wire::process::{Running, Termination, state_dir, user_command};
use crate::core::error::Result;
use crate::core::model::outcome::{Outcome, Reason};
use crate::core::model::trace::Step;
use crate::core::strategy::restart::{Restartable, Stopped, supervise};

/// Held calls are let go when the command ends, and get this long even if its time is up.
const LAST_CALLS: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(50);

/// Why retrylab kills the command.
enum Kill {
    Crash { downtime: Micros },
    Timeout,
    StillRetrying,
}

/// The command, with all that stays the same from one start of it to the next.
pub(super) struct UserCommand<'a> {
    check: &'a ClientCheck,
    serving: &'a Serving,
    intent_id: String,
    state_dir: Rc<TempDir>,
    mcp: Option<Rc<McpAccess>>,
    deadline: Instant,
    /// In `keeps-failing`: how long after the first failure it is stopped.
    retry_limit: Option<Duration>,
    /// The end of what its latest start printed.
    pub stdout: String,
    pub stderr: String,
    pub said_success: Option<bool>,
    pub left_behind: LeftBehind,
}

impl<'a> UserCommand<'a> {
    /// The time limit runs from here.
    pub fn new(check: &'a ClientCheck, serving: &'a Serving, intent_id: String) -> Result<Self> {
        Ok(Self {
            check,
            serving,
            intent_id,
            state_dir: Rc::new(state_dir()?),
            mcp: McpAccess::new(check, &serving.origin)?.map(Rc::new),
            retry_limit: None,
            deadline: Instant::now() + Duration::from_micros(check.timeout),
            stdout: String::new(),
            stderr: String::new(),
            said_success: None,
            left_behind: LeftBehind::Nothing,
        })
    }

    /// The same command for the same action, with a time limit of its own.
    pub fn copy(&self) -> Self {
        let mut copy = Self {
            intent_id: self.intent_id.clone(),
            state_dir: Rc::clone(&self.state_dir),
            mcp: self.mcp.clone(),
            stdout: String::new(),
            stderr: String::new(),
            ..*self
        };
        copy.renew_deadline();
        copy
    }

    pub fn renew_deadline(&mut self) {
        self.deadline = Instant::now() + Duration::from_micros(self.check.timeout);
    }

    /// Has it stopped if it does not give up on a call that keeps failing. `clean_time` is what its clean run takes.
    pub fn limit_retries(&mut self, clean_time: Micros) {
        self.retry_limit = Some(Duration::from_micros(time_to_give_up(self.check.patience) + clean_time));
    }

    pub async fn run(&mut self) -> Result<CommandEnd> {
        match supervise(self).await {
            Some(end) => end,
            None => {
                self.note(Step::Ended(Reason::TooManyRestarts));
                Ok(CommandEnd::KeptCrashing)
            }
        }
    }

    /// Ends the holds, and moves the clock on by `downtime`. Returns false if the time limit came first.
    pub async fn let_late_work_land(&self, downtime: Micros) -> bool {
        if let Some(proxy) = &self.serving.proxy {
            proxy.until_drained().await;
        }
        let deadline = self.deadline.max(Instant::now() + LAST_CALLS);
        timeout_at(deadline, self.serving.gateway.client_left(downtime)).await.is_ok()
    }

    pub fn note(&self, step: Step) {
        self.serving.recorder.lock().trace.push((self.serving.gateway.clock().now(), step));
    }

    async fn reason_to_kill(&self, deadline: Instant) -> Kill {
        tokio::select! {
            biased;
            downtime = self.serving.gateway.crash() => Kill::Crash { downtime },
            () = sleep_until(deadline) => Kill::Timeout,
        }
    }

    /// Never ends without a limit on retries, or while no call has failed.
    async fn until_retries_have_had_their_time(&self) -> Kill {
        let Some(limit) = self.retry_limit else { return std::future::pending().await };
        while self.serving.gateway.script().fired() == 0 {
            sleep(POLL).await;
        }
        sleep_until(self.deadline.min(Instant::now() + limit)).await;
        Kill::StillRetrying
    }

    /// A process that the command has left behind may still retry, so it gets time to finish.
    /// Returns the downtime if a fault crashes it.
    async fn wait_for_what_is_left(&mut self, running: &mut Running) -> Option<Micros> {
        let (calls_before, started) = (self.serving.gateway.calls(), Instant::now());
        if !running.has_left_a_process().await {
            self.left_behind = LeftBehind::Ended { calls: 0 };
            return None;
        }
        let deadline = self.deadline.min(started + Duration::from_micros(self.check.patience));
        match running.wait_for_the_rest(self.reason_to_kill(deadline)).await {
            Some(Kill::Crash { downtime }) => return Some(downtime),
            Some(Kill::Timeout | Kill::StillRetrying) => {
                self.left_behind = LeftBehind::Killed(self.check.patience.min(self.check.timeout))
            }
            None => {
                self.left_behind =
                    LeftBehind::Ended { calls: (self.serving.gateway.calls() - calls_before) as usize }
            }
        }
        None
    }

    fn with_placeholders_filled(&self) -> Command {
        let state_dir = self.state_dir.path().to_string_lossy();
        let origin = &*self.serving.origin;
        let mut values = vec![
            ("BASE_URL", "{url}", origin),
            ("INTENT_ID", "{intent_id}", &self.intent_id),
            ("STATE_DIR", "{state_dir}", &state_dir),
        ];
        values.extend(self.mcp.iter().flat_map(|mcp| mcp.values()));
        let mut command = user_command(&self.check.command, &values);
        command.envs(self.serving.variables());
        for name in &self.check.url_variables {
            command.env(name, self.mcp.as_ref().map_or(origin, |mcp| &mcp.url));
        }
        command
    }
}

impl Restartable for UserCommand<'_> {
    type End = Result<CommandEnd>;

    async fn run_once(&mut self) -> Stopped<Self::End> {
        let mut running =
            match Running::start(self.with_placeholders_filled(), self.check.success_text.clone()) {
                Ok(running) => running,
                Err(error) => return Stopped::Ended(Err(error)),
            };
        // The outcome is filled in once the command's output has been read.
        let exited = |code| Step::Exited { code, outcome: Outcome::Unknown };
        let reason_to_kill = async {
            tokio::select! {
                biased;
                reason = self.until_retries_have_had_their_time() => reason,
                reason = self.reason_to_kill(self.deadline) => reason,
            }
        };
        let (end, step) = match running.wait(reason_to_kill).await {
            Termination::Exited(code) => (CommandEnd::Exited(code), exited(Some(code))),
            Termination::Signalled => (CommandEnd::Signalled, exited(None)),
            Termination::Killed(Kill::Timeout) => (CommandEnd::TimedOut(self.check.timeout), Step::Killed),
            Termination::Killed(Kill::StillRetrying) => {
                let waited = time_to_give_up(self.check.patience).min(self.check.timeout);
                (CommandEnd::StillRetrying(waited), Step::Killed)
            }
            Termination::Killed(Kill::Crash { downtime }) => {
                running.kill().await;
                return Stopped::ToRestart { downtime };
            }
        };
        self.note(step);
        let mut crash = None;
        if !matches!(end, CommandEnd::TimedOut(_) | CommandEnd::StillRetrying(_)) {
            crash = self.wait_for_what_is_left(&mut running).await;
        }

        let output = running.kill().await;
        self.stdout = output.stdout;
        self.stderr = output.stderr;
        self.said_success = self.check.success_text.as_ref().map(|_| output.has_wanted_text);
        match crash {
            Some(downtime) => Stopped::ToRestart { downtime },
            None => Stopped::Ended(Ok(end)),
        }
    }

    async fn prepare_restart(&mut self, downtime: Micros) {
        self.let_late_work_land(downtime).await;
        self.serving.recorder.lock().restarts += 1;
        self.note(Step::Restarted { downtime });
    }
}
