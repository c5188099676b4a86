//! Strategy files: a user's own settings for the retry loop or, with `checks`, for the client that
//! asks what became of its submit.

use retrylab_mock_service::{Micros, SECOND};

use super::retry::{Backoff, Jitter, OutOfAttempts};
use super::{Agentic, Algorithm, Approval, KeyScope, Policy, SideEffects, Strategy};
use crate::core::error::{Error, Result};
use crate::core::input::{Node, NodeTable, Source, duration, word};
use crate::core::model::profile::Action;
use crate::core::model::server::is_design_file;

const KEYS: &[&str] = &[
    "format",
    "name",
    "key",
    "save_key",
    "retention",
    "attempts",
    "layers",
    "search_first",
    "timeout",
    "backoff",
    "max_backoff",
    "jitter",
    "retry_on",
    "out_of_attempts",
    "retry_budget",
    "breaker",
    "side_effects",
    "checks",
    "check_delay",
    "read_back",
];
const MAX_CHECKS: u64 = 100;

/// `taken` holds the names that a file may not use. `action` has the paths that checks go to.
pub(super) fn read(source: &Source, taken: &[&str], action: &Action, approval: Approval) -> Result<Strategy> {
    let root = source.toml()?;
    let file = match root.table(KEYS) {
        Err(error) if root.open_table()?.get("title").is_some() => {
            return Err(error.help("a strategy file has a `name`; only a scenario file has a `title`"));
        }
        Err(error) if is_design_file(source) => {
            return Err(error.help(
                "for a strategy, check the key's spelling. If this is a server design, pass it to --server",
            ));
        }
        other => other?,
    };
    let name = file.require("name")?.own_name(taken, "strategies")?;
    let policy = policy(file, approval)?;
    let checks = file.optional("checks", |node| node.whole(0..=MAX_CHECKS))?.unwrap_or(0);
    let reads_back = file.optional("read_back", Node::flag)?.unwrap_or(false);
    refuse_unused_keys(file, &policy, checks, reads_back)?;

    let retry_budget =
        file.optional("retry_budget", |node| node.parsed(|text| word::share("`retry_budget`", text)))?;
    let mut summary = summary(&policy, checks, reads_back);
    if let Some(share) = retry_budget {
        summary += &format!(", retry budget {share}");
    }
    let strategy = |algorithm| Strategy { retry_budget, ..Strategy::new(&name, &name, &summary, algorithm) };
    if checks == 0 {
        return Ok(strategy(Algorithm::Retry(policy)));
    }
    let mut action = action.clone();
    let recovery = &mut action.recovery;
    recovery.max_checks = checks;
    recovery.check_delay = file.optional("check_delay", Node::duration)?.unwrap_or(recovery.check_delay);
    recovery.timeout = policy.timeout;
    recovery.retention = policy.retention;
    let Policy { key, saves_key, attempts, backoff, .. } = policy;
    let agentic = Agentic { action, key, saves_key, reads_back, max_submits: attempts, backoff };
    Ok(strategy(Algorithm::Agentic(Box::new(agentic))))
}

fn policy(file: NodeTable<'_, '_>, approval: Approval) -> Result<Policy> {
    let count = |node: &Node<'_>| Ok(node.whole(1..=Policy::MAX_ATTEMPTS.into())? as u16);
    let layers = |node: &Node<'_>| Ok(node.whole(1..=Policy::MAX_LAYERS.into())? as u8);
    let default = Policy::new(KeyScope::PerCall);
    let mut policy = Policy {
        key: file.optional("key", Node::word)?.unwrap_or(default.key),
        saves_key: file.optional("save_key", Node::flag)?.unwrap_or(default.saves_key),
        retention: file.optional("retention", positive_duration)?.unwrap_or(default.retention),
        attempts: file.optional("attempts", count)?.unwrap_or(default.attempts),
        layers: file.optional("layers", layers)?.unwrap_or(default.layers),
        searches: file.optional("search_first", Node::flag)?.unwrap_or(default.searches),
        timeout: file.optional("timeout", positive_duration)?.unwrap_or(default.timeout),
        backoff: Backoff {
            base: file.optional("backoff", Node::duration)?.unwrap_or(default.backoff.base),
            cap: file.optional("max_backoff", Node::duration)?.unwrap_or(30 * SECOND),
            jitter: file.optional("jitter", Node::word)?.unwrap_or(Jitter::None),
        },
        out_of_attempts: file.optional("out_of_attempts", Node::word)?.unwrap_or(default.out_of_attempts),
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
    if let Some(layers) = file.get("layers") {
        policy.check_size().map_err(|error| layers.locate(error))?;
    }
    Ok(policy)
}

/// A key that would do nothing is refused, so that nobody relies on it.
fn refuse_unused_keys(file: NodeTable<'_, '_>, policy: &Policy, checks: u64, reads_back: bool) -> Result<()> {
    let refuse = |key: &str, why: &str, help: &str| match file.get(key) {
        Some(node) => Err(node.locate(Error::new(format!("`{key}` {why}")).help(help))),
        None => Ok(()),
    };
    let use_a_key = "use key = \"per-call\" or \"intent\"";
    if policy.key == KeyScope::None && policy.saves_key {
        refuse("save_key", "needs a key to save", use_a_key)?;
    }
    if checks == 0 {
        if reads_back {
            refuse("read_back", "needs a check, which gives the ticket's ID", "add checks = 3")?;
        }
        refuse("check_delay", "needs checks to wait between", "add checks = 3")?;
        if !policy.saves_key {
            refuse("retention", "needs a saved key, whose age is known", "add save_key = true")?;
        }
        return Ok(());
    }
    if policy.key == KeyScope::None {
        refuse("checks", "needs a key to ask about", use_a_key)?;
    }
    let no_record =
        "a client that checks submits again only when the service has no record; remove one of the two";
    for key in ["retry_on", "breaker", "side_effects", "layers", "search_first"] {
        refuse(key, "does not go with `checks`", no_record)?;
    }
    if policy.out_of_attempts != OutOfAttempts::Unknown {
        let help = "a client that checks ends unknown when it has no proof; remove this line";
        refuse("out_of_attempts", "can only be \"unknown\" with `checks`", help)?;
    }
    Ok(())
}

fn positive_duration(node: &Node<'_>) -> Result<Micros> {
    match node.duration()? {
        0 => Err(node.must("be longer than 0s")),
        span => Ok(span),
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

fn summary(policy: &Policy, checks: u64, reads_back: bool) -> String {
    let count = |number: u64, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    let mut parts = vec![
        match (policy.key, policy.saves_key) {
            (KeyScope::None, _) => "no key".to_owned(),
            (scope, false) => format!("{scope} key"),
            (scope, true) => format!("saved {scope} key"),
        },
        count(policy.attempts.into(), "attempt"),
        format!("{} timeout", duration::show(policy.timeout)),
    ];
    if policy.layers > 1 {
        parts.push(count(policy.layers.into(), "layer"));
    }
    if policy.searches {
        parts.push("searches first".to_owned());
    }
    if policy.side_effects == Some(SideEffects::NonIdempotentMutating) {
        parts.push("guardrail".to_owned());
    } else if let Some(failures) = policy.breaker {
        parts.push(format!("breaker at {failures}"));
    }
    if checks > 0 {
        parts.push(count(checks, "check"));
    }
    if reads_back {
        parts.push("reads back".to_owned());
    }
    parts.join(", ")
}
