//! `retrylab snapshot` holds the traces of scenarios and of real programs against files in the user's repository.

use std::path::PathBuf;

use crate::check::project::{self, Config, NamedCheck, SnapshotChoices};
use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::core::model::harm::Harm;
use crate::core::model::server::Server;
use crate::core::report::Report;
use crate::core::report::formats::markdown;
use crate::core::report::views::snapshot::{SnapshotReport, snapshot_files};
use crate::core::strategy::Catalog;
use crate::core::study::scenario::{self, Comparison, Scenario};
use crate::core::study::snapshot::{BaseReview, Gate, Review, SUMMARY, Snapshot, SnapshotFile, StoredFile};
use crate::system::exit::Exit;
use crate::system::files::{self, SnapshotFolder};
use crate::system::flags::{Servers, Strategies};
use crate::system::output::{Format, Output, offer};

/// GitHub refuses a comment of more than 65,536 characters.
const MAX_COMMENT_BYTES: usize = 65_000;

#[derive(clap::Args)]
#[command(
    mut_arg("format", offer(Format::CHECKS)),
    after_help = "Examples:\n  retrylab snapshot --strategy mine.toml --update\n  retrylab snapshot --base main --format markdown"
)]
pub struct Arguments {
    /// Names, files, folders, checks or `all` [default: what retrylab.toml holds, or all]
    #[arg(value_name = "SCENARIO")]
    names: Vec<String>,
    #[command(flatten)]
    strategies: Strategies,
    #[command(flatten)]
    servers: Servers,
    /// The folder of the snapshot files [default: snapshots]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Accept the changes: write the files, and delete those left over
    #[arg(long)]
    update: bool,
    /// Report against the snapshots in this git revision, and fail on a new bad verdict
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The verdicts that may not be new [default: duplicate,false-success,wrong-write]
    #[arg(long, value_name = "VERDICTS", value_delimiter = ',', value_parser = Harm::parse, requires = "base")]
    fail_on: Vec<Harm>,
    /// The file that holds the arguments [default: retrylab.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

/// What the command line and `retrylab.toml` ask for together.
struct Selected {
    choices: SnapshotChoices,
    scenarios: Vec<Scenario>,
    checks: Vec<NamedCheck>,
    /// All that `retrylab.toml` holds is run, so any other snapshot is left over.
    is_whole_file: bool,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let selected = self.selected()?;
        let dir = selected.choices.dir.clone().unwrap_or(SnapshotChoices::USUAL_DIR.into());
        let comparisons =
            selected.scenarios.iter().cloned().map(Comparison::simulated).collect::<Result<Vec<_>>>()?;
        let mut files = if comparisons.is_empty() { Vec::new() } else { snapshot_files(&comparisons) };
        let names = selected.file_names(&files)?;

        // Real programs take long, so all that may be refused is read before they run.
        let mut folder = SnapshotFolder::read(&dir, &names)?;
        let mut base = match &self.base {
            Some(revision) => files::snapshots_at(revision, &dir, &names)?,
            None => Vec::new(),
        };
        for stored in [&mut folder.stored, &mut base] {
            stored.retain(|file| names.contains(&file.name) || selected.owns(file));
        }
        for check in &selected.checks {
            let stored = stored_snapshot(&folder.stored, &check.file_name());
            files.push(check.snapshot(stored.as_ref())?.to_file(&check.file_name()));
        }

        let mut working = Review::new(&files, &folder.stored);
        if self.update {
            working.written = Some(folder.update(&files)?);
        }
        let gates = selected.gates(&self.fail_on);
        let against_base =
            self.base.as_ref().map(|name| (name, Review::new(&keeping_base(&files, &base), &base)));
        let base_review = against_base
            .as_ref()
            .map(|(name, review)| BaseReview::new(name, &gates, &files, review, &working));
        let mut report = SnapshotReport {
            review: against_base.as_ref().map_or(&working, |(_, review)| review),
            base: base_review.as_ref(),
            files: &files,
            comparisons: &comparisons,
            checks: selected.checks.iter().map(|check| check.name.clone()).collect(),
            folder: dir.join("").display().to_string(),
            arguments: self.arguments(),
            config_arguments: self
                .config
                .iter()
                .flat_map(|file| ["--config".to_owned(), file.display().to_string()])
                .collect(),
            room: usize::MAX,
        };
        if self.output.format() == Format::Markdown {
            shorten_to_one_comment(&mut report);
        }
        self.output.print(&report)?;
        Ok(report.conclusion().into())
    }

    fn selected(&self) -> Result<Selected> {
        let config = Config::open(self.config.as_deref())?;
        let mut checks = config.as_ref().map_or(Ok(Vec::new()), Config::checks_for_snapshots)?;
        let has_checks = !checks.is_empty();
        let catalog = Catalog::standard()?;
        let is_check = |name: &String| {
            checks.iter().any(|check| check.name == *name) && scenario::named(name, &catalog).is_err()
        };
        let (check_names, scenario_names): (Vec<String>, Vec<String>) =
            self.names.iter().cloned().partition(is_check);
        checks.retain(|check| self.names.is_empty() || check_names.contains(&check.name));

        let mut choices = SnapshotChoices {
            scenarios: if self.names.is_empty() { None } else { Some(scenario_names) },
            strategies: self.strategies.names.clone(),
            servers: self.servers.designs.clone(),
            dir: self.dir.clone(),
            fail_on: self.fail_on.clone(),
            accepted: Vec::new(),
        };
        let has_table = config.as_ref().map_or(Ok(false), |config| config.fill(&mut choices))?;
        let names = match &choices.scenarios {
            Some(names) => names.clone(),
            None if has_checks
                && !has_table
                && choices.strategies.is_empty()
                && choices.servers.is_empty() =>
            {
                Vec::new()
            }
            None => vec!["all".to_owned()],
        };
        if names.is_empty() && checks.is_empty() {
            return Err(Error::new("there is nothing to take a snapshot of")
                .help("name a scenario under [snapshot], or add a check"));
        }
        let is_whole_file = config.is_some() && self.names.is_empty();
        Ok(Selected { scenarios: scenarios(&choices, &names)?, choices, checks, is_whole_file })
    }

