//! The simulator's own rules, and properties of the strategies that hold under any fault script.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use retrylab_mock_service::design::Design;
use retrylab_mock_service::{
    CallId, CallKind, Calls, Event, Fault, FaultKind, HOUR, Limits, MILLISECOND, Micros, Plan, Rule, SECOND,
    Script,
};

use super::{Faults, Mailbox, Stalled, World, run};
use crate::core::model::outcome::{Ending, Outcome, Tally, Verdict};
use crate::core::model::server::Server;
use crate::core::model::trace::{Step, Trace};
use crate::core::strategy::restart::MAX_RESTARTS;
use crate::core::strategy::{Behaviour, Catalog, ClientIo};

fn rule() -> impl Strategy<Value = Rule> {
    let calls = prop_oneof![1 => Just(Calls::Every), 4 => prop::collection::vec(1..4_u64, 1..3).prop_map(Calls::Numbered)];
    let delay = prop_oneof![4 => (0..12_u64).prop_map(|steps| steps * 500 * MILLISECOND), 1 => select(&[24 * HOUR, 25 * HOUR][..])];
    let options = (any::<bool>(), delay, select(&[400_u16, 408, 409, 429, 500, 503][..]));
    (select(CallKind::ALL), calls, select(FaultKind::ALL), options)
        .prop_filter("the fault applies", |(on, _, kind, _)| kind.applies_to(*on))
        .prop_map(|(on, calls, kind, (silent, delay, status))| {
            let mut fault = Fault::new(kind);
            (fault.silent, fault.delay, fault.status) = (silent, delay, status);
            // Each fault reads at most one of these flags, so one draw serves them all.
            (fault.before_write, fault.overlap) = (silent, silent);
            fault.retry_after = (status == 429).then_some(delay);
            Rule::new(on, calls, fault)
        })
}

fn script() -> impl Strategy<Value = Vec<Rule>> {
    prop::collection::vec(rule(), 0..7)
}

struct Played {
    tally: Tally,
    trace: Trace,
}

fn play_with(name: &str, faults: impl Faults) -> Played {
    play_on(Design::TRANSACTIONAL, name, faults)
}

fn play_on(design: Design, name: &str, faults: impl Faults) -> Played {
    thread_local!(static CATALOG: Catalog = Catalog::standard().unwrap());
    let strategy = CATALOG.with(|catalog| catalog.select(&[name.to_owned()]).unwrap().remove(0));
    let mailbox = Mailbox::with_trace();
    let tally = run(&mut World::new(Limits::default(), design, &mailbox), &strategy, faults).unwrap().tally;
    Played { tally, trace: mailbox.into_trace() }
}

fn play(name: &str, rules: &[Rule]) -> Played {
    play_with(name, Script::new(rules))
}

/// Gives the first submit a plan that no single fault has, and loses every other request.
struct FirstSubmit(Plan);

impl Faults for FirstSubmit {
    fn plan(&mut self, call: CallId) -> Plan {
        if call.kind == CallKind::Submit && call.number == 1 {
            self.0
        } else {
            Fault::new(FaultKind::LoseRequest).plan()
        }
    }
}

/// When each write was done, and whether it was stored.
fn writes(plan: Plan) -> Vec<(Micros, bool)> {
    let mut writes = Vec::new();
    for (at, step) in play_with("no-key", FirstSubmit(plan)).trace {
        match step {
            Step::Unseen(_, Event::Wrote(_)) => writes.push((at, true)),
            Step::Unseen(_, Event::WriteLost(_)) => writes.push((at, false)),
            _ => {}
        }
    }
    writes
}

#[test]
fn a_late_request_keeps_its_internal_fault_and_its_write_time() {
    let mut plan = Fault::new(FaultKind::LoseWrite).plan();
    plan.transit_time = 5 * SECOND;
    plan.write_time = 2 * SECOND;
    assert_eq!(writes(plan), [(7 * SECOND, false)]);
}

#[test]
fn a_repeated_request_keeps_its_internal_fault_and_its_write_time() {
    let mut plan = Fault::new(FaultKind::LoseWrite).plan();
    plan.deliveries = 2;
    plan.write_time = 2 * SECOND;
    assert_eq!(writes(plan), [(2 * SECOND, false), (4 * SECOND, false)]);
}

#[test]
fn a_client_that_waits_for_nothing_is_an_error_and_not_a_spin() {
    struct Stuck;
    impl Behaviour for Stuck {
        async fn run<C: ClientIo>(&self, client: &mut C) -> Result<Ending<C::Id>, C::Halt> {
            client.sleep(SECOND).await;
            std::future::pending().await
        }
    }
    let mailbox = Mailbox::default();
    let finished =
        run(&mut World::new(Limits::default(), Design::TRANSACTIONAL, &mailbox), &Stuck, Script::new(&[]));
    assert_eq!(finished.err(), Some(Stalled));
}

fn submits(finished: &Played) -> usize {
    let is_submit = |step: &Step| matches!(step, Step::Sent { call, .. } if call.kind == CallKind::Submit);
    finished.trace.iter().filter(|(_, step)| is_submit(step)).count()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_run_ends_within_its_bounds_and_repeats_exactly(rules in script()) {
        for name in ["blind", "idempotent", "agentic", "no-key", "numbered-key", "intent-key", "guardrail", "breaker", "verified-retry"] {
            let (first, second) = (play(name, &rules), play(name, &rules));
            prop_assert!(first.tally.calls <= 21 * u64::from(MAX_RESTARTS + 1));
            prop_assert!(first.trace.is_sorted_by_key(|(at, _)| *at));
            prop_assert_eq!(first.trace.iter().filter(|(_, step)| matches!(step, Step::Ended(_))).count(), 1);
            prop_assert_eq!((first.tally, first.trace), (second.tally, second.trace));
        }
    }

    #[test]
    fn agentic_submits_once_and_claims_nothing_false(rules in script()) {
        let finished = play("agentic", &rules);
        prop_assert_eq!(submits(&finished), 1);
        prop_assert!(matches!(finished.tally.verdict(), Verdict::Ok | Verdict::CleanFailure | Verdict::Unresolved));
    }

    #[test]
    fn verified_retry_submits_at_most_three_times_and_verifies_only_real_tickets(rules in script()) {
        let finished = play("verified-retry", &rules);
        prop_assert!(submits(&finished) <= 3);
        prop_assert!(finished.tally.outcome != Outcome::Verified || finished.tally.tickets > 0);
    }

    #[test]
    fn three_designs_write_once_for_a_key_that_they_still_have(mut rules in script()) {
        rules.retain(|rule| rule.fault.kind != FaultKind::ForgetKeys && rule.fault.delay < HOUR);
        for server in ["transactional", "store-errors", "fenced-lease"] {
            let design = Server::named(server).unwrap()[0].design;
            for name in ["intent-key", "agentic", "verified-retry"] {
                prop_assert!(play_on(design, name, Script::new(&rules)).tally.tickets <= 1, "{name} on {server}");
            }
        }
    }

    #[test]
    fn the_guardrail_submits_again_only_after_a_crash(rules in script()) {
        let finished = play("guardrail", &rules);
        let restarts = finished.trace.iter().filter(|(_, step)| matches!(step, Step::Restarted { .. })).count();
        prop_assert_eq!(submits(&finished), 1 + restarts);
    }
}
