//! The rules of `lint`, and what they find in each tool.

use super::guess;
use super::prose::{self, UnstableWording};
use crate::check::tools::key;
use crate::check::tools::read::{Definition, ToolList};
use crate::core::error::{Error, Result};
use crate::core::input::{Source, Word, words};
use crate::core::strategy::SideEffects;

words! {
    Level "level" {
        Error = "error",
        Warning = "warning",
    }
}

/// The tools of one file, each with its findings.
pub struct Linted {
    pub list: ToolList,
    pub tools: Vec<Tool>,
}

pub struct Tool {
    pub name: String,
    pub side_effects: Option<SideEffects>,
    /// It declares no class, and its name suggests a write. Its findings about keys rest on that guess.
    pub is_guessed_write: bool,
    /// The parameter that has to make a retry safe, where the tool is not idempotent by itself.
    pub trusted_key: Option<String>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    Undeclared {
        /// The `side_effects` value that is no class, if there is one.
        value: Option<String>,
        is_mcp: bool,
    },
    MissingKey,
    OptionalKey {
        parameter: String,
    },
    UnstableKey(UnstableWording),
}

impl Finding {
    pub fn rule(&self) -> &'static str {
        match self {
            Self::Undeclared { .. } => "undeclared-side-effects",
            Self::MissingKey => "missing-key",
            Self::OptionalKey { .. } => "optional-key",
            Self::UnstableKey(_) => "unstable-key",
        }
    }

    pub fn level(&self) -> Level {
        if matches!(self, Self::Undeclared { .. }) { Level::Error } else { Level::Warning }
    }

    pub fn fails(&self, strict: bool) -> bool {
        strict || self.level() == Level::Error
    }
}

impl Tool {
    pub fn is_guess(&self, finding: &Finding) -> bool {
        self.is_guessed_write && matches!(finding, Finding::MissingKey | Finding::OptionalKey { .. })
    }
}

/// Reads a file of classes, which has a line such as `get_order = "read-only"` for each tool, or the same in JSON.
pub fn read_classes(source: &Source) -> Result<Vec<(String, SideEffects)>> {
    let root = if source.text.trim_start().starts_with('{') { source.json()? } else { source.toml()? };
    let mut classes = Vec::new();
    for member in root.open_table()?.members {
        // A number under `format` is the file's version, and no tool.
        if member.key != "format" || member.node.as_text().is_some() {
            classes.push((member.key.clone(), member.node.word()?));
        }
    }
    if classes.is_empty() {
        return Err(Error::new(format!("{} names no tool", source.name))
            .help("write a line such as get_order = \"read-only\""));
    }
    Ok(classes)
}

impl Linted {
    /// An entry in `classes` goes before what the tool itself declares.
    pub fn new(mut list: ToolList, classes: &[(String, SideEffects)]) -> Self {
        for definition in &mut list.definitions {
            if let Some((_, class)) = classes.iter().find(|(name, _)| *name == definition.name) {
                definition.side_effects = Some(class.name().into());
            }
        }
        Self { tools: list.definitions.iter().map(check).collect(), list }
    }
}

fn check(definition: &Definition) -> Tool {
    let class = definition.class();
    let key = key::find(&definition.name, &definition.schema);
    let is_guessed_write =
        class.is_err() && guess::looks_like_write(&definition.name, &definition.description);
    let mut findings = Vec::new();
    if let Err(value) = &class {
        findings.push(Finding::Undeclared { value: value.clone(), is_mcp: definition.is_mcp });
    }
    let mut trusted_key = None;
    if is_guessed_write || class == Ok(SideEffects::NonIdempotentMutating) {
        trusted_key = key.as_ref().map(|key| key.name.to_owned());
        match &key {
            None => findings.push(Finding::MissingKey),
            Some(key) if !key.required => {
                findings.push(Finding::OptionalKey { parameter: key.name.to_owned() })
            }
            Some(_) => {}
        }
    }
    // A tool that changes nothing may have a `request_id` too, but it is not an idempotency key.
    if !matches!(class, Ok(SideEffects::None | SideEffects::ReadOnly)) {
        findings.extend(prose::unstable_key(&definition.description, key.as_ref()).map(Finding::UnstableKey));
    }
    Tool { name: definition.name.clone(), side_effects: class.ok(), is_guessed_write, trusted_key, findings }
}
