//! Reads `[snapshot]`, which holds the arguments of `retrylab snapshot`.

use std::path::{Path, PathBuf};

use super::accept::{self, Vocabulary};
use crate::core::error::Result;
use crate::core::input::{Node, NodeTable};
use crate::core::model::harm::Harm;
use crate::core::model::server::Server;
use crate::core::strategy::Catalog;
use crate::core::study::scenario;
use crate::core::study::snapshot::Accepted;
use crate::system::files;

pub(super) const KEYS: &[&str] = &["scenarios", "strategies", "servers", "dir", "fail_on", "accept"];

/// What `snapshot` runs. An empty list or `None` is a choice that nobody has made.
#[derive(Clone, Default)]
pub struct SnapshotChoices {
    pub scenarios: Option<Vec<String>>,
    pub strategies: Vec<String>,
    pub servers: Vec<String>,
    pub dir: Option<PathBuf>,
    pub fail_on: Vec<Harm>,
    pub accepted: Vec<Accepted>,
}

impl SnapshotChoices {
    pub const USUAL_DIR: &str = "snapshots";
}

/// Each entry is tried here, so that an error can point at its line. Returns whether there is a table.
pub(super) fn fill(choices: &mut SnapshotChoices, table: Option<&Node<'_>>, folder: &Path) -> Result<bool> {
    let Some(table) = table else {
        choices.dir.get_or_insert_with(|| folder.join(SnapshotChoices::USUAL_DIR));
        return Ok(false);
    };
    let (table, catalog) = (table.table(KEYS)?, Catalog::standard()?);
    let is_partial = choices.scenarios.is_some() || !choices.strategies.is_empty();
    if choices.strategies.is_empty() {
        let is_built_in = |name: &str| catalog.select(&[name.to_owned()]).is_ok();
        let open = |entry: &[String]| files::select_strategies(entry, &catalog).map(drop);
        choices.strategies = entries(table, "strategies", folder, is_built_in, open)?;
    }
    if choices.servers.is_empty() {
        let open = |entry: &[String]| files::select_servers(entry).map(drop);
        choices.servers = entries(table, "servers", folder, |name| Server::named(name).is_ok(), open)?;
    }
    let selected = files::select_strategies(&choices.strategies, &catalog)?;
    let find = |names: &[String]| files::select_scenarios(names, &[], &catalog, &selected);
    if choices.scenarios.is_none() && table.get("scenarios").is_some() {
        let is_built_in = |name: &str| scenario::named(name, &catalog).is_ok();
        choices.scenarios =
            Some(entries(table, "scenarios", folder, is_built_in, |entry| find(entry).map(drop))?);
    }
    if choices.dir.is_none() {
        choices.dir =
            Some(folder.join(table.optional("dir", Node::text)?.unwrap_or(SnapshotChoices::USUAL_DIR)));
    }
    if choices.fail_on.is_empty() {
        choices.fail_on =
            table.items("fail_on").iter().map(|harm| harm.parsed(Harm::parse)).collect::<Result<_>>()?;
        if let Some(list) = table.get("fail_on").filter(|_| choices.fail_on.is_empty()) {
            return Err(list.must("name at least one verdict"));
        }
    }

    let scenarios = find(&[choices.scenarios.clone().unwrap_or_default(), vec!["all".to_owned()]].concat())?;
    let names: Vec<String> = scenarios.iter().map(|scenario| scenario.name.clone()).collect();
    let own_strategies = scenarios.iter().flat_map(|scenario| &scenario.strategies);
    let strategies: Vec<String> =
        own_strategies.chain(&selected).chain(catalog.all()).map(|strategy| strategy.name.clone()).collect();
    let verdict = |text: &str| Ok(Harm::parse(text)?.name());
    let vocabulary =
        Vocabulary { what: "scenario", names: &names, strategies: &strategies, verdict, is_partial };
    choices.accepted = accept::read(table.get("accept"), &vocabulary)?;
    Ok(true)
}

/// The entries of a list as arguments, with each path made relative to the working folder.
fn entries(
    table: NodeTable<'_, '_>,
    key: &str,
    folder: &Path,
    is_built_in: impl Fn(&str) -> bool,
    open: impl Fn(&[String]) -> Result<()>,
) -> Result<Vec<String>> {
    let mut arguments = Vec::new();
    for entry in table.items(key) {
        let (text, path) = (entry.text()?, folder.join(entry.text()?));
        let is_path = !is_built_in(text) && (path.exists() || files::looks_like_path(text));
        let argument = if is_path { path.display().to_string() } else { text.to_owned() };
        // An error inside the file that it names points there already.
        open(std::slice::from_ref(&argument))
            .map_err(|error| if error.location.is_some() { error } else { entry.locate(error) })?;
        arguments.push(argument);
    }
    Ok(arguments)
}
