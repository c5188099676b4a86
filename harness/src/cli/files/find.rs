//! Turns arguments into strategies, scenarios and missions. A built-in name goes before a path.

use std::path::{Path, PathBuf};

use retrylab_mock_service::Rule;

use super::read;
use crate::error::{Error, Result};
use crate::input::word;
use crate::strategy::{Catalog, Strategy};
use crate::study::lab::mission::{self, Mission};
use crate::study::scenario::{self, Origin, Scenario};

const MAX_TOML_BYTES: usize = 1 << 20;

/// What `--strategy` names: built-in strategies, `all`, or files. Without any, the main three.
pub fn select_strategies(arguments: &[String], catalog: &Catalog) -> Result<Vec<Strategy>> {
    if arguments.is_empty() {
        return Ok(catalog.main().to_vec());
    }
    let mut selected = Vec::new();
    for argument in arguments {
        add_strategy(&mut selected, argument, Path::new(""), catalog)?;
    }
    Ok(selected)
}

/// Adds what `argument` stands for, unless it is there already. A file is looked for in `folder`.
fn add_strategy(
    selected: &mut Vec<Strategy>,
    argument: &str,
    folder: &Path,
    catalog: &Catalog,
) -> Result<()> {
    let argument = argument.trim();
    let Err(unknown) = catalog.add(selected, argument) else { return Ok(()) };
    let path = folder.join(argument);
    if !path.is_file() && !looks_like_path(argument) {
        return Err(unknown);
    }
    let strategy = catalog.read(&read(&path, MAX_TOML_BYTES)?)?;
    match selected.iter().find(|earlier| word::same(&earlier.name, &strategy.name)) {
        None => selected.push(Strategy { file: Some(path), ..strategy }),
        Some(Strategy { file: Some(file), .. }) if file.canonicalize().ok() == path.canonicalize().ok() => {}
        Some(earlier) => {
            let message = format!("{} and {argument} are both named `{}`", earlier.argument(), strategy.name);
            return Err(Error::new(message).help("give each strategy file a `name` of its own"));
        }
    }
    Ok(())
}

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
        return Ok(vec![Scenario::from_rules(rules.to_vec())]);
    }
    let mut scenarios = Vec::new();
    for argument in arguments {
        for scenario in find_scenarios(argument, catalog, selected)? {
            scenarios.push(if rules.is_empty() { scenario } else { scenario.with_rules(rules) });
        }
    }
    Ok(scenarios)
}

/// `argument` is a name, `all`, a file or a folder.
fn find_scenarios(argument: &str, catalog: &Catalog, selected: &[Strategy]) -> Result<Vec<Scenario>> {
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
        let scenario = scenario::read(&source, &known, |strategies, entry| {
            add_strategy(strategies, entry, folder, catalog)
        })?;
        scenarios.push(Scenario { name: stem(&path), origin: Origin::File(path), ..scenario });
    }
    if scenarios.is_empty() {
        return Err(
            Error::new(format!("{argument} holds no scenario file")).help("scenario files end in .toml")
        );
    }
    Ok(scenarios)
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

/// Whether an argument that is no known name was meant as a file.
fn looks_like_path(argument: &str) -> bool {
    argument.contains(['/', '\\']) || argument.to_lowercase().ends_with(".toml")
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// In name order, and without hidden files.
fn toml_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = |cause| Error::new(format!("cannot read {}: {cause}", folder.display()));
    let mut paths = Vec::new();
    for entry in folder.read_dir().map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.ends_with(".toml") && !name.starts_with('.') && !path.is_dir() {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}
