//! Schedules, and the menu of faults that they are made from.
//!
//! Schedules form a tree. The root has no fault, and a child adds one fault to a call that comes
//! after its parent's last. Up to that call both runs are the same, so the parent's run shows which
//! calls there are, and each schedule is reached exactly once.

use std::cmp::Ordering;

use retrylab_mock_service::{
    CallId, CallKind, Calls, Fault, FaultKind, HOUR, MINUTE, Micros, Plan, Rule, SECOND,
};

use crate::error::Result;
use crate::input::word;
use crate::sim::Faults;
use crate::study::scenario::rule;

const GROUPS: &[(&str, &[(FaultKind, Micros)])] = {
    use FaultKind::*;
    &[
        (
            "network",
            &[
                (LoseRequest, 0),
                (LoseResponse, 0),
                (Slow, 2 * SECOND),
                (LateRequest, 2 * SECOND),
                (DuplicateRequest, 0),
                (ErrorBeforeCommit, 0),
                (ErrorAfterCommit, 0),
            ],
        ),
        ("crash", &[(CrashClient, 5 * MINUTE)]),
        ("expiry", &[(CrashClient, 25 * HOUR)]),
        (
            "service",
            &[
                (Reject, 0),
                (StayPending, 0),
                (LoseWrite, 0),
                (StaleRead, 0),
                (WrongEvidence, 0),
                (ForgetKeys, 0),
            ],
        ),
    ]
};

/// One fault of a schedule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    /// The call's place among all calls of the run, from 0.
    pub position: usize,
    call: CallId,
    /// The fault's place on the menu.
    fault: usize,
}

/// Fewer faults first, then earlier ones, then those that come first on the menu.
pub fn shorter(left: &[Choice], right: &[Choice]) -> Ordering {
    let by = |part: fn(&Choice) -> usize| left.iter().map(part).cmp(right.iter().map(part));
    left.len()
        .cmp(&right.len())
        .then_with(|| by(|choice| choice.position))
        .then_with(|| by(|choice| choice.fault))
}

/// The faults that a search may use, each once and in a fixed order.
pub struct Menu {
    pub faults: Vec<Fault>,
    plans: Vec<Plan>,
    /// For each kind of call, the places of the faults that apply to it.
    applicable: Vec<Vec<usize>>,
}

impl Menu {
    /// What a search tries unless it is told otherwise.
    pub const DEFAULT_KINDS: &str = "network,crash";

    /// `kinds` holds groups, fault names, and faults with a value such as `slow=500ms`.
    pub fn parse(kinds: &[String]) -> Result<Self> {
        let mut faults = Vec::new();
        for text in kinds {
            faults.extend(named(text)?);
        }
        faults.sort_by_key(|fault| (fault.kind, fault.delay, fault.status, fault.silent, fault.retry_after));
        faults.dedup();
        let applicable = |call: &CallKind| {
            (0..faults.len()).filter(|place| faults[*place].kind.applies_to(*call)).collect()
        };
        Ok(Self {
            plans: faults.iter().map(Fault::plan).collect(),
            applicable: CallKind::ALL.iter().map(applicable).collect(),
            faults,
        })
    }

    /// The choices that can be added to `schedule`, whose run made `calls`.
    pub fn extensions<'a>(
        &'a self,
        schedule: &[Choice],
        calls: &'a [CallId],
    ) -> impl Iterator<Item = Choice> + use<'a> {
        let first_free = schedule.last().map_or(0, |last| last.position + 1);
        calls.iter().enumerate().skip(first_free).flat_map(|(position, &call)| {
            self.applicable[call.kind as usize].iter().map(move |&fault| Choice { position, call, fault })
        })
    }

    pub fn rules(&self, schedule: &[Choice]) -> Vec<Rule> {
        let rule = |choice: &Choice| {
            Rule::new(choice.call.kind, Calls::Numbered(vec![choice.call.number]), self.faults[choice.fault])
        };
        schedule.iter().map(rule).collect()
    }

    /// Plays `schedule` to a simulated client, and lists that client's calls in `calls`.
    pub(super) fn replay<'a>(&'a self, schedule: &'a [Choice], calls: &'a mut Vec<CallId>) -> impl Faults {
        calls.clear();
        Replay { plans: &self.plans, remaining: schedule, calls }
    }
}

fn named(text: &str) -> Result<Vec<Fault>> {
    if text.contains('=') {
        return Ok(vec![rule::parse_fault(text)?]);
    }
    let fault = |&(kind, delay): &(FaultKind, Micros)| {
        let mut fault = Fault::new(kind);
        fault.delay = delay;
        fault
    };
    let groups = GROUPS.iter().map(|(name, members)| (*name, members.iter().map(fault).collect()));
    let singles = FaultKind::ALL.iter().map(|&kind| {
        let in_group = GROUPS.iter().flat_map(|(_, members)| *members).find(|member| member.0 == kind);
        (kind.name(), vec![in_group.map_or_else(|| Fault::new(kind), fault)])
    });
    word::pick("kind of fault", text, groups.chain(singles))
}

struct Replay<'a> {
    plans: &'a [Plan],
    remaining: &'a [Choice],
    calls: &'a mut Vec<CallId>,
}

impl Faults for Replay<'_> {
    fn plan(&mut self, call: CallId) -> Plan {
        self.calls.push(call);
        match self.remaining {
            [next, later @ ..] if next.position + 1 == self.calls.len() => {
                self.remaining = later;
                self.plans[next.fault]
            }
            _ => Plan::HEALTHY,
        }
    }
}
