//! A strategy's settings as the lines of a strategy file, with every default spelled out.

use std::ops::RangeInclusive;

use retrylab_mock_service::Micros;

use super::retry::Backoff;
use super::{Agentic, Algorithm, Policy, Strategy};
use crate::core::input::duration;

/// Each struct is taken apart in full, so that a new setting cannot be left out unnoticed.
pub fn settings(strategy: &Strategy) -> Vec<String> {
    let mut lines = match &strategy.algorithm {
        Algorithm::Retry(policy) => retry_settings(policy),
        Algorithm::Agentic(agentic) => agentic_settings(agentic),
    };
    lines.extend(strategy.retry_budget.map(|share| format!("retry_budget = {share}")));
    lines
}

fn retry_settings(policy: &Policy) -> Vec<String> {
    let Policy {
        key,
        saves_key,
        retention,
        out_of_attempts,
        attempts,
        layers,
        searches,
        timeout,
        backoff,
        retry_unanswered,
        retry_statuses,
        breaker,
        side_effects,
        approval: _,
    } = policy;
    let mut lines = vec![format!("key = \"{key}\""), format!("save_key = {saves_key}")];
    if *saves_key {
        lines.push(span("retention", *retention));
    }
    lines.extend([format!("attempts = {attempts}"), span("timeout", *timeout)]);
    lines.extend(backoff_settings(backoff));
    lines.push(format!("retry_on = [{}]", conditions(*retry_unanswered, retry_statuses).join(", ")));
    lines.push(format!("out_of_attempts = \"{out_of_attempts}\""));
    // These two stand only where they are used, so that the snapshots from before them still match.
    if *layers > 1 {
        lines.push(format!("layers = {layers}"));
    }
    if *searches {
        lines.push("search_first = true".to_owned());
    }
    lines.extend(breaker.map(|failures| format!("breaker = {failures}")));
    lines.extend(side_effects.map(|class| format!("side_effects = \"{class}\"")));
    lines
}

fn agentic_settings(agentic: &Agentic) -> Vec<String> {
    let Agentic { action, key, saves_key, reads_back, max_submits, backoff } = agentic;
    let recovery = action.recovery;
    let mut lines = vec![
        format!("key = \"{key}\""),
        format!("save_key = {saves_key}"),
        span("retention", recovery.retention),
        format!("attempts = {max_submits}"),
        span("timeout", recovery.timeout),
    ];
    lines.extend(backoff_settings(backoff));
    lines.push(format!("checks = {}", recovery.max_checks));
    lines.push(span("check_delay", recovery.check_delay));
    lines.push(format!("read_back = {reads_back}"));
    lines
}

fn backoff_settings(Backoff { base, cap, jitter }: &Backoff) -> [String; 3] {
    [span("backoff", *base), span("max_backoff", *cap), format!("jitter = \"{jitter}\"")]
}

fn span(name: &str, span: Micros) -> String {
    format!("{name} = \"{}\"", duration::show(span))
}

/// They come in one order however the file lists them, so that a new order is no change.
fn conditions(unanswered: bool, statuses: &[RangeInclusive<u16>]) -> Vec<String> {
    let mut conditions = if unanswered { vec!["\"no-answer\"".to_owned()] } else { Vec::new() };
    for class in [4, 5] {
        let is_retried = |code: &u16| statuses.iter().any(|range| range.contains(code));
        let codes: Vec<u16> = (class * 100..class * 100 + 100).filter(is_retried).collect();
        if codes.len() == 100 {
            conditions.push(format!("\"{class}xx\""));
        } else {
            conditions.extend(codes.iter().map(u16::to_string));
        }
    }
    conditions
}
