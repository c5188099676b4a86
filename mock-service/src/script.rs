//! The fault script: which fault meets which call.

use crate::{CallId, CallKind, Fault};

/// Which calls of a kind a rule covers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Calls {
    /// All of them.
    Every,
    /// Those with these numbers, counted from 1.
    Numbered(Vec<u64>),
}

/// One `[[fault]]` of a scenario.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// The kind of call.
    pub on: CallKind,
    /// Which calls of that kind.
    pub calls: Calls,
    /// What happens to them.
    pub fault: Fault,
}

impl Rule {
    /// A rule that gives `fault` to these calls.
    pub fn new(on: CallKind, calls: Calls, fault: Fault) -> Self {
        Self { on, calls, fault }
    }

    /// Whether the rule covers this call.
    pub fn covers(&self, call: CallId) -> bool {
        self.on == call.kind
            && match &self.calls {
                Calls::Every => true,
                Calls::Numbered(numbers) => numbers.contains(&call.number),
            }
    }
}

/// The rules of one run, and how often each has fired.
#[derive(Clone, Debug, Default)]
pub struct Script {
    rules: Vec<(Rule, u64)>,
}

impl Script {
    /// A script in which no rule has fired yet.
    pub fn new(rules: &[Rule]) -> Self {
        Self { rules: rules.iter().map(|rule| (rule.clone(), 0)).collect() }
    }

    /// The fault of the first rule that covers `call`. Ask once for each call.
    pub fn fire(&mut self, call: CallId) -> Option<Fault> {
        let (rule, fired) = self.rules.iter_mut().find(|(rule, _)| rule.covers(call))?;
        *fired += 1;
        Some(rule.fault)
    }

    /// How many calls have met a fault.
    pub fn fired(&self) -> u64 {
        self.rules.iter().map(|(_, fired)| fired).sum()
    }

    /// Whether any call has met the rule at this index in the script.
    pub fn has_fired(&self, index: usize) -> bool {
        self.rules.get(index).is_some_and(|(_, fired)| *fired > 0)
    }
}
