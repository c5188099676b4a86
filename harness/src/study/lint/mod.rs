//! Checks agent tool definitions for what makes a retry unsafe.

mod key;
mod prose;
mod read;

use serde_json::Value;

pub use self::prose::Instability;
pub use self::read::{MAX_BYTES, read};
use crate::input::{Word, words};
use crate::strategy::SideEffects;
use crate::study::Conclusion;

words! {
    Level "level" {
        Error = "error",
        Warning = "warning",
    }
}

/// The tools of one file.
pub struct Linted {
    pub file: String,
    pub tools: Vec<Tool>,
    /// The types of tools that the provider runs itself, and that have no definition to check.
    pub hosted: Vec<String>,
}

pub struct Tool {
    pub name: String,
    pub side_effects: Option<SideEffects>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    /// With the `side_effects` value that is no class, if there is one.
    Undeclared(Option<String>),
    MissingKey,
    OptionalKey {
        parameter: String,
    },
    UnstableKey {
        instability: Instability,
        quote: String,
    },
}

impl Finding {
    pub fn rule(&self) -> &'static str {
        match self {
            Self::Undeclared(_) => "undeclared-side-effects",
            Self::MissingKey => "missing-key",
            Self::OptionalKey { .. } => "optional-key",
            Self::UnstableKey { .. } => "unstable-key",
        }
    }

    pub fn level(&self) -> Level {
        if matches!(self, Self::Undeclared(_)) { Level::Error } else { Level::Warning }
    }

    pub fn fails(&self, strict: bool) -> bool {
        strict || self.level() == Level::Error
    }
}

/// With `strict`, a warning fails too.
pub fn conclusion(files: &[Linted], strict: bool) -> Conclusion {
    let mut findings = files.iter().flat_map(|file| &file.tools).flat_map(|tool| &tool.findings);
    if findings.any(|finding| finding.fails(strict)) { Conclusion::Failed } else { Conclusion::Passed }
}

/// One tool, whichever provider's form it came in.
struct Definition<'a> {
    name: &'a str,
    description: &'a str,
    schema: Option<&'a Value>,
    side_effects: Option<&'a Value>,
    annotations: Option<&'a Value>,
}

impl Definition<'_> {
    fn class(&self) -> Result<SideEffects, Finding> {
        if let Some(declared) = self.side_effects {
            let class = declared.as_str().and_then(|text| SideEffects::parse(text).ok());
            return class.ok_or_else(|| Finding::Undeclared(Some(declared.to_string())));
        }
        let hint = |name| self.annotations?.get(name)?.as_bool();
        match (hint("readOnlyHint"), hint("idempotentHint")) {
            (None, None) => Err(Finding::Undeclared(None)),
            (Some(true), _) => Ok(SideEffects::ReadOnly),
            (_, Some(true)) => Ok(SideEffects::IdempotentMutating),
            _ => Ok(SideEffects::NonIdempotentMutating),
        }
    }

    fn check(&self) -> Tool {
        let class = self.class();
        let key = self.schema.and_then(key::find);
        let mut findings = Vec::new();
        match (&class, &key) {
            (Err(undeclared), _) => findings.push(undeclared.clone()),
            (Ok(SideEffects::NonIdempotentMutating), None) => findings.push(Finding::MissingKey),
            (Ok(SideEffects::NonIdempotentMutating), Some(key)) if !key.required => {
                findings.push(Finding::OptionalKey { parameter: key.name.to_owned() });
            }
            _ => {}
        }
        // A tool that changes nothing may have a `request_id` too, but it is not an idempotency key.
        let may_write = !matches!(class, Ok(SideEffects::None | SideEffects::ReadOnly));
        if may_write && let Some((instability, quote)) = prose::unstable_key(self.description, key.as_ref()) {
            findings.push(Finding::UnstableKey { instability, quote });
        }
        Tool { name: self.name.to_owned(), side_effects: class.ok(), findings }
    }
}
