//! `[expect.STRATEGY]`: the result that a scenario's author counts on.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::bound::{self, MAX_FIGURE};
use crate::core::error::{Error, Result};
use crate::core::input::{Member, Node, Word, duration, word};
use crate::core::model::outcome::{Outcome, Tally, Verdict};
use crate::core::model::trace::Run;

/// In place of a strategy's name, it stands for every strategy that runs.
pub const EVERY_STRATEGY: &str = "*";
const FIELDS: [&str; 5] = ["tickets", "calls", "duplicates", "outcome", "verdict"];
const ELAPSED: &str = "elapsed";
const EVERY_SERVER: &str = "every_server";

#[derive(Clone, Debug)]
pub struct Expect {
    pub strategy: String,
    /// In the order of [`FIELDS`].
    wanted: [Option<Wanted>; 5],
    /// How long the client may take to make its claim: as it is written, and in microseconds.
    elapsed: Option<(String, RangeInclusive<u64>)>,
    /// Otherwise it speaks only of the scenario's first server.
    pub on_every_server: bool,
}

/// What one field may be.
#[derive(Clone, Debug)]
enum Wanted {
    Exactly(Value),
    OneOf(Vec<Value>),
    Within { written: String, range: RangeInclusive<u64> },
}

/// A field that came out otherwise.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Miss {
    pub field: &'static str,
    /// A value, a list of values, or the text of a bound.
    pub expected: Value,
    pub actual: Value,
}

fn values(tally: &Tally) -> [Value; 5] {
    let Tally { tickets, calls, outcome, .. } = *tally;
    [
        tickets.into(),
        calls.into(),
        tally.duplicates().into(),
        outcome.name().into(),
        tally.verdict().name().into(),
    ]
}

impl Expect {
    pub(super) fn read(member: &Member<'_>, strategies: &[&str]) -> Result<Self> {
        let named = strategies.iter().chain(&[EVERY_STRATEGY]).map(|name| (*name, *name));
        let strategy = word::pick("strategy", &member.key, named).map_err(|mut error| {
            if member.node.open_table().is_err() {
                error = error.help("write [expect.blind] for one strategy, or [expect.\"*\"] for all");
            } else if let Some(help) = &mut error.help {
                *help += " (for a strategy file, list it under `strategies` or pass it to --strategy)";
            }
            member.locate(error)
        })?;
        let table = member.node.table(&[&FIELDS[..], &[ELAPSED, EVERY_SERVER]].concat())?;
        if table.members.len() == usize::from(table.get(EVERY_SERVER).is_some()) {
            let error = Error::new(format!("[expect.{strategy}] expects nothing"));
            return Err(member
                .locate(error.help(format!("add {}", word::list(FIELDS.iter().chain(&[ELAPSED]), "or")))));
        }
        let wanted = [
            table.optional("tickets", Wanted::figure)?,
            table.optional("calls", Wanted::figure)?,
            table.optional("duplicates", Wanted::figure)?,
            table.optional("outcome", Wanted::words::<Outcome>)?,
            table.optional("verdict", Wanted::words::<Verdict>)?,
        ];
        let elapsed = table.optional(ELAPSED, |node| {
            node.parsed(|text| Ok((text.trim().to_owned(), bound::of_time(text)?)))
        })?;
        // What is asked of every strategy is a rule. What is said of one is mostly its result on one server.
        let on_every_server = table.optional(EVERY_SERVER, Node::flag)?.unwrap_or(strategy == EVERY_STRATEGY);
        Ok(Self { strategy: strategy.to_owned(), wanted, elapsed, on_every_server })
    }

    pub fn exactly(strategy: &str, tally: &Tally) -> Self {
        Self {
            strategy: strategy.to_owned(),
            wanted: values(tally).map(|value| Some(Wanted::Exactly(value))),
            elapsed: None,
            on_every_server: false,
        }
    }

    pub fn applies_to(&self, strategy: &str) -> bool {
        self.strategy == EVERY_STRATEGY || word::same(&self.strategy, strategy)
    }

    /// The fields that it has, as a file would give them.
    pub(super) fn fields(&self) -> Vec<(&'static str, Value)> {
        let mut fields = Vec::new();
        for (field, wanted) in FIELDS.into_iter().zip(&self.wanted) {
            if let Some(wanted) = wanted {
                fields.push((field, wanted.written()));
            }
        }
        if let Some((written, _)) = &self.elapsed {
            fields.push((ELAPSED, written.clone().into()));
        }
        if self.on_every_server != (self.strategy == EVERY_STRATEGY) {
            fields.push((EVERY_SERVER, self.on_every_server.into()));
        }
        fields
    }

    pub(super) fn misses(&self, run: &Run) -> Vec<Miss> {
        let mut misses = Vec::new();
        for (index, actual) in values(&run.tally).into_iter().enumerate() {
            if let Some(wanted) = &self.wanted[index]
                && !wanted.allows(&actual)
            {
                misses.push(Miss { field: FIELDS[index], expected: wanted.written(), actual });
            }
        }
        if let Some((written, range)) = &self.elapsed
            && !range.contains(&run.elapsed())
        {
            let actual = duration::show(run.elapsed()).into();
            misses.push(Miss { field: ELAPSED, expected: written.clone().into(), actual });
        }
        misses
    }
}

impl Wanted {
    fn figure(node: &Node<'_>) -> Result<Self> {
        if let Some(written) = node.as_text() {
            return Ok(Self::Within {
                written: written.trim().to_owned(),
                range: node.parsed(bound::of_count)?,
            });
        }
        Self::one_or_many(node, |item| Ok(item.whole(0..=MAX_FIGURE)?.into()))
    }

    fn words<W: Word>(node: &Node<'_>) -> Result<Self> {
        Self::one_or_many(node, |item| Ok(item.word::<W>()?.name().into()))
    }

    fn one_or_many(node: &Node<'_>, read: impl Fn(&Node<'_>) -> Result<Value>) -> Result<Self> {
        let mut values = node.one_or_many().iter().map(read).collect::<Result<Vec<_>>>()?;
        match values.len() {
            0 => Err(node.must("list at least one value")),
            1 => Ok(Self::Exactly(values.remove(0))),
            _ => Ok(Self::OneOf(values)),
        }
    }

    fn allows(&self, actual: &Value) -> bool {
        match self {
            Self::Exactly(value) => value == actual,
            Self::OneOf(values) => values.contains(actual),
            Self::Within { range, .. } => actual.as_u64().is_some_and(|number| range.contains(&number)),
        }
    }

    fn written(&self) -> Value {
        match self {
            Self::Exactly(value) => value.clone(),
            Self::OneOf(values) => values.clone().into(),
            Self::Within { written, .. } => written.clone().into(),
        }
    }
}
