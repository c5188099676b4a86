//! The built-in strategies, in the order that reports show them, and the way to pick them by name.

use super::{Agentic, Algorithm, Approval, KeyScope, Strategy, blind, file, idempotent, others};
use crate::core::error::Result;
use crate::core::input::{Source, word};
use crate::core::model::profile::Action;

/// How many of the built-in strategies run when none is asked for.
const MAIN_STRATEGIES: usize = 3;
const ALL: &str = "all";

pub struct Catalog {
    built_in: Vec<Strategy>,
    action: Action,
    approval: Approval,
}

impl Catalog {
    pub fn new(action: &Action, approval: Approval) -> Self {
        let built_in = vec![
            blind::strategy(),
            idempotent::strategy(),
            agentic(action),
            others::no_key(),
            others::numbered_key(),
            others::intent_key(),
            others::guardrail(approval),
            others::breaker(approval),
            others::verified_retry(action),
            others::search_first(),
            others::content_key(),
        ];
        Self { built_in, action: action.clone(), approval }
    }

    /// The catalog for the built-in profile, with nobody there to approve a retry.
    pub fn standard() -> Result<Self> {
        Ok(Self::new(&Action::for_demo(None, None)?, Approval::Withheld))
    }

    /// The plain retrying strategy that has this key scope.
    pub fn with_key(scope: KeyScope) -> Strategy {
        match scope {
            KeyScope::None => others::no_key(),
            KeyScope::PerAttempt => blind::strategy(),
            KeyScope::Numbered => others::numbered_key(),
            KeyScope::PerCall => idempotent::strategy(),
            KeyScope::Intent => others::intent_key(),
            KeyScope::Content => others::content_key(),
        }
    }

    /// The strategies that run when none is asked for.
    pub fn main(&self) -> &[Strategy] {
        &self.built_in[..MAIN_STRATEGIES]
    }

    pub fn all(&self) -> &[Strategy] {
        &self.built_in
    }

    /// The strategies with these names, each once.
    pub fn select(&self, names: &[String]) -> Result<Vec<Strategy>> {
        let mut selected = Vec::new();
        for name in names {
            self.add(&mut selected, name)?;
        }
        Ok(selected)
    }

    /// The strategy with this name, or every one for `all`.
    fn named(&self, name: &str) -> Result<&[Strategy]> {
        let single = self.built_in.iter().map(|strategy| (&*strategy.name, std::slice::from_ref(strategy)));
        word::pick("strategy", name, single.chain([(ALL, self.all())]))
    }

    /// Adds what `name` stands for to `selected`, unless it is there already.
    pub fn add(&self, selected: &mut Vec<Strategy>, name: &str) -> Result<()> {
        for strategy in self.named(name)? {
            if !selected.iter().any(|earlier| earlier.name == strategy.name) {
                selected.push(strategy.clone());
            }
        }
        Ok(())
    }

    /// Reads the text of a strategy file, which may not take a built-in name.
    pub fn read(&self, source: &Source) -> Result<Strategy> {
        let taken: Vec<&str> = self.built_in.iter().map(|strategy| &*strategy.name).chain([ALL]).collect();
        file::read(source, &taken, &self.action, self.approval)
    }
}

fn agentic(action: &Action) -> Strategy {
    Strategy::new(
        "agentic",
        "Agentic profile",
        "saves its key, submits once, then checks and verifies",
        Algorithm::Agentic(Box::new(Agentic::new(action.clone()))),
    )
}
