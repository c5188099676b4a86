//! The way from a user's argument to scenarios: a name, a file, a folder or `all`.

use std::path::{Path, PathBuf};

use retrylab_mock_service::Rule;

use super::{Origin, Scenario, file};
use crate::error::{Error, Result};
use crate::input::{Source, word};
use crate::strategy::{Catalog, Strategy};

const EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/scenarios.rs"));

pub fn built_in(catalog: &Catalog) -> Result<Vec<Scenario>> {
    embedded(EMBEDDED, catalog)
}

/// What `arguments` name, with `rules` added. Rules without arguments are a scenario of their own.
pub fn select(
    arguments: &[String],
    rules: &[Rule],
    catalog: &Catalog,
    selected: &[Strategy],
) -> Result<Vec<Scenario>> {
    let mut scenarios = Vec::new();
    for argument in arguments {
        scenarios.extend(find(argument, catalog, selected)?);
    }
    Ok(match (rules, arguments) {
        ([], _) => scenarios,
        (_, []) => vec![Scenario::from_rules(rules.to_vec())],
        _ => scenarios.into_iter().map(|scenario| scenario.with_rules(rules)).collect(),
    })
}

/// `selected` holds the strategies from the command line, which `[expect]` may name.
pub fn find(argument: &str, catalog: &Catalog, selected: &[Strategy]) -> Result<Vec<Scenario>> {
    let named = EMBEDDED.iter().map(|entry| (entry.0, std::slice::from_ref(entry)));
    let unknown = match word::pick("scenario", argument, named.chain([("all", EMBEDDED)])) {
        Ok(entries) => return embedded(entries, catalog),
        Err(unknown) => unknown,
    };
    let path = Path::new(argument);
    if !path.exists() && !word::looks_like_path(argument) {
        return Err(unknown);
    }
    let is_folder = path.is_dir();
    let mut scenarios = Vec::new();
    for path in if is_folder { toml_files(path)? } else { vec![path.to_owned()] } {
        let source = Source::read(&path, Source::MAX_TOML_BYTES)?;
        if !(is_folder && file::is_strategy_file(&source)) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            scenarios.push(file::read(&source, &name, Origin::File(path), catalog, selected)?);
        }
    }
    if scenarios.is_empty() {
        return Err(
            Error::new(format!("{argument} holds no scenario file")).help("scenario files end in .toml")
        );
    }
    Ok(scenarios)
}

fn embedded(entries: &[(&str, &[u8])], catalog: &Catalog) -> Result<Vec<Scenario>> {
    let read = |(name, bytes): &(&str, &[u8])| {
        file::read(
            &Source::decode(&format!("scenarios/{name}.toml"), bytes)?,
            name,
            Origin::BuiltIn,
            catalog,
            &[],
        )
    };
    entries.iter().map(read).collect()
}

fn toml_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> =
        entries.map_err(|cause| Error::new(format!("cannot read {}: {cause}", folder.display())))?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.ends_with(".toml") && !name.starts_with('.') && !path.is_dir()
    });
    paths.sort();
    Ok(paths)
}
