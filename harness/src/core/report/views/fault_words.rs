//! Faults as sentences, for a reader who does not know their shorthand.

use retrylab_mock_service::{CallKind, Calls, Fault, FaultKind, Rule};

use super::phrase::{capitalised, count};
use crate::core::input::duration::show;
use crate::core::input::word;
use crate::core::model::harm::Harm;
use crate::core::model::outcome::Verdict;

/// As in "Blind retry writes a duplicate after 1 fault".
pub fn harm_title(strategy: &str, harm: Harm, faults: usize) -> String {
    let deed = match harm {
        Harm::Verdict(Verdict::Duplicate) => "writes a duplicate".to_owned(),
        Harm::Verdict(Verdict::FalseSuccess) => "claims success without a ticket".to_owned(),
        Harm::Verdict(Verdict::FalseFailure) => "claims failure though it wrote a ticket".to_owned(),
        Harm::Verdict(other) => format!("ends as {other}"),
        Harm::Undone => "leaves the ticket unwritten".to_owned(),
    };
    match faults {
        0 => format!("{strategy} {deed}, with no fault at all"),
        _ => format!("{strategy} {deed}, after {}", count(faults as u64, "fault")),
    }
}

pub fn faults_story(rules: &[Rule]) -> String {
    if rules.is_empty() {
        return "Every call arrives, and so does every reply.".to_owned();
    }
    rules.iter().map(rule_sentence).collect::<Vec<_>>().join(" ")
}

/// As in "Submit 1: the call is handled, and its reply is lost."
pub fn rule_sentence(rule: &Rule) -> String {
    let kind = if rule.on == CallKind::Status { "status call" } else { rule.on.name() };
    let calls = match &rule.calls {
        Calls::Numbered(numbers) if numbers.len() == 1 => format!("{kind} {}", numbers[0]),
        Calls::Numbered(numbers) => format!("{kind}s {}", word::list(numbers, "and")),
        _ => format!("every {kind}"),
    };
    format!("{}: {}.", capitalised(&calls), fault_clause(&rule.fault))
}

/// What a fault does, with the values of its options.
pub fn fault_clause(fault: &Fault) -> String {
    let (delay, status) = (show(fault.delay), fault.status);
    let side = if fault.before_write { "before" } else { "after" };
    let mut clause = match fault.kind {
        FaultKind::Slow => format!("the write and the reply come after {delay}"),
        FaultKind::LateRequest => format!("the network holds the request for {delay}"),
        FaultKind::DuplicateRequest if fault.overlap => "two copies of the request arrive at once".to_owned(),
        FaultKind::ErrorBeforeCommit => format!("the reply is {status}, and the service never sees the call"),
        FaultKind::ErrorAfterCommit => format!("the call is handled, and {status} replaces its reply"),
        FaultKind::CrashClient => {
            let moment = if fault.before_send { "it sends the call" } else { "the reply" };
            format!("the client dies before {moment}, and starts again after {delay}")
        }
        FaultKind::CrashServer => format!("the server dies {side} the write"),
        FaultKind::FailHandler => format!("the handler ends with 500 {side} the write"),
        other => other.summary().to_lowercase(),
    };
    if fault.silent {
        clause += ", while the client waits out its timeout";
    }
    if fault.outlast_timeout {
        clause += ", or twice the client's timeout if it would wait longer";
    }
    if let Some(wait) = fault.retry_after {
        clause += &format!("; the client is asked to wait {}", show(wait));
    }
    clause
}
