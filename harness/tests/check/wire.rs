use crate::support::waiting::{assert_no, despite_stalls, side_by_side, take_turn};
use crate::support::{Ran, retrylab, stems, stories};

/// Runs these scenarios in the simulator and on real sockets, and returns the runs that differ.
fn differences(scenarios: &[String]) -> Vec<String> {
    let line = format!("scenario {} --strategy all --json", scenarios.join(" "));
    let (simulated, real) = (retrylab(&line).exits(0), retrylab(&format!("{line} --wire")));
    assert_eq!(real.rows().len(), 11 * scenarios.len());
    let runs = |ran: &Ran| stories(&ran.json()).into_iter().zip(ran.rows()).collect::<Vec<_>>();
    let mut differences = Vec::new();
    for (real, simulated) in runs(&real).iter().zip(&runs(&simulated)) {
        let ((_, steps), _) = simulated;
        assert!(steps.len() >= 3, "{simulated:?}");
        if real != simulated {
            differences.push(format!("{real:?}\n  and in the simulator: {simulated:?}"));
        }
    }
    if differences.is_empty() {
        real.exits(0);
    }
    differences
}

/// In every built-in scenario, steps on different timers are at least 400 ms apart. So their order
/// is defined on a real clock too. The copies of `double-click` are closer, and `--wire` keeps them in order.
#[test]
fn real_sockets_give_the_simulated_results_and_steps_for_every_strategy() {
    let scenarios = stems("scenarios", ".toml");
    // Six scenarios make more runs than `--wire` starts at once, and a stall repeats only their group.
    let groups: Vec<&[String]> = scenarios.chunks(6).collect();
    let _turn = take_turn();
    assert_no(&side_by_side(&groups, |group| despite_stalls(|| differences(group))));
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
