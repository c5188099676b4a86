//! `retrylab check-worker` probes a user's queue worker for jobs that are done twice, or never.

use crate::check::outcome::CheckOutcome;
use crate::check::secrets::Invocation;
use crate::check::server::judge::Probe;
use crate::check::server::{ChosenProbes, ProbeFlags, Probing, RUN_OPTIONS};
use crate::check::stand_in::flags::DownstreamFlags;
use crate::check::wire::state_dir;
use crate::check::wire::template::MARKER;
use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::core::study::snapshot::Accepted;
use crate::system::exit::Exit;
use crate::system::output::{Format, Output, offer};

const EXAMPLES: &str = "\
Examples:
  retrylab check-worker --enqueue 'python3 add_job.py \"$MARKER\"' \\
    --patience 10s -- celery -A app worker
  retrylab check-worker --enqueue 'node add-job.js \"$MARKER\"' \\
    --database DATABASE_URL --table payouts -- node worker.js";

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::TRACES)), after_help = EXAMPLES)]
pub struct Arguments {
    /// A shell command that adds one job to your real queue, with the variable MARKER in a value that the job writes
    #[arg(long, value_name = "CMD")]
    enqueue: String,
    /// Pass a job that is lost, because you have chosen at most once
    #[arg(long)]
    allow_loss: bool,
    #[command(flatten)]
    probing: ProbeFlags,
    #[command(flatten)]
    output: Output,
    /// Your worker, for retrylab to start and kill. It gets DOWNSTREAM_URL and STATE_DIR, which also replace {downstream_url} and {state_dir}
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<String>,
    #[command(flatten)]
    downstream: DownstreamFlags,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        self.probe(Invocation::current(RUN_OPTIONS))?.print(&self.output)
    }

    /// Runs it as a check of `retrylab.toml`. `words` are those that it was parsed from.
    pub(in crate::check) fn outcome(&self, words: &[String], accepted: &[Accepted]) -> Result<CheckOutcome> {
        self.probe(Invocation::of(words, RUN_OPTIONS))?.outcome(accepted)
    }

    fn probe(&self, invocation: Invocation) -> Result<Probing> {
        let help = "it gets the marker as a variable, as in --enqueue 'python3 add_job.py \"$MARKER\"', in single quotes";
        if self.enqueue.trim().is_empty() {
            return Err(Error::new("--enqueue is empty").help(help));
        }
        if self.enqueue.contains(MARKER) {
            return Err(
                Error::new(format!("--enqueue has {MARKER}, which is not filled in there")).help(help)
            );
        }
        let selection = self.selection()?;
        // The folder outlives the check, so that it is removed only when no process can write to it.
        let state_dir = state_dir()?;
        let command = (&self.command[..], state_dir.path());
        let mut target =
            self.probing.started_target(command, None, &self.downstream.calls, &invocation.secrets)?;
        target.enqueue = Some(self.enqueue.clone());
        target.terms.allows_loss = self.allow_loss;
        Probing::run(target, &selection, invocation)
    }

    fn selection(&self) -> Result<ChosenProbes> {
        let named = &self.probing.probes;
        if let Some(probe) = named.iter().find(|probe| !probe.is_at_each_step()) {
            let error = Error::new(format!("the probe {probe} is for servers"));
            return Err(error.help(format!("a worker has {}", word::list(Probe::AT_EACH_STEP, "and"))));
        }
        let probes =
            Probe::AT_EACH_STEP.into_iter().filter(|probe| named.is_empty() || named.contains(probe));
        Ok(ChosenProbes { probes: probes.collect(), is_default: named.is_empty() })
    }
}
