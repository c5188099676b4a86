//! Scenarios: a fault script with a story, run under each strategy and held against `[expect]`.
//!
//! A built-in scenario is a file in `scenarios/`, and is read as a user's is. Every strategy starts from a
//! fresh service and the same script. The heart of `response-lost.toml` is:
//!
//! ```toml
//! [[fault]]
//! on = "submit"
//! call = 1
//! do = "lose-response"
//!
//! [expect.blind]
//! tickets = 2
//! verdict = "duplicate"
//! ```

mod bound;
mod built_in;
mod compare;
mod expect;
mod file;
mod grade;
mod lesson;
pub mod rule;
mod write;

use std::path::PathBuf;

pub use built_in::{DEFAULT_SCENARIO, built_in, named};
pub use compare::{Comparison, Row, conclusion, simulate};
pub use expect::{EVERY_STRATEGY, Expect, Miss};
pub use file::{Lists, is_scenario_file, is_strategy_file, read};
pub use grade::{BrokenFile, Grade, Grading};
use lesson::Lesson;
use retrylab_mock_service::Rule;
pub use write::to_toml;

use crate::core::model::conduct::Conduct;
use crate::core::model::harm::Harm;
use crate::core::model::server::Server;
use crate::core::model::trace::Run;
use crate::core::strategy::Strategy;

/// What results and `[expect]` call the command that `check-client` runs, in place of a strategy's name.
pub const COMMAND: &str = "command";

#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub name: String,
    pub title: String,
    pub story: Option<String>,
    pub lesson: Option<Lesson>,
    pub rules: Vec<Rule>,
    pub conduct: Conduct,
    /// The arguments that give it again, where it has more faults than its file and those alone would not.
    pub extended_by: Option<Vec<String>>,
    /// What runs, unless `--strategy` says otherwise.
    pub strategies: Vec<Strategy>,
    /// The further strategies that a built-in scenario's lesson speaks of. They run only when it is
    /// shown alone, so that a matrix of scenarios has the same strategies in every row.
    pub lesson_strategies: Vec<Strategy>,
    /// What it runs against, unless `--server` says otherwise. Empty stands for the default server.
    pub servers: Vec<Server>,
    /// The servers that a built-in scenario's lesson speaks of, which also run only when it is shown alone.
    pub lesson_servers: Vec<Server>,
    pub expectations: Vec<Expect>,
    /// What `--fail-on` rules out for every strategy.
    pub fail_on: Vec<Harm>,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Origin {
    BuiltIn,
    File(PathBuf),
    /// Nothing but its rules describe it.
    #[default]
    Rules,
}

impl Scenario {
    pub fn from_rules(rules: Vec<Rule>) -> Self {
        let story =
            if rules.is_empty() { None } else { Some(format!("Faults: {}.", rule::show_all(&rules))) };
        Self {
            name: "custom".to_owned(),
            title: "Your own faults".to_owned(),
            story,
            rules,
            ..Self::default()
        }
    }

    /// The scenario with more faults, which go before its own. Its lesson no longer holds.
    pub fn with_rules(self, rules: &[Rule]) -> Self {
        let arguments = [self.arguments(), fault_flags(rules)].concat();
        let story = self.story.map(|story| story + " ").unwrap_or_default();
        Self {
            extended_by: if self.conduct.is_usual() { None } else { Some(arguments) },
            story: Some(format!("{story}Added faults: {}.", rule::show_all(rules))),
            lesson: None,
            lesson_strategies: Vec::new(),
            lesson_servers: Vec::new(),
            rules: [rules, &self.rules].concat(),
            expectations: Vec::new(),
            origin: Origin::Rules,
            ..self
        }
    }

    /// `None` if it expects nothing of this strategy on this server.
    pub fn misses(&self, strategy: &str, is_first_server: bool, run: &Run) -> Option<Vec<Miss>> {
        let mut misses = None;
        for expect in self.expectations.iter().filter(|expect| expect.applies_to(strategy)) {
            if is_first_server || expect.on_every_server {
                misses.get_or_insert_with(Vec::new).extend(expect.misses(run));
            }
        }
        misses
    }

    /// The parts of its lesson that speak only of strategies that run.
    pub fn lesson_text(&self) -> Option<String> {
        self.lesson.as_ref()?.text_for(&self.strategies)
    }

    pub fn checks_every_strategy(&self) -> bool {
        !self.fail_on.is_empty() || self.expectations.iter().any(|expect| expect.strategy == EVERY_STRATEGY)
    }

    /// What runs without `--strategy` when it is the only scenario.
    pub fn strategies_when_alone(&self) -> Vec<Strategy> {
        [&self.strategies[..], &self.lesson_strategies].concat()
    }

    /// Adds the servers of its lesson, for when it is the only scenario.
    pub fn add_lesson_servers(&mut self) {
        self.servers.append(&mut self.lesson_servers);
    }

    /// Puts `servers` in place of its own. What it expects was not written for them.
    pub fn run_against(&mut self, servers: &[Server]) {
        let own = [&self.servers[..], &self.lesson_servers].concat();
        if own.is_empty() || !own.iter().all(|server| servers.contains(server)) {
            self.lesson = None;
            self.lesson_strategies.clear();
        }
        self.expectations.clear();
        self.lesson_servers.clear();
        self.servers = servers.to_vec();
    }

    /// The server and the strategy of each run. Those of one server stand together.
    pub fn pairs(&self) -> Vec<(Server, &Strategy)> {
        let servers = if self.servers.is_empty() { &[Server::default()] } else { &self.servers[..] };
        let mut pairs = Vec::new();
        for server in servers {
            pairs.extend(self.strategies.iter().map(|strategy| (server.clone(), strategy)));
        }
        pairs
    }

    /// The arguments of `retrylab scenario` that give it again.
    pub fn arguments(&self) -> Vec<String> {
        if let Some(arguments) = &self.extended_by {
            return arguments.clone();
        }
        match &self.origin {
            Origin::BuiltIn => vec![self.name.clone()],
            Origin::File(path) => vec![path.display().to_string()],
            Origin::Rules if self.rules.is_empty() => vec!["normal".to_owned()],
            Origin::Rules => fault_flags(&self.rules),
        }
    }
}

fn fault_flags(rules: &[Rule]) -> Vec<String> {
    rules.iter().flat_map(|rule| ["--fault".to_owned(), rule::show(rule)]).collect()
}
