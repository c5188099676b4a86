//! Properties that hold under any fault script.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use retrylab_mock_service::{CallKind, Calls, Fault, FaultKind, HOUR, MILLISECOND, Rule, Script};

use super::{Finished, run};
use crate::model::outcome::{Outcome, Verdict};
use crate::model::trace::Step;
use crate::strategy::{Catalog, MAX_RESTARTS};

fn rule() -> impl Strategy<Value = Rule> {
    let calls = prop_oneof![1 => Just(Calls::Every), 4 => prop::collection::vec(1..4_u64, 1..3).prop_map(Calls::Numbered)];
    let delay = prop_oneof![4 => (0..12_u64).prop_map(|steps| steps * 500 * MILLISECOND), 1 => select(&[24 * HOUR, 25 * HOUR][..])];
    let options = (any::<bool>(), delay, select(&[400_u16, 408, 409, 429, 500, 503][..]));
    (select(CallKind::ALL), calls, select(FaultKind::ALL), options)
        .prop_filter("the fault applies", |(on, _, kind, _)| kind.applies_to(*on))
        .prop_map(|(on, calls, kind, (silent, delay, status))| {
            let mut fault = Fault::new(kind);
            (fault.silent, fault.delay, fault.status) = (silent, delay, status);
            fault.retry_after = (status == 429).then_some(delay);
            Rule::new(on, calls, fault)
        })
}

fn script() -> impl Strategy<Value = Vec<Rule>> {
    prop::collection::vec(rule(), 0..7)
}

fn play(name: &str, rules: &[Rule]) -> Finished<Script> {
    thread_local!(static CATALOG: Catalog = Catalog::standard().unwrap());
    CATALOG.with(|catalog| run(&catalog.select(&[name.to_owned()]).unwrap()[0], Script::new(rules), true))
}

fn submits(finished: &Finished<Script>) -> usize {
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
    fn the_guardrail_submits_again_only_after_a_crash(rules in script()) {
        let finished = play("guardrail", &rules);
        let restarts = finished.trace.iter().filter(|(_, step)| matches!(step, Step::Restarted { .. })).count();
        prop_assert_eq!(submits(&finished), 1 + restarts);
    }
}
