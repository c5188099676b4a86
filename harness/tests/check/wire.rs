use crate::support::{retrylab, stems, stories};

/// In every built-in scenario, steps on different timers are at least 400 ms apart. So their order
/// is defined on a real clock too.
#[test]
fn real_sockets_give_the_simulated_results_and_steps_for_all_nine_strategies() {
    let simulated = retrylab("scenario all --strategy all --json").exits(0);
    let real = retrylab("scenario all --strategy all --json --wire").exits(0);
    assert_eq!(real.rows().len(), 9 * stems("scenarios", ".toml").len());
    assert_eq!(real.rows(), simulated.rows());
    for (real, simulated) in stories(&real.json()).iter().zip(&stories(&simulated.json())) {
        assert!(real.1.len() >= 3, "{real:?}");
        assert_eq!(real, simulated);
    }
}

#[test]
fn work_in_flight_lands_while_a_crashed_client_is_down() {
    let line = "scenario --json -s agentic --fault slow=50s --fault status:1:crash-client --wire";
    assert_eq!(retrylab(line).rows(), ["1/4 verified ok"]);
}

#[test]
fn a_long_real_delay_is_refused() {
    retrylab("scenario --wire --fault slow=61s").exits(2).says("would really wait 61s");
    retrylab("scenario --wire --fault error-before-commit=429,retry_after=1h").exits(2);
}
