//! The strategy files that the page offers beside the built-in strategies, since a visitor cannot bring one.

use std::path::PathBuf;

use serde::Serialize;

use crate::core::error::Result;
use crate::core::input::{Source, word};
use crate::core::strategy::{Catalog, Strategy};

#[derive(Serialize)]
pub(super) struct ExampleStrategy {
    name: &'static str,
    label: &'static str,
    /// The name under which the page has it downloaded, and so the one in the page's command.
    file: &'static str,
    text: &'static str,
}

pub(super) const EXAMPLES: &[ExampleStrategy] = &[ExampleStrategy {
    name: "three-layers",
    label: "Three layers",
    file: "three-layers.toml",
    text: include_str!("../../../../examples/strategies/three-layers.toml"),
}];

/// The strategies with these names, each once. `all` stands for only the built-in ones, as on the command line.
pub(super) fn select(catalog: &Catalog, names: &[String]) -> Result<Vec<Strategy>> {
    let mut selected: Vec<Strategy> = Vec::new();
    for name in names {
        match EXAMPLES.iter().find(|example| word::same(name, example.name)) {
            Some(example) if selected.iter().any(|earlier| earlier.name == example.name) => {}
            Some(example) => selected.push(example.read(catalog)?),
            None => catalog.add(&mut selected, name)?,
        }
    }
    Ok(selected)
}

/// What `--strategy` takes in place of `name`.
pub(super) fn argument(name: &str) -> &str {
    EXAMPLES.iter().find(|example| word::same(name, example.name)).map_or(name, |example| example.file)
}

impl ExampleStrategy {
    fn read(&self, catalog: &Catalog) -> Result<Strategy> {
        let strategy = catalog.read(&Source::decode(self.file, self.text.as_bytes())?)?;
        Ok(Strategy { label: self.label.to_owned(), file: Some(PathBuf::from(self.file)), ..strategy })
    }
}
