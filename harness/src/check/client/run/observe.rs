//! Makes one run: the user's command against a fresh service. It concludes nothing.

use std::sync::Arc;

use retrylab_mock_service::Script;
use retrylab_mock_service::http::GatewayOptions;

use super::command::UserCommand;
use super::copies::SecondCopy;
use super::settle::effects_due;
use super::stall::StallWatch;
use super::target::ClientCheck;
use crate::check::client::judge::result::Control;
use crate::check::client::judge::setup::{Setup, Starts};
use crate::check::job::{Aim, CommandEnd, JobRun, Reader};
use crate::check::protocol::mcp;
use crate::check::scripted_model::ScriptedModel;
use crate::check::stand_in::{Ports, Recorder, Serving};
use crate::check::tools::ToolKind;
use crate::core::error::Result;
use crate::core::model::random::unpredictable;

/// A run is made at most this often. The last try stands, whatever became of it.
const MAX_TRIES: usize = 4;

impl ClientCheck {
    /// `control` is `None` for the clean runs themselves.
    pub(super) async fn observe(&self, control: Option<&Control>, setup: &Setup) -> Result<JobRun> {
        let (mut run, mut again) = self.observe_once(control, setup, SecondCopy::AtTheBarrier).await?;
        for _ in 1..MAX_TRIES {
            let Some(second_copy) = again else { break };
            (run, again) = self.observe_once(control, setup, second_copy).await?;
        }
        Ok(run)
    }

    /// If the run should be made again, it also returns how to start a second copy then. That is so
    /// after a stall, and when the hold for a second copy made the first give up.
    async fn observe_once(
        &self,
        control: Option<&Control>,
        setup: &Setup,
        second_copy: SecondCopy,
    ) -> Result<(JobRun, Option<SecondCopy>)> {
        let turn = self.turns.take().await;
        let (clean, rules) = (control.map(|control| &control.clean), &setup.rules);
        let ports = Ports::open(self.interception.as_ref()).await?;
        let intent_id = format!("intent-{:016x}", unpredictable());
        let model = self.model_script.as_ref().map(|script| {
            Arc::new(ScriptedModel::new(script, &intent_id, clean.map(|clean| &clean.model_turns)))
        });
        let reader = Reader { model, ..ports.reader(&self.reader) };
        let recorder = Recorder::new(reader, clean.cloned(), rules, setup.aim);
        recorder.lock().second_fault =
            setup.second_fault.as_ref().map(|second| (second.operation.clone(), second.fault));
        let mut options = GatewayOptions::default();
        options.script = Script::new(rules);
        options.patience = Some(self.patience);
        options.observer = Some(recorder.observer());
        options.inspector = Some(Arc::clone(&recorder) as _);
        options.is_uncounted = mcp::is_housekeeping;
        let upstream = self.upstream.as_ref().map(|(endpoint, _)| endpoint);
        let serving = Serving::start(ports, options, &recorder, &self.replies, upstream);
        let Serving { gateway, barrier, .. } = &serving;
        let count_before = match &self.upstream {
            Some((_, count)) => count.now().await?,
            None => 0,
        };

        let mut command = UserCommand::new(self, &serving, intent_id)?;
        if let Some(control) = control.filter(|_| setup.keeps_failing) {
            command.limit_retries(control.trial.run.trace.last().map_or(0, |(at, _)| *at));
        }
        let stalls = StallWatch::start(gateway);
        let mut again = None;
        let mut end = match (setup.starts, clean, setup.aim) {
            (Starts::TwoAtOnce, Some(clean), Aim::At(call)) => {
                barrier.close(clean, call);
                let (end, first_succeeded) =
                    turn.start(gateway, command.run_two_at_once(barrier, second_copy)).await?;
                if !first_succeeded && matches!(second_copy, SecondCopy::AtTheBarrier) {
                    again = barrier.client_timeout().map(|timeout| SecondCopy::WithTheFirst { timeout });
                }
                end
            }
            (Starts::OneAfterTheOther, ..) => turn.start(gateway, command.run_twice_in_turn()).await?,
            _ => turn.start(gateway, command.run()).await?,
        };
        let is_timed_out = matches!(end, CommandEnd::TimedOut(_));
        if !command.let_late_work_land(0).await && !is_timed_out {
            end = CommandEnd::ServiceTimedOut(self.timeout);
        }
        let unreadable = serving.unreadable();
        let mut record = std::mem::take(&mut *recorder.lock());
        for call in
            record.calls.iter_mut().filter(|call| call.request.tool_kind() == Some(ToolKind::OtherRead))
        {
            call.got_empty_answer = self.upstream.is_none() && self.replies.given(&call.request).is_none();
        }

        self.unmatched_flags
            .borrow_mut()
            .retain(|flag| !record.calls.iter().any(|call| flag.matches(&call.request)));

        let (mut counted, mut reused_a_key) = (None, false);
        if let Some((_, count)) = &self.upstream {
            reused_a_key = count.remember_keys(&record.calls);
            let due =
                if reused_a_key || is_timed_out { 0 } else { effects_due(&record.calls, clean.is_some()) };
            let total = count.settled(count_before + due, &record.trace, gateway.clock().now()).await?;
            counted = Some(total.saturating_sub(count_before));
        }

        let run = JobRun {
            stderr: command.stderr,
            printed: command.stdout,
            said_success: command.said_success,
            left_behind: command.left_behind,
            unreadable,
            calls: record.calls,
            trace: record.trace,
            script: gateway.script(),
            end,
            counted,
            reused_a_key,
            keys_were_ignored: self.replies.ignores_keys,
        };
        // Another run would write real data to the user's own service.
        if stalls.has_delayed_a_call() && self.upstream.is_none() {
            again.get_or_insert(second_copy);
        }
        Ok((run, again))
    }
}
