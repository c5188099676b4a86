use serde_json::Value;

use crate::support::{items, retrylab};

/// What happened in each run, in any order: on a real clock, close events may swap.
fn kinds_of_step(report: &Value) -> Vec<Vec<String>> {
    let results = items(&report["scenarios"]).iter().flat_map(|scenario| items(&scenario["results"]));
    let kinds = results.map(|result| {
        let mut kinds: Vec<_> = items(&result["trace"]).iter().map(|step| step["kind"].to_string()).collect();
        kinds.sort();
        kinds
    });
    kinds.collect()
}

#[test]
fn real_sockets_give_the_simulated_results() {
    let (simulated, real) =
        (retrylab("scenario all --json"), retrylab("scenario all --json --wire").exits(0));
    assert_eq!(real.rows(), simulated.rows());
    assert_eq!(kinds_of_step(&real.json()), kinds_of_step(&simulated.json()));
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
