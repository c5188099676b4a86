//! One `[check.NAME]` table: reading it, running it, and making its snapshot.

use std::path::{Path, PathBuf};

use super::accept::{self, Vocabulary};
use super::flags::{self, Override};
use super::steady::{Attempt, settle};
use crate::check::outcome::CheckOutcome;
use crate::check::server::judge::Probe;
use crate::check::{client, server, worker};
use crate::core::error::{Error, Result};
use crate::core::input::{Member, Node, NodeTable, Word, words};
use crate::core::model::harm::Harm;
use crate::core::model::outcome::Verdict;
use crate::core::study::snapshot::{Accepted, CHECK_FILE, Gate, Snapshot};
use crate::system::output::say_document;

pub(super) const EXAMPLE: &str =
    r#"give each check a table of its own, as in [check.shop], with run = ["python3", "client.py"]"#;
const MAX_NAME_CHARS: usize = 64;
/// A result that differs from the stored one is taken this often, to tell a change from chance.
const MAX_ATTEMPTS: usize = 3;

words! {
    CheckKind "kind of check" {
        Client = "client",
        Server = "server",
        Worker = "worker",
    }
}

#[derive(Clone, Copy)]
pub(super) enum ReadFor<'a> {
    /// `retrylab check`. A check that has one of these flags gets that value.
    Gate(&'a [Override]),
    Snapshot,
}

enum CheckArguments {
    Client(Box<client::Arguments>),
    Server(Box<server::Arguments>),
    Worker(Box<worker::Arguments>),
}

pub struct NamedCheck {
    pub name: String,
    pub(super) kind: CheckKind,
    pub(super) accepted: Vec<Accepted>,
    arguments: CheckArguments,
    words: Vec<String>,
    /// Its own `fail_on`, if it has one.
    fail_on: Option<Vec<Harm>>,
    /// Where it runs. Empty for the working folder.
    folder: PathBuf,
}

pub(super) fn read(member: &Member<'_>, folder: &Path, read_for: ReadFor) -> Result<NamedCheck> {
    let table = member.node.open_table().map_err(|error| error.help(EXAMPLE))?;
    refuse_odd_name(member)?;
    match table.optional("kind", Node::word)?.unwrap_or(CheckKind::Client) {
        CheckKind::Client => read_client(&member.key, table, folder, read_for),
        kind @ (CheckKind::Server | CheckKind::Worker) => {
            read_probed(&member.key, kind, table, folder, read_for)
        }
    }
}

fn refuse_odd_name(member: &Member<'_>) -> Result<()> {
    let name = &member.key;
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    if is_plain && !name.starts_with('-') && (1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        return Ok(());
    }
    let help = format!("use 1 to {MAX_NAME_CHARS} letters, digits, - and _, and start with no -");
    Err(member.locate(Error::new("the name of a check is that of its snapshot file too").help(help)))
}

fn read_client(name: &str, table: NodeTable<'_, '_>, folder: &Path, read_for: ReadFor) -> Result<NamedCheck> {
    let mut overrides = read_for.overrides().to_vec();
    let is_partial = overrides.iter().any(|given| given.flag == "scenario");
    let chooses_runs = ["scenario", "fault", "explore"].iter().any(|key| table.get(key).is_some());
    if matches!(read_for, ReadFor::Snapshot) && !chooses_runs {
        // Only an outage shows how many attempts a client makes.
        overrides.push(Override { flag: "scenario", values: vec!["default,outage".to_owned()] });
    }
    let (arguments, words) = flags::parse::<client::Arguments>(table.node, &overrides)?;

    let at_fault = table.get("scenario").or(table.get("fault")).unwrap_or(table.node);
    let locate =
        |error: Error| if error.location.is_some() || is_partial { error } else { at_fault.locate(error) };
    let names = in_folder(folder, || arguments.scenario_names()).map_err(locate)?;
    let verdict = accept::client_verdict;
    let vocabulary = Vocabulary { what: "scenario", names: &names, strategies: &[], verdict, is_partial };
    Ok(NamedCheck {
        name: name.to_owned(),
        kind: CheckKind::Client,
        accepted: accept::read(table.get("accept"), &vocabulary)?,
        fail_on: table.get("fail_on").map(|_| arguments.fail_on().to_vec()),
        arguments: CheckArguments::Client(Box::new(arguments)),
        words,
        folder: folder.to_owned(),
    })
}

