//! The built-in strategies, and the way from a user's argument to a strategy.

use std::path::Path;

use super::policy::{KeyScope, SideEffects};
use super::{Agentic, Algorithm, Approval, Policy, Strategy, file};
use crate::error::{Error, Result};
use crate::input::{Source, word};
use crate::model::profile::Action;

/// How many of the built-in strategies run when none is asked for.
const MAIN_STRATEGIES: usize = 3;

impl Strategy {
    /// The plain retrying strategy that has this key scope.
    pub fn with_key(key: KeyScope) -> Result<Self> {
        let has_key =
            |strategy: &Self| matches!(&strategy.algorithm, Algorithm::Retry(policy) if policy.key == key);
        let found = Catalog::standard()?.built_in.into_iter().find(has_key);
        found.ok_or_else(|| Error::new(format!("no strategy has the key scope {key}")))
    }
}

pub struct Catalog {
    built_in: Vec<Strategy>,
    approval: Approval,
}

impl Catalog {
    /// With the built-in profile, and nobody there to approve.
    pub fn standard() -> Result<Self> {
        Ok(Self::new(&Action::for_demo(None, None)?, Approval::Withheld))
    }

    pub fn new(action: &Action, approval: Approval) -> Self {
        let policy = |key| Policy { approval, ..Policy::new(key) };
        let retry = |key| Algorithm::Retry(policy(key));
        let agentic =
            |max_submits| Algorithm::Agentic(Box::new(Agentic { action: action.clone(), max_submits }));
        let guardrail =
            Policy { side_effects: Some(SideEffects::NonIdempotentMutating), ..policy(KeyScope::None) };
        let breaker = Policy { breaker: Some(2), ..policy(KeyScope::Intent) };
        let rows = [
            ("blind", "Blind retry", "a new key for each attempt", retry(KeyScope::PerAttempt)),
            (
                "idempotent",
                "Idempotent retry",
                "one key for all attempts, held in memory",
                retry(KeyScope::PerCall),
            ),
            (
                "agentic",
                "Agentic profile",
                "saves its key, submits once, then checks and verifies",
                agentic(1),
            ),
            ("no-key", "No key", "retries without an idempotency key", retry(KeyScope::None)),
            (
                "numbered-key",
                "Numbered key",
                "a key from the order and the attempt number",
                retry(KeyScope::Numbered),
            ),
            (
                "intent-key",
                "Intent key",
                "a key from the order, so the same after a crash",
                retry(KeyScope::Intent),
            ),
            (
                "guardrail",
                "Guardrail",
                "no retry of a non-idempotent tool without approval",
                Algorithm::Retry(guardrail),
            ),
            (
                "breaker",
                "Circuit breaker",
                "an intent key, and a pause after 2 failures in a row",
                Algorithm::Retry(breaker),
            ),
            (
                "verified-retry",
                "Verified retry",
                "agentic, but submits again if there is no record",
                agentic(3),
            ),
        ];
        let built_in = rows.map(|(name, label, summary, algorithm)| Strategy {
            name: name.to_owned(),
            label: label.to_owned(),
            summary: summary.to_owned(),
            file: None,
            algorithm,
        });
        Self { built_in: built_in.into(), approval }
    }

    pub fn all(&self) -> &[Strategy] {
        &self.built_in
    }

    /// The strategies that `--strategy` asks for, or the main ones if it is not given.
    pub fn select(&self, arguments: &[String]) -> Result<Vec<Strategy>> {
        if arguments.is_empty() {
            return Ok(self.built_in[..MAIN_STRATEGIES].to_vec());
        }
        let mut selected = Vec::new();
        for argument in arguments {
            self.add(&mut selected, argument, Path::new(""))?;
        }
        Ok(selected)
    }

    /// Adds what `argument` stands for: a name, `all`, or a file relative to `folder`.
    pub fn add(&self, selected: &mut Vec<Strategy>, argument: &str, folder: &Path) -> Result<()> {
        for strategy in self.resolve(argument.trim(), folder)? {
            let real_path = |strategy: &Strategy| strategy.file.as_ref().map(|file| file.canonicalize().ok());
            match selected.iter().find(|earlier| word::same(&earlier.name, &strategy.name)) {
                None => selected.push(strategy),
                Some(earlier) if real_path(earlier) == real_path(&strategy) => {}
                Some(earlier) => {
                    let message =
                        format!("{} and {argument} are both named `{}`", earlier.argument(), strategy.name);
                    return Err(Error::new(message).help("give each strategy file a `name` of its own"));
                }
            }
        }
        Ok(())
    }

    fn resolve(&self, argument: &str, folder: &Path) -> Result<Vec<Strategy>> {
        let named = self.built_in.iter().map(|strategy| (&*strategy.name, std::slice::from_ref(strategy)));
        let unknown = match word::pick("strategy", argument, named.chain([("all", self.all())])) {
            Ok(strategies) => return Ok(strategies.to_vec()),
            Err(unknown) => unknown,
        };
        let path = folder.join(argument);
        if !path.is_file() && !word::looks_like_path(argument) {
            return Err(unknown);
        }
        let strategy = self.read(&Source::read(&path, Source::MAX_TOML_BYTES)?)?;
        Ok(vec![Strategy { file: Some(path), ..strategy }])
    }

    fn read(&self, source: &Source) -> Result<Strategy> {
        let taken: Vec<&str> = self.built_in.iter().map(|strategy| &*strategy.name).chain(["all"]).collect();
        file::read(source, &taken, self.approval)
    }
}
