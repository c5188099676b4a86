//! `retrylab snapshot` holds the traces of scenarios against files in the user's repository.

use std::path::PathBuf;

use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::core::model::server::Server;
use crate::core::report::Report;
use crate::core::report::formats::markdown;
use crate::core::report::views::snapshot::{SnapshotReport, snapshot_files};
use crate::core::strategy::Catalog;
use crate::core::study::scenario::{Comparison, Scenario};
use crate::core::study::snapshot::{Review, SUMMARY};
use crate::system::exit::Exit;
use crate::system::files::{self, SnapshotFolder};
use crate::system::flags::{Servers, Strategies};
use crate::system::output::{Format, Output, offer};

const DEFAULT_FOLDER: &str = "snapshots";
/// GitHub refuses a comment of more than 65,536 characters.
const MAX_COMMENT_BYTES: usize = 65_000;

#[derive(clap::Args)]
#[command(
    mut_arg("format", offer(Format::CHECKS)),
    after_help = "Examples:\n  retrylab snapshot --strategy mine.toml --update\n  retrylab snapshot --strategy mine.toml --format markdown"
)]
pub struct Arguments {
    /// Names, files, folders or `all`
    #[arg(value_name = "SCENARIO", default_value = "all")]
    scenarios: Vec<String>,
    #[command(flatten)]
    strategies: Strategies,
    #[command(flatten)]
    servers: Servers,
    /// The folder of the snapshot files
    #[arg(long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    dir: PathBuf,
    /// Accept the changes: write the files, and delete those left over
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    output: Output,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let comparisons =
            self.scenarios()?.into_iter().map(Comparison::simulated).collect::<Result<Vec<_>>>()?;
        let wanted = snapshot_files(&comparisons);
        let folder = SnapshotFolder::read(&self.dir, &wanted)?;
        let mut review = Review::new(&wanted, &folder.stored);
        if self.update {
            review.written = Some(folder.update(&wanted)?);
        }

        let mut report = SnapshotReport {
            review: &review,
            comparisons: &comparisons,
            folder: self.dir.join("").display().to_string(),
            arguments: self.arguments(),
            room: usize::MAX,
        };
        if self.output.format() == Format::Markdown {
            shorten_to_one_comment(&mut report);
        }
        self.output.print(&report)?;
        Ok(review.conclusion().into())
    }

    /// The scenarios and what they run are sorted, so that the order of the arguments changes no file.
    fn scenarios(&self) -> Result<Vec<Scenario>> {
        let catalog = Catalog::standard()?;
        let selected = files::select_strategies(&self.strategies.names, &catalog)?;
        let mut servers = files::select_servers(&self.servers.designs)?;
        let built_in = Server::built_in();
        servers.sort_by_cached_key(|server| {
            (
                built_in.iter().position(|built_in| built_in == server).unwrap_or(usize::MAX),
                server.name.clone(),
            )
        });
        let mut scenarios: Vec<Scenario> = Vec::new();
        for mut scenario in files::select_scenarios(&self.scenarios, &[], &catalog, &selected)? {
            if !self.strategies.names.is_empty() {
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
                let error =
                    Error::new(format!("the snapshot named {SUMMARY} is the summary of all scenarios"));
                return Err(error.help(format!("rename {}", scenario.arguments().concat())));
            }
            // Some file systems ignore letter case, so names that differ only there clash too.
            match scenarios.iter().find(|earlier| earlier.name.to_lowercase() == scenario.name.to_lowercase())
            {
                None => scenarios.push(scenario),
                Some(earlier) if files::is_same_scenario(earlier, &scenario) => {}
                Some(earlier) => {
                    let (first, second) = (earlier.arguments().concat(), scenario.arguments().concat());
                    let error =
                        Error::new(format!("{first} and {second} would share {}.snap", scenario.name));
                    return Err(error.help("rename one of them, or keep their snapshots in two folders"));
                }
            }
        }
        scenarios.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(scenarios)
    }

    fn arguments(&self) -> Vec<String> {
        let mut arguments = self.scenarios.clone();
        for name in &self.strategies.names {
            arguments.extend(["--strategy".to_owned(), name.clone()]);
        }
        for design in &self.servers.designs {
            arguments.extend(["--server".to_owned(), design.clone()]);
        }
        if self.dir.as_os_str() != DEFAULT_FOLDER {
            arguments.extend(["--dir".to_owned(), self.dir.display().to_string()]);
        }
        arguments
    }
}

fn shorten_to_one_comment(report: &mut SnapshotReport<'_>) {
    while report.room > 0 && markdown::render(&report.document()).len() >= MAX_COMMENT_BYTES {
        report.room = report.room.min(2_000) * 3 / 4;
    }
}
