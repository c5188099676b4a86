//! Runs the user's shell commands that belong to a key: `--before-cmd` and `--enqueue`.

use super::request::Write;
use super::session::Session;
use crate::check::server::judge::ProbeStep;
use crate::check::wire::shell::run_shell;
use crate::core::error::{Error, Result};

impl Session<'_> {
    /// Makes the key and the marker of `write` known, and runs `--before-cmd` if the key is new.
    pub async fn introduce(&self, write: &Write) -> Result<()> {
        let (is_new_key, is_new_marker) = {
            let trial = &mut self.journal.trials()[write.trial];
            (trial.keys.insert(write.key.clone()), trial.markers.insert(write.marker.clone()))
        };
        let Some(line) = self.target.before_command.as_ref().filter(|_| is_new_key) else { return Ok(()) };
        let mut prepared = self.journal.trials()[write.trial].prepared.clone();
        prepared.resize(self.target.counters.len(), 0);
        let before =
            if is_new_marker { vec![0; prepared.len()] } else { self.counts_of(&write.marker).await? };
        self.run_for(write, "--before-cmd", line).await?;
        // What it has made holds the marker too. A table that does not exist yet has nothing of it.
        for (index, counter) in self.target.counters.iter().enumerate() {
            let after = self.count_with(counter, &write.marker).await.unwrap_or(0);
            prepared[index] += after.saturating_sub(before[index]);
        }
        self.journal.trials()[write.trial].prepared = prepared;
        Ok(())
    }

    /// Adds the job of `write` to the worker's queue.
    pub async fn enqueue(&mut self, write: &Write) -> Result<()> {
        self.expect(write).await?;
        self.journal.note(write.trial, ProbeStep::Enqueued);
        self.run_for(write, "--enqueue", self.target.enqueue.as_deref().unwrap_or_default()).await
    }

    async fn run_for(&self, write: &Write, flag: &str, line: &str) -> Result<()> {
        let of_server = self.server_variables();
        let mut variables: Vec<(&str, &str)> =
            of_server.iter().map(|(name, value)| (*name, &**value)).collect();
        variables.extend([("KEY", &*write.key), ("MARKER", &*write.marker)]);
        let run = run_shell(line, &variables, "", self.target.shell_timeout).await?;
        match run.into_stdout(|text| self.target.secrets.hide_in_log(text)) {
            Ok(_) => Ok(()),
            Err(problem) => Err(Error::new(format!("{flag} {problem}"))
                .help("it gets KEY and MARKER as variables, and has to exit 0")
                .inconclusive()),
        }
    }
}
