//! Runs the probes of a server or a worker, and hands on their report: to the terminal, or to `retrylab check`.

use super::judge::{Grade, ServerChecked};
use super::report::{ServerReport, recorded};
use super::run::{self, ChosenProbes, NotProbed, ServerUnderTest};
use crate::check::outcome::{CheckOutcome, RunFinding};
use crate::check::secrets::Invocation;
use crate::check::wire::interrupt;
use crate::core::error::{ErrorKind, Result};
use crate::core::report::document::{Document, Tone};
use crate::core::report::formats::diagnostic;
use crate::core::study::snapshot::{Accepted, PROBE_FAILED};
use crate::system::exit::Exit;
use crate::system::output::{Format, Output, say, say_document};
use crate::system::progress::TerminalMeter;

/// It says which probes run, so the command that repeats one leaves it out.
pub const RUN_OPTIONS: &[&str] = &["--probe"];

/// If the program could not be probed, every probe in the report is untested, and the cause comes with it.
pub struct Probing {
    report: ServerReport,
    failure: Option<NotProbed>,
}

impl Probing {
    pub fn run(
        mut target: ServerUnderTest,
        selection: &ChosenProbes,
        invocation: Invocation,
    ) -> Result<Self> {
        let result = interrupt::block_on(async {
            Ok(run::check(&mut target, selection, &TerminalMeter::also_in_logs()).await)
        })?;
        let subject = match (&target.tool, &target.command) {
            _ if target.enqueue.is_some() => "the worker".to_owned(),
            (Some(tool), _) => format!("the tool {}", tool.name),
            (None, None) => target.request.url.to_string(),
            (None, Some(_)) => target.request.url.path().to_owned(),
        };
        let needs_200 = target.command.as_ref().is_some_and(|command| command.replies.avoids_201);
        let assumed_by_flags = target.command.iter().flat_map(|it| it.assumed_by_flags.clone()).collect();
        let (checked, failure) = match result {
            Ok(checked) => (checked, None),
            Err(failure) => {
                let error = invocation.secrets.hide_in_error(failure.error);
                let mut checked =
                    ServerChecked::untested(&selection.probes, target.source(), &error.to_string());
                checked.is_worker = target.enqueue.is_some();
                checked.unmatched_flags.clone_from(&failure.unmatched_flags);
                (checked, Some(NotProbed { error, ..failure }))
            }
        };
        Ok(Self {
            report: ServerReport { subject, checked, invocation, needs_200, assumed_by_flags },
            failure,
        })
    }

    pub fn print(self, output: &Output) -> Result<Exit> {
        let Some(NotProbed { error, stderr, unmatched_flags, .. }) = self.failure else {
            output.print(&self.report)?;
            return Ok(self.report.conclusion().into());
        };
        let mut excerpt = Document::default();
        for flag in &unmatched_flags {
            excerpt.labelled("Warning", Tone::Warning, flag.warning());
        }
        self.report.invocation.secrets.add_stderr(&mut excerpt, &stderr);
        say(&diagnostic::render(&error));
        say_document(&excerpt);
        // A program that reads the report still gets one.
        if error.kind == ErrorKind::Inconclusive && output.format() != Format::Text {
            output.print(&self.report)?;
        }
        Ok(error.kind.into())
    }

    /// As a check of `retrylab.toml`.
    pub fn outcome(self, accepted: &[Accepted]) -> Result<CheckOutcome> {
        let Self { mut report, failure } = self;
        let (mut findings, mut probes) = (Vec::new(), Vec::new());
        for probed in report.checked.probed.iter().filter(|probed| report.checked.is_failure(probed)) {
            // Under `--strict`, a warning fails its probe.
            let verdict =
                if probed.finding.grade() == Grade::Warn { PROBE_FAILED } else { recorded::verdict(probed) };
            let scenario = probed.probe.to_string();
            let accepted = accepted.iter().any(|entry| entry.allows(&scenario, "", verdict));
            probes.extend(if accepted { Some(probed.probe) } else { None });
            findings.push(RunFinding { scenario, verdict, accepted });
        }
        report.checked.accepted = probes;
        let mut outcome = CheckOutcome { findings, ..CheckOutcome::new(&report, report.conclusion()) };
        match failure {
            None => outcome.runs = recorded::runs(&report.checked),
            Some(NotProbed { error, .. }) if error.kind != ErrorKind::Inconclusive => return Err(error),
            Some(NotProbed { stderr, .. }) => {
                report.invocation.secrets.add_stderr(&mut outcome.document, &stderr)
            }
        }
        Ok(outcome)
    }
}
