//! Reads `accept`, which lists the known findings that do not fail.

use crate::core::error::{Error, Result};
use crate::core::input::{Member, Node, Word, word};
use crate::core::model::harm::Harm;
use crate::core::model::outcome::Verdict;
use crate::core::study::snapshot::{Accepted, NOT_TESTED, PROBE_FAILED, without_call};

/// The words that an `accept` table may have.
pub(super) struct Vocabulary<'a> {
    /// "scenario" or "probe".
    pub what: &'a str,
    pub names: &'a [String],
    /// Empty for a real program, which is its own strategy.
    pub strategies: &'a [String],
    pub verdict: fn(&str) -> Result<&'static str>,
    /// The command line has chosen what runs, and may have left out the files that `accept` speaks of.
    /// Then any name is taken.
    pub is_partial: bool,
}

/// Each value is a verdict or a list of them. Where strategies run, it may be a table of those by strategy.
pub(super) fn read(accept: Option<&Node<'_>>, words: &Vocabulary) -> Result<Vec<Accepted>> {
    let Some(accept) = accept else { return Ok(Vec::new()) };
    let example = r#"write it as in accept = { response-lost = "duplicate" }"#;
    let mut entries = Vec::new();
    for member in accept.open_table().map_err(|error| error.help(example))?.members {
        let scenario = &member.key;
        let is_whole_name = words.names.iter().any(|name| word::same(name, scenario));
        if !is_whole_name && !words.is_partial {
            refuse_unknown(member, without_call(scenario), words.what, words.names)?;
            refuse_call_number(member)?;
        }
        let mut add = |strategy: Option<&String>, verdicts: &Node<'_>| -> Result<()> {
            for verdict in verdicts.one_or_many() {
                let verdict = verdict.parsed(words.verdict)?;
                entries.push(Accepted { scenario: scenario.clone(), strategy: strategy.cloned(), verdict });
            }
            Ok(())
        };
        match member.node.open_table() {
            Ok(by_strategy) if !words.strategies.is_empty() => {
                for inner in by_strategy.members {
                    if !words.is_partial {
                        refuse_unknown(inner, &inner.key, "strategy", words.strategies)?;
                    }
                    add(Some(&inner.key), &inner.node)?;
                }
            }
            _ => add(None, &member.node)?,
        }
    }
    Ok(entries)
}

pub(super) fn client_verdict(text: &str) -> Result<&'static str> {
    if word::same(text, NOT_TESTED) { Ok(NOT_TESTED) } else { Ok(Harm::parse(text)?.name()) }
}

pub(super) fn probe_verdict(text: &str) -> Result<&'static str> {
    word::pick(
        "verdict",
        text,
        [PROBE_FAILED, Verdict::Duplicate.name(), NOT_TESTED].map(|name| (name, name)),
    )
}

fn refuse_unknown(member: &Member<'_>, text: &str, what: &str, names: &[String]) -> Result<()> {
    let mut known: Vec<&str> = names.iter().map(String::as_str).collect();
    known.sort_unstable();
    known.dedup();
    word::pick(what, text, known.into_iter().map(|name| (name, ()))).map_err(|error| member.locate(error))
}

fn refuse_call_number(member: &Member<'_>) -> Result<()> {
    match member.key.split_once('@') {
        Some((name, call)) if call.parse::<u64>().is_ok() => {
            let error = Error::new(
                "a call's number changes when the program gains a call, so `accept` does not take it",
            );
            Err(member
                .locate(error.help(format!("name the call by its operation, as in \"{name}@POST /emails\""))))
        }
        _ => Ok(()),
    }
}
