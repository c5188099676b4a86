//! Strategy files: a user's own retry policy.

use retrylab_mock_service::{Micros, SECOND};

use super::backoff::{Backoff, Jitter};
use super::{Approval, KeyScope, Policy, SideEffects};
use crate::error::{Error, Result};
use crate::input::{Node, Source, duration, word};
use crate::strategy::{Algorithm, Strategy};

const KEYS: &[&str] = &[
    "format",
    "name",
    "key",
    "attempts",
    "timeout",
    "backoff",
    "max_backoff",
    "jitter",
    "retry_on",
    "breaker",
    "side_effects",
];

/// `taken` holds the names that a file may not use.
pub fn read_file(source: &Source, taken: &[&str], approval: Approval) -> Result<Strategy> {
    let root = source.toml()?;
    let file = root.table(KEYS)?;
    let name = name(file.require("name")?, taken)?;
    let count = |node: &Node<'_>| Ok(node.whole(1..=Policy::MAX_ATTEMPTS.into())? as u16);
    let default = Policy::new(KeyScope::PerCall);
    let mut policy = Policy {
        key: file.optional("key", Node::word)?.unwrap_or(default.key),
        attempts: file.optional("attempts", count)?.unwrap_or(default.attempts),
        timeout: file.optional("timeout", timeout)?.unwrap_or(default.timeout),
        backoff: Backoff {
            base: file.optional("backoff", Node::duration)?.unwrap_or(default.backoff.base),
            cap: file.optional("max_backoff", Node::duration)?.unwrap_or(30 * SECOND),
            jitter: file.optional("jitter", Node::word)?.unwrap_or(Jitter::None),
        },
        breaker: file.optional("breaker", count)?,
        side_effects: file.optional("side_effects", Node::word)?,
        approval,
        ..default
    };
    if let Some(conditions) = file.get("retry_on") {
        policy.retry_unanswered = false;
        policy.retry_statuses.clear();
        for condition in conditions.one_or_many() {
            condition.parsed(|text| retry_on(text, &mut policy))?;
        }
    }
    Ok(Strategy {
        label: name.clone(),
        name,
        summary: summary(&policy),
        file: None,
        algorithm: Algorithm::Retry(policy),
    })
}

fn name(node: &Node<'_>, taken: &[&str]) -> Result<String> {
    let name = node.text()?.trim();
    if !(1..=64).contains(&name.chars().count()) {
        return Err(node.must("have 1 to 64 characters"));
    }
    if taken.iter().any(|taken| word::same(taken, name)) {
        return Err(node
            .must("differ from the built-in strategies' names")
            .help(format!("try \"my-{name}\"")));
    }
    Ok(name.to_owned())
}

fn timeout(node: &Node<'_>) -> Result<Micros> {
    match node.duration()? {
        0 => Err(node.must("be longer than 0s")),
        timeout => Ok(timeout),
    }
}

fn retry_on(text: &str, policy: &mut Policy) -> Result<()> {
    match text.trim().parse::<f64>() {
        Ok(code @ 400.0..=599.0) if code.fract() == 0.0 => {
            policy.retry_statuses.push(code as u16..=code as u16)
        }
        Ok(_) => return Err(Error::new(format!("{text} is not an error status")).help("use 400 to 599")),
        Err(_) => {
            let classes = [("no-answer", None), ("4xx", Some(400..=499)), ("5xx", Some(500..=599))];
            match word::pick("retry condition", text, classes)? {
                Some(class) => policy.retry_statuses.push(class),
                None => policy.retry_unanswered = true,
            }
        }
    }
    Ok(())
}

fn summary(policy: &Policy) -> String {
    let key = if policy.key == KeyScope::None { "no".to_owned() } else { policy.key.to_string() };
    let plural = if policy.attempts == 1 { "" } else { "s" };
    let mut summary =
        format!("{key} key, {} attempt{plural}, {} timeout", policy.attempts, duration::show(policy.timeout));
    if policy.side_effects == Some(SideEffects::NonIdempotentMutating) {
        summary += ", guardrail";
    } else if let Some(failures) = policy.breaker {
        summary += &format!(", breaker at {failures}");
    }
    summary
}
