//! The scenarios that are part of the program. `build.rs` embeds them from `scenarios/`.

use super::rule::ErrorStatuses;
use super::{Lists, Origin, Scenario, file};
use crate::core::error::Result;
use crate::core::input::{Source, word};
use crate::core::model::server::Server;
use crate::core::strategy::{Catalog, Strategy};

/// The stem and the bytes of each file.
const EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/scenarios.rs"));

/// What runs when no scenario is named.
pub const DEFAULT_SCENARIO: &str = "response-lost";

pub fn built_in(catalog: &Catalog) -> Result<Vec<Scenario>> {
    read(EMBEDDED, catalog)
}

/// The built-in scenario with this name, or every one for `all`.
pub fn named(name: &str, catalog: &Catalog) -> Result<Vec<Scenario>> {
    let single = EMBEDDED.iter().map(|entry| (entry.0, std::slice::from_ref(entry)));
    read(word::pick("scenario", name, single.chain([("all", EMBEDDED)]))?, catalog)
}

/// A built-in scenario names only what is built in.
impl Lists for Catalog {
    fn add_strategy(&self, strategies: &mut Vec<Strategy>, entry: &str) -> Result<()> {
        self.add(strategies, entry)
    }

    fn add_server(&self, servers: &mut Vec<Server>, entry: &str) -> Result<()> {
        servers.extend(Server::named(entry)?);
        Ok(())
    }
}

fn read(entries: &[(&str, &[u8])], catalog: &Catalog) -> Result<Vec<Scenario>> {
    let mut scenarios = Vec::new();
    for (name, bytes) in entries {
        let source = Source::decode(&format!("scenarios/{name}.toml"), bytes)?;
        let scenario = file::read(&source, catalog.all(), ErrorStatuses::Usual, catalog)?;
        let mut lesson_strategies = scenario.strategies;
        lesson_strategies.retain(|strategy| !catalog.main().iter().any(|main| main.is(strategy)));
        scenarios.push(Scenario {
            name: (*name).to_owned(),
            origin: Origin::BuiltIn,
            strategies: catalog.main().to_vec(),
            lesson_strategies,
            servers: Vec::new(),
            lesson_servers: scenario.servers,
            ..scenario
        });
    }
    Ok(scenarios)
}
