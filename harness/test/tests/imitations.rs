//! Loops that imitate a strategy get that strategy's results, which the simulator has worked out without tokio or HTTP.

use retrylab::parts::{Catalog, Server, built_in_scenarios, simulate};
use retrylab_test::{Harness, Verdict};

use crate::loops::{blind, intent_key};

fn imitation(strategy: &str) -> Harness {
    if strategy == "blind" { Harness::new("mine", blind) } else { Harness::new("mine", intent_key) }
}

#[test]
fn they_agree_with_the_simulator_in_every_scenario_on_every_server() {
    let catalog = Catalog::standard().unwrap();
    let mut scenarios = built_in_scenarios("all", &catalog).unwrap();
    scenarios.retain(|scenario| !scenario.conduct.rewords);
    assert!(scenarios.len() > 20);
    for strategy in catalog.select(&["blind".to_owned(), "intent-key".to_owned()]).unwrap() {
        for server in Server::built_in() {
            let harness = imitation(&strategy.name).server(&server.name);
            for scenario in &scenarios {
                let theirs = simulate(&strategy, &server, &scenario.rules, scenario.conduct).unwrap().tally;
                let ours = harness.scenario(&scenario.name);
                assert_eq!(
                    (ours.tickets(), ours.calls(), ours.verdict().to_string()),
                    (theirs.tickets, theirs.calls, theirs.verdict().to_string()),
                    "{} in {}:\n{ours}",
                    strategy.name,
                    scenario.name
                );
            }
        }
    }
}

#[test]
fn their_searches_have_the_schedules_and_the_findings_of_those_strategies() {
    let blind = imitation("blind").explore(3);
    assert_eq!(blind.schedules(), 457);
    assert!(
        blind
            .shortest(Verdict::Duplicate)
            .unwrap()
            .to_string()
            .starts_with("Faults: submit:1:lose-response\n")
    );
    assert_eq!(blind.shortest(Verdict::FalseSuccess), None);

    let intent_key = imitation("intent-key").explore(3);
    assert_eq!((intent_key.schedules(), intent_key.shortest(Verdict::Duplicate)), (481, None));
    assert_eq!(intent_key.shortest(Verdict::FalseFailure).unwrap().to_string().matches("submit:").count(), 2);
    assert!(imitation("intent-key").server("memory-keys").explore(1).shortest(Verdict::Duplicate).is_some());
}

#[test]
fn a_run_reads_as_a_snapshot_whatever_its_keys() {
    let blind = imitation("blind");
    let runs = ["response-lost", "slow-timeout", "crash-resume", "truncated-response", "double-click"];
    insta::assert_snapshot!(runs.map(|name| blind.scenario(name).to_string()).join("\n"));
}

#[test]
fn the_table_has_the_client_under_the_three_strategies() {
    insta::assert_snapshot!(imitation("intent-key").table("crash-resume"));
}

#[test]
fn a_scenario_file_brings_its_server_and_keeps_a_long_delay() {
    let run = imitation("intent-key").scenario("tests/very-late.toml");
    assert_eq!((run.tickets(), run.calls()), (2, 2));
    let text = run.to_string();
    assert!(
        text.contains("Server: no-keys") && text.find("Reported success") < text.find("T-0002"),
        "{text}"
    );
}
