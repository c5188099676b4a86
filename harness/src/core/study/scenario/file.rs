//! Reads the text of a scenario file.

use retrylab_mock_service::Rule;

use super::rule::{self, ErrorStatuses};
use super::{COMMAND, Expect, Lesson, Scenario};
use crate::core::error::{Error, Result};
use crate::core::input::{Node, NodeTable, Source};
use crate::core::model::conduct::Conduct;
use crate::core::model::server::{Server, is_design_file};
use crate::core::strategy::Strategy;

const KEYS: &[&str] = &[
    "format",
    "title",
    "story",
    "lesson",
    "strategies",
    "servers",
    "copies",
    "apart",
    "rewords",
    "fault",
    "expect",
];
const MAX_FAULTS: usize = 1_000;

/// Adds what an entry of `strategies` or `servers` stands for, which may mean opening a file.
pub trait Lists {
    fn add_strategy(&self, strategies: &mut Vec<Strategy>, entry: &str) -> Result<()>;
    fn add_server(&self, servers: &mut Vec<Server>, entry: &str) -> Result<()>;
}

/// The caller gives the scenario its name and its origin.
///
/// `[expect]` may name the strategies that the file lists, and the ones in `known`.
pub fn read(
    source: &Source,
    known: &[Strategy],
    statuses: ErrorStatuses,
    lists: &impl Lists,
) -> Result<Scenario> {
    let root = source.toml()?;
    let file = match root.table(KEYS) {
        Err(error) if is_design_file(source) => {
            return Err(error.help("this looks like a design file: pass it to --server"));
        }
        Err(error) if is_strategy_file(source) => {
            return Err(error.help("this looks like a strategy file: pass it to --strategy"));
        }
        other => other?,
    };
    let title = file.require("title")?;
    if title.text()?.trim().is_empty() {
        return Err(title.must("not be empty"));
    }

    let strategies =
        list(file.items("strategies"), |strategies, entry| lists.add_strategy(strategies, entry))?;
    let names: Vec<&str> = known.iter().chain(&strategies).map(|strategy| &*strategy.declared_name).collect();
    Ok(Scenario {
        title: prose(title)?,
        expectations: expectations(file, names.clone())?,
        story: file.optional("story", prose)?,
        lesson: file.optional("lesson", |node| Lesson::read(node, &names))?,
        conduct: conduct(file)?,
        rules: rules(file.items("fault"), statuses)?,
        strategies,
        servers: list(file.items("servers"), |servers, entry| lists.add_server(servers, entry))?,
        ..Scenario::default()
    })
}

fn list<T>(entries: &[Node<'_>], add: impl Fn(&mut Vec<T>, &str) -> Result<()>) -> Result<Vec<T>> {
    let mut items = Vec::new();
    for entry in entries {
        match add(&mut items, entry.text()?) {
            // An error that points into another file says more than one that points here.
            Err(error) if error.location.is_none() => return Err(entry.locate(error)),
            other => other?,
        }
    }
    Ok(items)
}

fn prose(node: &Node<'_>) -> Result<String> {
    Ok(node.text()?.trim().to_owned())
}

fn conduct(file: NodeTable<'_, '_>) -> Result<Conduct> {
    let usual = Conduct::default();
    let copies = file.optional("copies", |node| node.whole(1..=Conduct::MAX_COPIES.into()))?;
    let conduct = Conduct {
        copies: copies.map_or(usual.copies, |copies| copies as u8),
        apart: file.optional("apart", Node::duration)?.unwrap_or(usual.apart),
        rewords: file.optional("rewords", Node::flag)?.unwrap_or(usual.rewords),
    };
    match file.get("apart") {
        Some(apart) if conduct.copies == 1 => {
            Err(apart.locate(Error::new("`apart` needs copies to keep apart").help("add copies = 2")))
        }
        _ => Ok(conduct),
    }
}

fn rules(faults: &[Node<'_>], statuses: ErrorStatuses) -> Result<Vec<Rule>> {
    if let Some(one_too_many) = faults.get(MAX_FAULTS) {
        let error = Error::new(format!("a scenario has at most {MAX_FAULTS} faults"))
            .help("one fault can cover many calls: call = [1, 2] or \"every\"");
        return Err(one_too_many.locate(error));
    }
    faults.iter().map(|fault| rule::read(fault, statuses)).collect()
}

fn expectations(file: NodeTable<'_, '_>, mut strategies: Vec<&str>) -> Result<Vec<Expect>> {
    let Some(table) = file.optional("expect", Node::open_table)? else { return Ok(Vec::new()) };
    strategies.push(COMMAND);
    strategies.sort_unstable();
    strategies.dedup();
    let mut expectations: Vec<Expect> = Vec::new();
    for member in table.members {
        let expect = Expect::read(member, &strategies)?;
        if expectations.iter().any(|earlier| earlier.strategy == expect.strategy) {
            return Err(member.locate(Error::new(format!("[expect.{}] is given twice", expect.strategy))));
        }
        expectations.push(expect);
    }
    Ok(expectations)
}

/// People keep their strategy files in one folder with the scenarios that use them.
pub fn is_strategy_file(source: &Source) -> bool {
    has_any(source, &["name"]) && !has_any(source, &["title", "fault", "expect"])
}

pub fn is_scenario_file(source: &Source) -> bool {
    has_any(source, &["title"])
        && has_any(source, &["fault", "expect", "strategies", "servers", "copies", "rewords"])
        && !has_any(source, &["name"])
}

fn has_any(source: &Source, keys: &[&str]) -> bool {
    let Ok(root) = source.toml() else { return false };
    let Ok(table) = root.open_table() else { return false };
    keys.iter().any(|key| table.get(key).is_some())
}
