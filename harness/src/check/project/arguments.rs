//! `retrylab check` runs the checks of `retrylab.toml` as one gate.

use std::path::PathBuf;

use super::config::{Config, FILE_NAME};
use super::flags::Override;
use super::named::{EXAMPLE, NamedCheck, ReadFor};
use super::report::{ChecksReport, Ran, could_not_run};
use crate::core::error::{Error, ErrorKind, Result};
use crate::core::input::word;
use crate::system::exit::Exit;
use crate::system::output::{Format, Output, offer};

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::TRACES)))]
pub struct Arguments {
    /// The checks to run [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The file that holds them
    #[arg(long, value_name = "FILE", default_value = FILE_NAME)]
    config: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    overrides: Overrides,
}

/// The checks' own parsers read these values.
#[derive(clap::Args)]
#[command(next_help_heading = "In place of the file's values, for each check that has the flag")]
struct Overrides {
    /// The scenarios of a client
    #[arg(long, value_name = "SCENARIO")]
    scenario: Vec<String>,
    /// The probes of a server
    #[arg(long, value_name = "LIST")]
    probe: Vec<String>,
    /// The verdicts that fail a client
    #[arg(long, value_name = "VERDICTS")]
    fail_on: Vec<String>,
    /// The time limit of a client's run, or of a server's reply
    #[arg(long, value_name = "DURATION")]
    timeout: Option<String>,
    /// The longest wait for a timeout, a busy key or a count
    #[arg(long, value_name = "DURATION")]
    patience: Option<String>,
    /// How many runs of a client go on at once
    #[arg(long, short, value_name = "N")]
    jobs: Option<String>,
    /// Show the steps of the runs that went well too
    #[arg(long)]
    trace: bool,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let is_usual_file = self.config.as_os_str() == FILE_NAME;
        let Some(config) = Config::open(if is_usual_file { None } else { Some(&self.config) })? else {
            return Err(Error::new(format!("this folder has no {FILE_NAME}"))
                .help("`retrylab init` writes one, and --config names another"));
        };
        let mut overrides = self.overrides.given();
        // The checks word some things differently for a pull request.
        if self.output.format() == Format::Markdown {
            overrides.push(Override { flag: "format", values: vec![Format::Markdown.to_string()] });
        }
        let all = config.checks(ReadFor::Gate(&overrides))?;
        if all.is_empty() {
            return Err(Error::new(format!("{} has no check", config.name())).help(EXAMPLE));
        }

        let mut ran = Vec::new();
        for check in self.chosen(&all)? {
            let outcome = match check.run() {
                // One program that does not start must not hide what the others have found.
                Err(error) if error.kind == ErrorKind::Inconclusive => could_not_run(&error),
                outcome => outcome?,
            };
            ran.push(Ran { check, outcome });
        }
        let report = ChecksReport { ran };
        self.output.print(&report)?;
        Ok(report.conclusion().into())
    }

    fn chosen<'a>(&self, all: &'a [NamedCheck]) -> Result<Vec<&'a NamedCheck>> {
        let mut names = Vec::new();
        for name in &self.names {
            let exact = all.iter().find(|check| check.name == *name);
            let choices = exact.into_iter().chain(all).map(|check| (&*check.name, &check.name));
            names.push(word::pick("check", name, choices)?);
        }
        Ok(all.iter().filter(|check| names.is_empty() || names.contains(&&check.name)).collect())
    }
}

impl Overrides {
    fn given(&self) -> Vec<Override> {
        let with_values = [
            ("scenario", &self.scenario[..]),
            ("probe", &self.probe),
            ("fail-on", &self.fail_on),
            ("timeout", self.timeout.as_slice()),
            ("patience", self.patience.as_slice()),
            ("jobs", self.jobs.as_slice()),
        ];
        let mut given = Vec::new();
        for (flag, values) in with_values.into_iter().filter(|(_, values)| !values.is_empty()) {
            given.push(Override { flag, values: values.to_vec() });
        }
        if self.trace {
            given.push(Override { flag: "trace", values: Vec::new() });
        }
        given
    }
}
