//! Turns arguments into scenarios and missions. A built-in name goes before a path.

use std::path::Path;

use retrylab_mock_service::Rule;

use super::folder::toml_files;
use super::strategies::is_same_file;
use super::{MAX_TOML_BYTES, Selection, looks_like_path, read, servers, stem};
use crate::core::error::{Error, Result};
use crate::core::model::server::Server;
use crate::core::strategy::{Catalog, Strategy};
use crate::core::study::lab::mission::{self, Mission};
use crate::core::study::scenario::rule::ErrorStatuses;
use crate::core::study::scenario::{self, Lists, Origin, Scenario};

/// What `arguments` name, with `rules` added. Rules without arguments are a scenario of their own.
///
/// `selected` holds the strategies from the command line, which `[expect]` may name.
pub fn select_scenarios(
    arguments: &[String],
    rules: &[Rule],
    catalog: &Catalog,
    selected: &[Strategy],
) -> Result<Vec<Scenario>> {
    if arguments.is_empty() && !rules.is_empty() {
        return Ok(vec![Scenario {
            strategies: catalog.main().to_vec(),
            ..Scenario::from_rules(rules.to_vec())
        }]);
    }
    let mut scenarios = Vec::new();
    for argument in arguments {
        for scenario in find_scenarios(argument, catalog, selected, ErrorStatuses::Usual)? {
            scenarios.push(if rules.is_empty() { scenario } else { scenario.with_rules(rules) });
        }
    }
    Ok(scenarios)
}

/// `argument` is a name, `all`, a file or a folder.
pub fn find_scenarios(
    argument: &str,
    catalog: &Catalog,
    selected: &[Strategy],
    statuses: ErrorStatuses,
) -> Result<Vec<Scenario>> {
    let path = Path::new(argument);
    let built_in = scenario::named(argument, catalog);
    if built_in.is_ok() || (!path.exists() && !looks_like_path(argument)) {
        return built_in;
    }
    let is_folder = path.is_dir();
    let paths = if is_folder { toml_files(path)? } else { vec![path.to_owned()] };
    let known = [catalog.all(), selected].concat();
    let mut scenarios = Vec::new();
    for path in paths {
        let source = read(&path, MAX_TOML_BYTES)?;
        if is_folder && scenario::is_strategy_file(&source) {
            continue;
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut scenario = scenario::read(&source, &known, statuses, &FilesBeside { folder, catalog })?;
        add_default_strategies(&mut scenario, catalog);
        scenarios.push(Scenario { name: stem(&path), origin: Origin::File(path), ..scenario });
    }
    if scenarios.is_empty() {
        return Err(
            Error::new(format!("{argument} holds no scenario file")).help("scenario files end in .toml")
        );
    }
    Ok(scenarios)
}

/// The files that a scenario file names are relative to its folder.
struct FilesBeside<'a> {
    folder: &'a Path,
    catalog: &'a Catalog,
}

impl Lists for FilesBeside<'_> {
    fn add_strategy(&self, strategies: &mut Vec<Strategy>, entry: &str) -> Result<()> {
        let mut selection = Selection::starting_with(std::mem::take(strategies));
        selection.add(entry, self.folder, self.catalog)?;
        *strategies = selection.unbroken()?;
        Ok(())
    }

    fn add_server(&self, servers: &mut Vec<Server>, entry: &str) -> Result<()> {
        servers::add(servers, entry, self.folder)
    }
}

/// A file that lists no strategies runs the main three. It also runs each strategy that it expects
/// something of, because an expectation that is never checked would pass.
fn add_default_strategies(scenario: &mut Scenario, catalog: &Catalog) {
    if scenario.strategies.is_empty() {
        scenario.strategies = catalog.main().to_vec();
    }
    for strategy in catalog.all() {
        let is_expected = scenario.expectations.iter().any(|expect| expect.strategy == strategy.name);
        if is_expected && !scenario.strategies.iter().any(|listed| listed.is(strategy)) {
            scenario.strategies.push(strategy.clone());
        }
    }
}

/// Whether two arguments have led to one scenario.
pub fn is_same_scenario(left: &Scenario, right: &Scenario) -> bool {
    match (&left.origin, &right.origin) {
        (Origin::File(left), Origin::File(right)) => is_same_file(left, right),
        _ => left.arguments() == right.arguments(),
    }
}

/// `argument` is a name, a level or a file.
pub fn find_mission(argument: &str) -> Result<Mission> {
    let path = Path::new(argument);
    let built_in = mission::by_level_or_name(argument);
    if built_in.is_ok() || (!path.is_file() && !looks_like_path(argument)) {
        return built_in;
    }
    mission::read(&read(path, MAX_TOML_BYTES)?, &stem(path), argument)
}
