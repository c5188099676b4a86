//! The scenarios that only `check-client` has, and the groups that `--scenario` knows.

use retrylab_mock_service::{CallKind, Calls, Fault, FaultKind, Micros, Rule, SECOND};

use crate::core::input::word;
use crate::core::study::scenario::{Origin, Scenario};

/// Many clients retry only some statuses, and never look at the others.
const ERROR_BEFORE_COMMIT: &str = "500-before-commit";
const BAD_GATEWAY_AFTER_COMMIT: &str = "502-after-commit";
const UNAVAILABLE_AFTER_COMMIT: &str = "503-after-commit";
/// A harmless call after a write gets 503.
pub const UNAVAILABLE: &str = "unavailable";
/// A call gets 503 until the client gives up on it, so that the job around it has to deal with the failure.
pub const KEEPS_FAILING: &str = "keeps-failing";
/// The same with no answer at all, which a client handles in other code than a status.
const KEEPS_DISCONNECTING: &str = "keeps-disconnecting";
/// The write is made and never confirmed, so a second loop around the retries has to keep their key.
const KEEPS_LOSING_REPLIES: &str = "keeps-losing-replies";
const CRASH_BEFORE_SEND: &str = "crash-before-send";
pub const RUN_AGAIN: &str = "run-again";
pub const TWO_AT_ONCE: &str = "two-at-once";

pub const OWN_SCENARIOS: [&str; 10] = [
    ERROR_BEFORE_COMMIT,
    BAD_GATEWAY_AFTER_COMMIT,
    UNAVAILABLE_AFTER_COMMIT,
    UNAVAILABLE,
    KEEPS_FAILING,
    KEEPS_DISCONNECTING,
    KEEPS_LOSING_REPLIES,
    CRASH_BEFORE_SEND,
    RUN_AGAIN,
    TWO_AT_ONCE,
];

/// What `--scenario default` stands for.
pub const DEFAULT_SCENARIOS: [&str; 16] = [
    "normal",
    "response-lost",
    "request-lost",
    "slow-timeout",
    "late-request",
    ERROR_BEFORE_COMMIT,
    "error-after-commit",
    BAD_GATEWAY_AFTER_COMMIT,
    UNAVAILABLE_AFTER_COMMIT,
    "gateway-timeout",
    "rate-limited",
    "truncated-response",
    UNAVAILABLE,
    KEEPS_FAILING,
    KEEPS_DISCONNECTING,
    KEEPS_LOSING_REPLIES,
];

/// Their fault lasts until the client gives up.
pub const LASTING: [&str; 3] = [KEEPS_FAILING, KEEPS_DISCONNECTING, KEEPS_LOSING_REPLIES];

/// What `--scenario restarts` stands for. Each starts the command twice under one `INTENT_ID` and `STATE_DIR`.
pub const RESTARTS: [&str; 4] = [CRASH_BEFORE_SEND, "crash-resume", RUN_AGAIN, TWO_AT_ONCE];

/// After this many failures, a lasting fault lets the call through. It allows for two loops of seven attempts, one in the other.
pub const MOST_FAILURES: u64 = 50;

/// How long a client has to give up under a lasting fault, on top of the time that its clean run takes.
///
/// Waits often add up to a round number, such as 1 + 2 + 4 + 8 s, and `--patience` is one too. The
/// margin keeps such a client from ending just before the limit in one check and just after it in the next.
pub fn time_to_give_up(patience: Micros) -> Micros {
    patience + 2 * SECOND
}

/// The scenario with this name, if it is one that only `check-client` has.
pub fn own_scenario(name: &str) -> Option<Scenario> {
    let name = OWN_SCENARIOS.into_iter().find(|own| word::same(name, own))?;
    let first_calls =
        |calls: u64, fault| vec![Rule::new(CallKind::Submit, Calls::Numbered((1..=calls).collect()), fault)];
    let error = |kind, status| {
        let mut fault = Fault::new(kind);
        fault.status = status;
        first_calls(1, fault)
    };
    let after_commit = |status| error(FaultKind::ErrorAfterCommit, status);
    let turned_away = Fault::new(FaultKind::ErrorBeforeCommit);
    let mut crash = Fault::new(FaultKind::CrashClient);
    crash.before_send = true;

    let (title, rules) = match name {
        ERROR_BEFORE_COMMIT => {
            ("A 500 before the ticket is written", error(FaultKind::ErrorBeforeCommit, 500))
        }
        BAD_GATEWAY_AFTER_COMMIT => ("A 502 after the ticket is written", after_commit(502)),
        UNAVAILABLE_AFTER_COMMIT => ("A 503 after the ticket is written", after_commit(503)),
        UNAVAILABLE => ("A call after the write gets 503", first_calls(1, turned_away)),
        KEEPS_FAILING => {
            ("A call gets 503 until the client gives up", first_calls(MOST_FAILURES, turned_away))
        }
        KEEPS_DISCONNECTING => (
            "Each request is lost until the client gives up",
            first_calls(MOST_FAILURES, Fault::new(FaultKind::LoseRequest)),
        ),
        KEEPS_LOSING_REPLIES => (
            "Each reply is lost until the client gives up",
            first_calls(MOST_FAILURES, Fault::new(FaultKind::LoseResponse)),
        ),
        CRASH_BEFORE_SEND => {
            ("The client crashes before its write leaves, and starts again", first_calls(1, crash))
        }
        RUN_AGAIN => ("The finished job is started again", Vec::new()),
        _ => ("A second copy starts while the first is writing", Vec::new()),
    };
    Some(Scenario {
        name: name.to_owned(),
        title: title.to_owned(),
        rules,
        origin: Origin::BuiltIn,
        ..Scenario::default()
    })
}
