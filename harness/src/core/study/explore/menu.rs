//! The faults that a search may use: [`Kinds`] as the user names them, and a [`Menu`] for each client.

use retrylab_mock_service::{CallId, CallKind, Calls, Fault, FaultKind, HOUR, MINUTE, Micros, Plan, Rule};

use crate::core::error::Result;
use crate::core::input::{duration, word};
use crate::core::study::scenario::rule::{self, ErrorStatuses};

/// What `--kinds` stands for.
pub struct Kinds(Vec<Kind>);

#[derive(Clone, Copy)]
enum Kind {
    Fixed(Fault),
    /// A delay that the user gave no length for. It lasts long enough for the client to time out.
    PastTimeout(FaultKind),
}

impl Kinds {
    /// What a search tries unless it is told otherwise.
    pub const DEFAULT: &str = "network,crash";
    /// The same once a server is named, because only these faults tell the designs apart.
    pub const DEFAULT_WITH_SERVER: &str = "network,crash,server";

    /// `items` holds groups, fault names, and faults with a value such as `slow=500ms`.
    pub fn parse(items: &[String]) -> Result<Self> {
        Self::parse_with(items, ErrorStatuses::Usual)
    }

    pub fn parse_with(items: &[String], statuses: ErrorStatuses) -> Result<Self> {
        let mut kinds = Vec::new();
        for item in items {
            kinds.extend(named(item, statuses)?);
        }
        Ok(Self(kinds))
    }

    /// The menu for a client that waits `timeout` for each reply.
    pub fn menu(&self, timeout: Micros) -> Menu {
        // A longer delay could not be read back from a saved counterexample.
        let hold = (2 * timeout).min(duration::LONGEST);
        let mut faults = Vec::new();
        for kind in &self.0 {
            faults.push(match *kind {
                Kind::Fixed(fault) => fault,
                Kind::PastTimeout(kind) => delayed(kind, hold),
            });
        }
        Menu::new(faults)
    }
}

/// The kinds that one item of `--kinds` stands for.
fn named(text: &str, statuses: ErrorStatuses) -> Result<Vec<Kind>> {
    use FaultKind::*;
    if text.contains('=') {
        return Ok(vec![Kind::Fixed(rule::parse_fault(text, statuses)?)]);
    }
    let usual = |kind| match kind {
        Slow | LateRequest => Kind::PastTimeout(kind),
        _ => Kind::Fixed(Fault::new(kind)),
    };
    let network =
        [LoseRequest, LoseResponse, Slow, LateRequest, DuplicateRequest, ErrorBeforeCommit, ErrorAfterCommit];
    let service = [Reject, StayPending, LoseWrite, StaleRead, WrongEvidence, ForgetKeys];
    let groups = [
        ("network", network.map(usual).to_vec()),
        ("crash", vec![Kind::Fixed(delayed(CrashClient, 5 * MINUTE))]),
        ("expiry", vec![Kind::Fixed(delayed(CrashClient, 25 * HOUR))]),
        ("service", service.map(usual).to_vec()),
        ("server", server_faults().into_iter().map(Kind::Fixed).collect()),
    ];
    let singles = FaultKind::ALL.iter().map(|&kind| (kind.name(), vec![usual(kind)]));
    word::pick("kind of fault", text, groups.into_iter().chain(singles))
}

fn server_faults() -> Vec<Fault> {
    let mut faults = Vec::new();
    for kind in [FaultKind::CrashServer, FaultKind::FailHandler] {
        for before_write in [true, false] {
            let mut fault = Fault::new(kind);
            fault.before_write = before_write;
            faults.push(fault);
        }
    }
    let mut racing = Fault::new(FaultKind::DuplicateRequest);
    racing.overlap = true;
    faults.push(racing);
    faults
}

/// Copies of a call that writes nothing have nothing to race for.
fn is_worth_trying(fault: &Fault, call: CallKind) -> bool {
    fault.kind.applies_to(call) && (!fault.overlap || call == CallKind::Submit)
}

fn delayed(kind: FaultKind, delay: Micros) -> Fault {
    let mut fault = Fault::new(kind);
    fault.delay = delay;
    fault
}

/// One fault of a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Choice {
    /// The call's index among all calls of the run, from 0.
    pub position: usize,
    pub(super) call: CallId,
    /// The fault's index on the menu.
    pub(super) fault: usize,
}

/// The faults for the search of one client, each once and in a fixed order.
pub struct Menu {
    pub faults: Vec<Fault>,
    /// The plan of each fault, so that no run has to work it out again.
    plans: Vec<Plan>,
    /// For each kind of call, the indexes of the faults that apply to it.
    applicable: Vec<Vec<usize>>,
}

impl Menu {
    fn new(mut faults: Vec<Fault>) -> Self {
        faults.sort_by_key(|fault| {
            let options = (fault.delay, fault.status, fault.silent, fault.retry_after, fault.before_send);
            (fault.overlap, fault.kind, !fault.before_write, options)
        });
        faults.dedup();
        let mut applicable = Vec::new();
        for &call in CallKind::ALL {
            applicable
                .push((0..faults.len()).filter(|index| is_worth_trying(&faults[*index], call)).collect());
        }
        Self { plans: faults.iter().map(Fault::plan).collect(), applicable, faults }
    }

    /// The indexes of the faults that can happen to `call`.
    pub(super) fn applicable_to(&self, call: CallId) -> &[usize] {
        &self.applicable[call.kind as usize]
    }

    pub(super) fn plan(&self, choice: &Choice) -> Plan {
        self.plans[choice.fault]
    }

    /// A schedule as the rules of a scenario.
    pub fn rules(&self, schedule: &[Choice]) -> Vec<Rule> {
        let rule = |choice: &Choice| {
            Rule::new(choice.call.kind, Calls::Numbered(vec![choice.call.number]), self.faults[choice.fault])
        };
        schedule.iter().map(rule).collect()
    }
}
