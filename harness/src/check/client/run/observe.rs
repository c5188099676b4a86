//! Makes one run: the user's command against a fresh service. It concludes nothing.

use std::sync::Arc;

use retrylab_mock_service::http::GatewayOptions;
use retrylab_mock_service::{Rule, Script};

use super::command::UserCommand;
use super::settle::effects_due;
use super::target::ClientCheck;
use crate::check::job::{Aim, CleanRun, CommandEnd, JobRun};
use crate::check::protocol::mcp;
use crate::check::stand_in::{Recorder, Serving};
use crate::check::tools::ToolKind;
use crate::core::error::Result;

impl ClientCheck {
    /// `clean` is `None` for the clean runs themselves.
    pub(super) async fn observe(
        &self,
        clean: Option<&Arc<CleanRun>>,
        rules: &[Rule],
        aim: Aim,
    ) -> Result<JobRun> {
        let recorder = Recorder::new(self.reader.clone(), clean.cloned(), rules, aim);
        let mut options = GatewayOptions::default();
        options.script = Script::new(rules);
        options.patience = Some(self.patience);
        options.observer = Some(recorder.observer());
        options.inspector = Some(Arc::clone(&recorder) as _);
        options.is_uncounted = mcp::is_housekeeping;
        let upstream = self.upstream.as_ref().map(|(endpoint, _)| endpoint);
        let Serving { origin, gateway, .. } =
            &Serving::start(options, &recorder, &self.replies, upstream).await?;
        let count_before = match &self.upstream {
            Some((_, count)) => count.now().await?,
            None => 0,
        };

        let mut command = UserCommand::new(self, origin, gateway, &recorder)?;
        let mut end = command.run().await?;
        let is_timed_out = matches!(end, CommandEnd::TimedOut(_));
        if !command.let_late_work_land(0).await && !is_timed_out {
            end = CommandEnd::ServiceTimedOut(self.timeout);
        }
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

        Ok(JobRun {
            stderr: record.secrets.hide(&command.stderr),
            printed: command.stdout,
            said_success: command.said_success,
            left_behind: command.left_behind,
            unreadable: record.unreadable,
            calls: record.calls,
            trace: record.trace,
            script: gateway.script(),
            end,
            counted,
            reused_a_key,
            keys_were_ignored: self.replies.ignores_keys,
        })
    }
}