    fn arguments(&self) -> Vec<String> {
        let mut arguments = self.names.clone();
        for name in &self.strategies.names {
            arguments.extend(["--strategy".to_owned(), name.clone()]);
        }
        for design in &self.servers.designs {
            arguments.extend(["--server".to_owned(), design.clone()]);
        }
        if let Some(dir) = &self.dir {
            arguments.extend(["--dir".to_owned(), dir.display().to_string()]);
        }
        arguments
    }
}

impl Selected {
    /// `files` are those of the scenarios.
    fn file_names(&self, files: &[SnapshotFile]) -> Result<Vec<String>> {
        let mut names: Vec<String> = files.iter().map(|file| file.name.clone()).collect();
        for check in &self.checks {
            let name = check.file_name();
            if names.iter().any(|other| other.to_lowercase() == name.to_lowercase()) {
                let error =
                    Error::new(format!("the check {} and a scenario would share {name}.snap", check.name));
                return Err(error.help("rename one of them"));
            }
            names.push(name);
        }
        Ok(names)
    }

    /// Whether a snapshot that is not wanted counts as left over. One of a kind that does not run is left alone.
    fn owns(&self, file: &StoredFile) -> bool {
        self.is_whole_file || (!file.is_of_a_check() && !self.scenarios.is_empty())
    }

    /// `given` is `--fail-on` from the command line.
    fn gates(&self, given: &[Harm]) -> Vec<Gate> {
        let SnapshotChoices { fail_on, accepted, .. } = &self.choices;
        let fail_on = if fail_on.is_empty() { &Harm::USUAL } else { &fail_on[..] };
        let mut gates = vec![Gate { check: None, fail_on: fail_on.to_vec(), accepted: accepted.clone() }];
        gates.extend(self.checks.iter().map(|check| check.gate(given, fail_on)));
        gates
    }
}

/// The scenarios and what they run are sorted, so that the order of the arguments changes no file.
fn scenarios(choices: &SnapshotChoices, names: &[String]) -> Result<Vec<Scenario>> {
    let catalog = Catalog::standard()?;
    let selected = files::select_strategies(&choices.strategies, &catalog)?;
    let mut servers = files::select_servers(&choices.servers)?;
    let built_in = Server::built_in();
    servers.sort_by_cached_key(|server| {
        (built_in.iter().position(|built_in| built_in == server).unwrap_or(usize::MAX), server.name.clone())
    });
    let mut scenarios: Vec<Scenario> = Vec::new();
    for mut scenario in files::select_scenarios(names, &[], &catalog, &selected)? {
        if !choices.strategies.is_empty() {
            scenario.strategies.clone_from(&selected);
        }
        if !servers.is_empty() {
            scenario.run_against(&servers);
        }
        scenario.strategies.sort_by_cached_key(|strategy| {
            let built_in = catalog.all().iter().position(|built_in| built_in.is(strategy));
            (built_in.unwrap_or(usize::MAX), strategy.name.clone())
        });
        if word::same(&scenario.name, SUMMARY) {
            let error = Error::new(format!("the snapshot named {SUMMARY} is the summary of all scenarios"));
            return Err(error.help(format!("rename {}", scenario.arguments().concat())));
        }
        // Some file systems ignore letter case, so names that differ only there clash too.
        match scenarios.iter().find(|earlier| earlier.name.to_lowercase() == scenario.name.to_lowercase()) {
            None => scenarios.push(scenario),
            Some(earlier) if files::is_same_scenario(earlier, &scenario) => {}
            Some(earlier) => {
                let (first, second) = (earlier.arguments().concat(), scenario.arguments().concat());
                let error = Error::new(format!("{first} and {second} would share {}.snap", scenario.name));
                return Err(error.help("rename one of them, or keep their snapshots in two folders"));
            }
        }
    }
    scenarios.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(scenarios)
}

fn stored_snapshot(stored: &[StoredFile], name: &str) -> Option<Snapshot> {
    Some(Snapshot::parse(&stored.iter().find(|file| file.name == name)?.text))
}

/// The revision has its own measurements of a real program, and only a clear change from them counts.
fn keeping_base(files: &[SnapshotFile], base: &[StoredFile]) -> Vec<SnapshotFile> {
    let keep = |file: &SnapshotFile| match stored_snapshot(base, &file.name) {
        Some(old) if old.check.is_some() && file.name != SUMMARY => {
            project::keeping(&Snapshot::parse(&file.text), &old).to_file(&file.name)
        }
        _ => file.clone(),
    };
    files.iter().map(keep).collect()
}

fn shorten_to_one_comment(report: &mut SnapshotReport<'_>) {
    while report.room > 0 && markdown::render(&report.document()).len() >= MAX_COMMENT_BYTES {
        report.room = report.room.min(2_000) * 3 / 4;
    }
}
