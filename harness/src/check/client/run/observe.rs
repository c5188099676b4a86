//! Makes one run: the user's command against a fresh service. It concludes nothing.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use retrylab_mock_service::http::{Gateway, GatewayOptions};
use retrylab_mock_service::{Event, Rule, Script};
use tokio::task::JoinSet;

use super::ClientCheck;
use super::command::UserCommand;
use crate::check::client::judge::plan::hits_its_write;
use crate::check::job::Aim;
use crate::check::job::{CleanRun, CommandEnd, JobRun};
use crate::check::mcp::{LocalTools, McpBackend};
use crate::check::protocol::mcp;
use crate::check::stand_in::record::{Record, Recorder};
use crate::check::stand_in::service::StandIn;
use crate::check::tools::ToolKind;
use crate::check::wire::http::Upstream;
use crate::core::error::Result;
use crate::core::model::trace::Step;
use crate::system::listen::{LOOPBACK, listen};

impl ClientCheck {
    /// Also returns whether a write that was to get a fault was never sent.
    pub(super) async fn observe(
        &self,
        clean: Option<&Arc<CleanRun>>,
        rules: &[Rule],
        aim: Aim,
    ) -> Result<(JobRun, bool)> {
        let recorder = Recorder::new(self.reader.clone(), clean.cloned(), rules, aim);
        let (origin, gateway, _server) = self.serve(rules, &recorder).await?;
        let count_before = match &self.upstream {
            Some((_, count)) => count.now().await?,
            None => 0,
        };

        let mut command = UserCommand::new(self, &origin, &gateway, &recorder)?;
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

        let (mut counted, mut reused_a_key) = (None, false);
        if let Some((_, count)) = &self.upstream {
            reused_a_key = count.remember_keys(&record.calls);
            let due = if reused_a_key || is_timed_out { 0 } else { effects_due(&record, clean) };
            let answered = |step: &Step| matches!(step, Step::Unseen(_, Event::UpstreamAnswered(_)));
            let last_answer = record.trace.iter().rfind(|(_, step)| answered(step)).map(|(at, _)| *at);
            let idle_for = Duration::from_micros(last_answer.map_or(0, |at| gateway.clock().now() - at));
            let total = count.settled(count_before + due, idle_for.min(Duration::from_secs(1))).await?;
            counted = Some(total.saturating_sub(count_before));
        }

        let missed_its_fault = match (aim, clean) {
            (Aim::At(place), Some(clean)) => {
                let target = &clean.calls[place];
                target.write.is_some()
                    && record.times.get(&target.kind).is_none_or(|times| *times <= target.repeats)
            }
            _ => !record.calls.iter().any(|call| call.request.is_write()),
        };
        let run = JobRun {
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
        };
        Ok((run, missed_its_fault && hits_its_write(rules)))
    }

    /// Returns the origin, the gateway, and the task that serves until it is dropped.
    async fn serve(
        &self,
        rules: &[Rule],
        recorder: &Arc<Recorder>,
    ) -> Result<(String, Arc<Gateway>, JoinSet<()>)> {
        let (listener, origin) = listen(LOOPBACK).await?;
        let mut options = GatewayOptions::default();
        options.script = Script::new(rules);
        options.patience = Some(self.patience);
        options.observer = Some(recorder.observer());
        options.inspector = Some(Arc::clone(recorder) as _);
        options.error_body.clone_from(&self.replies.error);
        options.is_uncounted = mcp::is_housekeeping;
        let gateway = Gateway::new(options);

        let mut server = JoinSet::new();
        if let Some((endpoint, _)) = &self.upstream {
            // The path of an MCP server is in MCP_URL, so it is not put in front again.
            let upstream =
                Upstream::new(if self.reader.tools.is_some() { endpoint.at("/") } else { endpoint.clone() });
            server.spawn(
                Arc::clone(&gateway)
                    .serve(listener, McpBackend::new(Arc::new(upstream), self.reader.clone(), None)),
            );
        } else {
            let (replies, submits) = (self.replies.clone(), self.reader.submits.clone());
            let stand_in =
                StandIn::new(&origin, Arc::clone(&gateway), Arc::clone(recorder), replies, submits);
            let serving = Arc::clone(&gateway);
            match self.reader.tools.clone() {
                Some(tools) => {
                    let local = LocalTools {
                        tools,
                        tickets: Arc::clone(&stand_in.tickets),
                        replies: self.replies.clone(),
                    };
                    server.spawn(serving.serve(
                        listener,
                        McpBackend::new(Arc::new(stand_in), self.reader.clone(), Some(local)),
                    ))
                }
                None => server.spawn(serving.serve(listener, Arc::new(stand_in))),
            };
        }
        Ok((origin, gateway, server))
    }
}

/// The fewest effects that the writes which the service accepted should make.
fn effects_due(record: &Record, clean: Option<&Arc<CleanRun>>) -> u64 {
    let accepted = record.calls.iter().filter(|call| call.request.is_write() && call.was_accepted());
    // A retry may change its body or its key, so once the writes are known they are counted by that.
    let different: HashSet<u64> = match clean {
        Some(_) => accepted.filter_map(|call| Some(call.write? as u64)).collect(),
        None => accepted.map(|call| call.request.fingerprint).collect(),
    };
    different.len() as u64
}
