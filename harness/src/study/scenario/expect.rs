//! `[expect.STRATEGY]`: the result that a scenario's author counts on.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::input::{Member, Node, Word, word};
use crate::model::outcome::{Outcome, Tally, Verdict};

const FIELDS: [&str; 5] = ["tickets", "calls", "duplicates", "outcome", "verdict"];

#[derive(Clone, Debug)]
pub struct Expect {
    pub strategy: String,
    /// In the order of [`FIELDS`].
    values: [Option<Value>; 5],
}

/// A field that came out otherwise.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Miss {
    pub field: &'static str,
    pub expected: Value,
    pub actual: Value,
}

fn values(tally: &Tally) -> [Value; 5] {
    let Tally { tickets, calls, outcome } = *tally;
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
        let named = strategies.iter().map(|name| (*name, *name));
        let strategy = word::pick("strategy", &member.key, named).map_err(|mut error| {
            if member.node.open_table().is_err() {
                error = error.help("write one table for each strategy, as in [expect.blind]");
            } else if let Some(help) = &mut error.help {
                *help += " (for a strategy file, list it under `strategies` or pass it to --strategy)";
            }
            member.locate(error)
        })?;
        let table = member.node.table(&FIELDS)?;
        if table.members.is_empty() {
            let error = Error::new(format!("[expect.{strategy}] expects nothing"));
            return Err(member.locate(error.help(format!("add {}", word::list(FIELDS, "or")))));
        }
        let count = |node: &Node<'_>| Ok(node.whole(0..=u32::MAX.into())?.into());
        let values = [
            table.optional("tickets", count)?,
            table.optional("calls", count)?,
            table.optional("duplicates", count)?,
            table.optional("outcome", |node| Ok(node.word::<Outcome>()?.name().into()))?,
            table.optional("verdict", |node| Ok(node.word::<Verdict>()?.name().into()))?,
        ];
        Ok(Self { strategy: strategy.to_owned(), values })
    }

    pub fn exactly(strategy: &str, tally: &Tally) -> Self {
        Self { strategy: strategy.to_owned(), values: values(tally).map(Some) }
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        FIELDS.into_iter().zip(&self.values).filter_map(|(field, value)| Some((field, value.as_ref()?)))
    }

    pub(super) fn misses(&self, tally: &Tally) -> Vec<Miss> {
        let mut misses = Vec::new();
        for (place, actual) in values(tally).into_iter().enumerate() {
            if let Some(expected) = &self.values[place]
                && *expected != actual
            {
                misses.push(Miss { field: FIELDS[place], expected: expected.clone(), actual });
            }
        }
        misses
    }
}
