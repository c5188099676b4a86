//! One `[check.NAME]` table: reading it, running it, and making its snapshot.

use std::path::{Path, PathBuf};

use super::accept::{self, Vocabulary};
use super::flags::{self, Override};
use super::steady::{Attempt, settle};
use crate::check::outcome::CheckOutcome;
use crate::check::server::judge::Probe;
use crate::check::{client, server};
use crate::core::error::{Error, Result};
use crate::core::input::{Member, Node, Word, word, words};
use crate::core::model::harm::Harm;
use crate::core::model::outcome::Verdict;
use crate::core::report::formats::text;
use crate::core::study::snapshot::{Accepted, CHECK_FILE, Gate, PROBE_FAILED, Snapshot};
use crate::system::output::say;

pub(super) const EXAMPLE: &str =
    r#"give each check a table of its own, as in [check.shop], with run = ["python3", "client.py"]"#;
const MAX_NAME_CHARS: usize = 64;
/// A result that differs from the stored one is taken this often, to tell a change from chance.
const MAX_ATTEMPTS: usize = 3;

words! {
    CheckKind "kind of check" {
        Client = "client",
        Server = "server",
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
    let (name, node) = (&member.key, &member.node);
    let table = node.open_table().map_err(|error| error.help(EXAMPLE))?;
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    if !is_plain || name.starts_with('-') || !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        let error = Error::new("the name of a check is that of its snapshot file too");
        return Err(member.locate(
            error.help(format!("use 1 to {MAX_NAME_CHARS} letters, digits, - and _, and start with no -")),
        ));
    }
    let kind = table.optional("kind", Node::word)?.unwrap_or(CheckKind::Client);
    let chooses_runs = ["scenario", "fault", "explore"].iter().any(|key| table.get(key).is_some());
    let overrides = &match read_for {
        ReadFor::Gate(given) => given.to_vec(),
        ReadFor::Snapshot if chooses_runs => Vec::new(),
        // Only an outage shows how many attempts a client makes.
        ReadFor::Snapshot => vec![Override { flag: "scenario", values: vec!["default,outage".to_owned()] }],
    };
    let (arguments, words, accepted, fail_on);
    match kind {
        CheckKind::Client => {
            let parsed: client::Arguments;
            (parsed, words) = flags::parse(node, overrides)?;
            let at_fault = table.get("scenario").or(table.get("fault")).unwrap_or(node);
            let is_given = matches!(read_for, ReadFor::Gate(_))
                && overrides.iter().any(|given| given.flag == "scenario");
            let locate = |error: Error| {
                if error.location.is_some() || is_given { error } else { at_fault.locate(error) }
            };
            let mut names = in_folder(folder, || parsed.scenario_names()).map_err(locate)?;
            // The command line may leave out a scenario file that `accept` speaks of.
            let entries =
                table.get("accept").and_then(|accept| accept.open_table().ok()).filter(|_| is_given);
            names.extend(entries.iter().flat_map(|entries| entries.members).map(|entry| entry.key.clone()));
            let verdict = |text: &str| Ok(Harm::parse(text)?.name());
            accepted = accept::read(
                table.get("accept"),
                &Vocabulary { what: "scenario", names: &names, strategies: &[], verdict },
            )?;
            fail_on = table.get("fail_on").map(|_| parsed.fail_on().to_vec());
            arguments = CheckArguments::Client(Box::new(parsed));
        }
        CheckKind::Server => {
            let parsed;
            (parsed, words) = flags::parse(node, overrides)?;
            let names: Vec<String> = Probe::ALL.iter().map(Probe::to_string).collect();
            let verdict = |text: &str| {
                word::pick(
                    "verdict",
                    text,
                    [PROBE_FAILED, Verdict::Duplicate.name()].map(|name| (name, name)),
                )
            };
            accepted = accept::read(
                table.get("accept"),
                &Vocabulary { what: "probe", names: &names, strategies: &[], verdict },
            )?;
            fail_on = Some(vec![Harm::Verdict(Verdict::Duplicate)]);
            arguments = CheckArguments::Server(Box::new(parsed));
        }
    }
    Ok(NamedCheck {
        name: name.clone(),
        kind,
        accepted,
        arguments,
        words,
        fail_on,
        folder: folder.to_owned(),
    })
}

impl NamedCheck {
    pub(super) fn run(&self) -> Result<CheckOutcome> {
        let outcome = in_folder(&self.folder, || match &self.arguments {
            CheckArguments::Client(arguments) => arguments.outcome(&self.words, &self.accepted),
            CheckArguments::Server(arguments) => arguments.outcome(&self.words, &self.accepted),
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
            Some(own) if given.is_empty() || self.kind == CheckKind::Server => own,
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
                say(&text::render(&outcome.document));
                let error = Error::new(format!(
                    "the check {} could not run, so no snapshot was compared or written",
                    self.name
                ));
                return Err(error.inconclusive());
            }
            attempts.push(Attempt { runs: outcome.runs, waits: outcome.waits });
            let snapshot = settle(&self.name, &attempts, stored);
            // A server has no waits to measure, and each attempt writes real data to it.
            let is_new_server = stored.is_none() && self.kind == CheckKind::Server;
            if stored == Some(&snapshot) || is_new_server || attempts.len() == MAX_ATTEMPTS {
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
