//! Design files: a user's own policy for the service.

use retrylab_mock_service::Micros;
use retrylab_mock_service::design::{Design, KeyStorage, OnError, Recording, Takeover};

use super::{ALL, BUILT_IN, Server};
use crate::core::error::{Error, Result};
use crate::core::input::{Node, NodeTable, Source, duration, word};

const KEYS: &[&str] = &["format", "name", "keys", "claim", "record", "on_error", "lease", "takeover"];

const STORAGES: [(&str, KeyStorage); 3] =
    [("durable", KeyStorage::Durable), ("memory", KeyStorage::Memory), ("none", KeyStorage::None)];
const RECORDINGS: [(&str, Recording); 2] =
    [("with-write", Recording::WithWrite), ("after-write", Recording::AfterWrite)];
const ERROR_RULES: [(&str, OnError); 3] =
    [("release", OnError::Release), ("store", OnError::Store), ("keep", OnError::Keep)];
const TAKEOVERS: [(&str, Takeover); 3] =
    [("rerun", Takeover::Rerun), ("look-first", Takeover::LookFirst), ("fence", Takeover::Fence)];

/// The caller says where the file was.
pub fn read(source: &Source) -> Result<Server> {
    let root = source.toml()?;
    let file = match root.table(KEYS) {
        Err(error) if root.open_table()?.get("title").is_some() => {
            return Err(error.help("a design file has a `name`; only a scenario file has a `title`"));
        }
        other => other?,
    };
    let taken: Vec<&str> = BUILT_IN.iter().map(|(name, ..)| *name).chain([ALL]).collect();
    let name = file.require("name")?.own_name(&taken, "designs")?;
    let usual = Design::TRANSACTIONAL;
    let design = Design {
        keys: choice(file, "keys", &STORAGES)?.unwrap_or(usual.keys),
        claim: file.optional("claim", Node::flag)?.unwrap_or(usual.claim),
        record: choice(file, "record", &RECORDINGS)?.unwrap_or(usual.record),
        on_error: choice(file, "on_error", &ERROR_RULES)?.unwrap_or(usual.on_error),
        lease: file.optional("lease", lease)?.unwrap_or(usual.lease),
        takeover: choice(file, "takeover", &TAKEOVERS)?.unwrap_or(usual.takeover),
    };
    refuse_contradictions(file, &design)?;
    Ok(Server { name, summary: summary(&design), file: None, design })
}

/// A file with nothing but a name is taken for a strategy.
pub fn is_design_file(source: &Source) -> bool {
    read(source).is_ok_and(|server| server.design != Design::TRANSACTIONAL)
}

fn choice<T: Copy>(file: NodeTable<'_, '_>, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    let what = format!("value for `{key}`");
    file.optional(key, |node| node.parsed(|text| word::pick(&what, text, choices.iter().copied())))
}

fn lease(node: &Node<'_>) -> Result<Option<Micros>> {
    if node.as_text().is_some_and(|text| word::same(text, "none")) {
        return Ok(None);
    }
    match node.duration()? {
        0 => {
            Err(node.must("be longer than 0s").help("write lease = \"none\" for a claim that never runs out"))
        }
        span => Ok(Some(span)),
    }
}

/// A setting that another one makes impossible is refused, so that nobody relies on it.
fn refuse_contradictions(file: NodeTable<'_, '_>, design: &Design) -> Result<()> {
    let refuse = |key: &str, why: &str, fix: &str| {
        let error = Error::new(why).help(format!("{fix}, or remove `{key}`"));
        Err(file.require(key)?.locate(error))
    };
    let has_keys = design.keys != KeyStorage::None;
    let (no_claim, fix) = if has_keys {
        ("claim = false makes none", "set claim = true")
    } else {
        ("keys = \"none\" makes none", "set keys = \"durable\"")
    };
    let claims = has_keys && design.claim;

    if design.lease.is_some() && !claims {
        return refuse("lease", &format!("a lease is the time limit of a claim, and {no_claim}"), fix);
    }
    if design.on_error == OnError::Keep && !claims {
        return refuse("on_error", &format!("\"keep\" leaves a claim in place, and {no_claim}"), fix);
    }
    if design.on_error == OnError::Store && !has_keys {
        return refuse(
            "on_error",
            "\"store\" needs a key to store the error under, and keys = \"none\" keeps none",
            fix,
        );
    }
    if design.takeover != Takeover::Rerun && design.lease.is_none() {
        return refuse(
            "takeover",
            "without a lease no claim is ever taken over",
            "add a line such as lease = \"1200ms\"",
        );
    }
    Ok(())
}

fn summary(design: &Design) -> String {
    if design.keys == KeyStorage::None {
        return "ignores keys".to_owned();
    }
    let mut parts = vec![
        format!("{} keys", name_of(&STORAGES, design.keys)),
        if design.claim { "a claim" } else { "no claim" }.to_owned(),
        format!("record {}", name_of(&RECORDINGS, design.record)),
        format!("{} on error", name_of(&ERROR_RULES, design.on_error)),
    ];
    if let Some(lease) = design.lease {
        parts.push(format!("{} lease, then {}", duration::show(lease), name_of(&TAKEOVERS, design.takeover)));
    }
    parts.join(", ")
}

fn name_of<T: PartialEq>(choices: &[(&'static str, T)], wanted: T) -> &'static str {
    choices.iter().find(|(_, choice)| *choice == wanted).map_or("", |(name, _)| name)
}