/// Reads the check of a server or a worker.
fn read_probed(
    name: &str,
    kind: CheckKind,
    table: NodeTable<'_, '_>,
    folder: &Path,
    read_for: ReadFor,
) -> Result<NamedCheck> {
    let (arguments, words, probes) = if kind == CheckKind::Worker {
        let (arguments, words) = flags::parse(table.node, read_for.overrides())?;
        (CheckArguments::Worker(Box::new(arguments)), words, &Probe::AT_EACH_STEP[..])
    } else {
        let (arguments, words) = flags::parse(table.node, read_for.overrides())?;
        (CheckArguments::Server(Box::new(arguments)), words, Probe::ALL)
    };
    let names: Vec<String> = probes.iter().map(Probe::to_string).collect();
    let verdict = accept::probe_verdict;
    let vocabulary = Vocabulary { what: "probe", names: &names, strategies: &[], verdict, is_partial: false };
    Ok(NamedCheck {
        name: name.to_owned(),
        kind,
        accepted: accept::read(table.get("accept"), &vocabulary)?,
        fail_on: Some(vec![Harm::Verdict(Verdict::Duplicate)]),
        arguments,
        words,
        folder: folder.to_owned(),
    })
}

impl ReadFor<'_> {
    fn overrides(&self) -> &[Override] {
        match self {
            Self::Gate(given) => given,
            Self::Snapshot => &[],
        }
    }
}

impl NamedCheck {
    pub(super) fn run(&self) -> Result<CheckOutcome> {
        let outcome = in_folder(&self.folder, || match &self.arguments {
            CheckArguments::Client(arguments) => arguments.outcome(&self.words, &self.accepted),
            CheckArguments::Server(arguments) => arguments.outcome(&self.words, &self.accepted),
            CheckArguments::Worker(arguments) => arguments.outcome(&self.words, &self.accepted),
        });
        outcome
            .map_err(|error| Error { message: format!("[check.{}]: {}", self.name, error.message), ..error })
    }

    pub fn file_name(&self) -> String {
        format!("{CHECK_FILE}{}", self.name)
    }

    /// `given` is `--fail-on` from the command line, and `usual` what holds where neither it nor the check says.
    pub fn gate(&self, given: &[Harm], usual: &[Harm]) -> Gate {
        let fail_on = match &self.fail_on {
            Some(own) if given.is_empty() || self.kind != CheckKind::Client => own,
            _ => usual,
        };
        Gate { check: Some(self.name.clone()), fail_on: fail_on.to_vec(), accepted: self.accepted.clone() }
    }

    /// Runs it, and returns its snapshot. What has not clearly changed stays as `stored` has it.
    pub fn snapshot(&self, stored: Option<&Snapshot>) -> Result<Snapshot> {
        let mut attempts = Vec::new();
        loop {
            let outcome = self.run()?;
            if outcome.runs.is_empty() {
                say_document(&outcome.document);
                let error = Error::new(format!(
                    "the check {} could not run, so no snapshot was compared or written",
                    self.name
                ));
                return Err(error.inconclusive());
            }
            attempts.push(Attempt { runs: outcome.runs, waits: outcome.waits });
            let snapshot = settle(&self.name, &attempts, stored);
            // Probes have no waits to measure, and each attempt writes real data.
            let is_first_probing = stored.is_none() && self.kind != CheckKind::Client;
            if stored == Some(&snapshot) || is_first_probing || attempts.len() == MAX_ATTEMPTS {
                return Ok(snapshot);
            }
        }
    }
}

/// The paths in a check's flags and in its command are relative to the file.
fn in_folder<T>(folder: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if folder.as_os_str().is_empty() {
        return work();
    }
    let failed = |cause: std::io::Error| Error::new(format!("cannot work in {}: {cause}", folder.display()));
    let before = std::env::current_dir().map_err(failed)?;
    std::env::set_current_dir(folder).map_err(failed)?;
    let result = work();
    std::env::set_current_dir(before).map_err(failed)?;
    result
}
