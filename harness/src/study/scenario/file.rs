//! Scenario files.

use std::path::Path;

use super::{COMMAND, Expect, Origin, Scenario, rule};
use crate::error::{Error, Result};
use crate::input::{Node, Source};
use crate::strategy::{Catalog, Strategy};

const KEYS: &[&str] = &["format", "title", "story", "lesson", "strategies", "fault", "expect"];
pub(super) const MAX_FAULTS: usize = 1_000;

/// `[expect]` may name the built-in strategies, the file's own, and those in `selected`.
pub(super) fn read(
    source: &Source,
    name: &str,
    origin: Origin,
    catalog: &Catalog,
    selected: &[Strategy],
) -> Result<Scenario> {
    let root = source.toml()?;
    let file = root.table(KEYS).map_err(|error| {
        if is_strategy_file(source) {
            error.help("this looks like a strategy file: pass it to --strategy")
        } else {
            error
        }
    })?;
    let title = file.require("title")?;
    if title.text()?.trim().is_empty() {
        return Err(title.must("not be empty"));
    }
    let faults = file.get("fault").map_or(&[][..], Node::one_or_many);
    if let Some(one_too_many) = faults.get(MAX_FAULTS) {
        let error = Error::new(format!("a scenario has at most {MAX_FAULTS} faults"));
        return Err(
            one_too_many.locate(error.help("one fault can cover many calls: call = [1, 2] or \"every\""))
        );
    }

    let folder = if let Origin::File(path) = &origin { path.parent() } else { None };
    let mut strategies = Vec::new();
    for entry in file.get("strategies").map_or(&[][..], Node::one_or_many) {
        let added = catalog.add(&mut strategies, entry.text()?, folder.unwrap_or(Path::new("")));
        added.map_err(|error| if error.place.is_some() { error } else { entry.locate(error) })?;
    }

    let known = catalog.all().iter().chain(&strategies).chain(selected);
    let mut names: Vec<&str> = known.map(|strategy| &*strategy.name).chain([COMMAND]).collect();
    names.sort_unstable();
    names.dedup();
    let mut expectations: Vec<Expect> = Vec::new();
    for member in file.optional("expect", Node::open_table)?.map_or(&[][..], |table| table.members) {
        let expect = Expect::read(member, &names)?;
        if expectations.iter().any(|earlier| earlier.strategy == expect.strategy) {
            return Err(member.locate(Error::new(format!("[expect.{}] is given twice", expect.strategy))));
        }
        expectations.push(expect);
    }

    let prose = |key| file.optional(key, |node| Ok(node.text()?.trim().to_owned()));
    Ok(Scenario {
        name: name.to_owned(),
        title: title.text()?.trim().to_owned(),
        story: prose("story")?,
        lesson: prose("lesson")?,
        rules: faults.iter().map(rule::read).collect::<Result<_>>()?,
        strategies,
        expectations,
        origin,
    })
}

/// People keep their strategy files in one folder with the scenarios that use them.
pub(super) fn is_strategy_file(source: &Source) -> bool {
    source.toml().is_ok_and(|root| {
        let has = |key| root.open_table().is_ok_and(|table| table.get(key).is_some());
        has("name") && !["title", "fault", "expect"].into_iter().any(has)
    })
}
