//! The questions that a class asks, each with the answer that the lesson gives.

use crate::snapshots::assert_snapshot;
use crate::support::waiting::{assert_no, despite_stalls, take_turn};
use crate::support::{Folder, retrylab};

const LAYERS: &str = "examples/strategies/three-layers.toml";

fn with_strategy(settings: &str) -> Folder {
    Folder::new().with("s.toml", format!("name = 's'\n{settings}"))
}

#[test]
fn each_answer_is_the_same_in_the_simulator_and_on_real_sockets() {
    let folder = with_strategy("layers = 3\nbackoff = '1ms'");
    let answers: [(&str, &[&str]); 6] = [
        (
            "double-click -s idempotent,intent-key,agentic",
            &["2/2 reported duplicate", "1/2 reported ok", "1/3 verified ok"],
        ),
        ("response-lost -s search-first", &["1/2 reported ok"]),
        ("slow-timeout late-request -s search-first", &["2/3 reported duplicate", "2/3 reported duplicate"]),
        ("reworded -s content-key,intent-key", &["2/2 reported duplicate", "1/2 failed false-failure"]),
        ("outage -s s.toml", &["0/27 failed clean-failure"]),
        ("double-click --fault slow=800ms -s intent-key", &["1/4 reported ok"]),
    ];
    let _turn = take_turn();
    for (arguments, rows) in answers {
        assert_eq!(folder.run(&format!("scenario --json {arguments}")).rows(), rows, "{arguments}");
        assert_no(&despite_stalls(|| {
            let real = folder.run(&format!("scenario --json --wire {arguments}")).rows();
            if real == rows { Vec::new() } else { vec![format!("{arguments}: {real:?}")] }
        }));
    }
    retrylab("scenario reworded -s intent-key").says("Knew the key, but with other input").says("Got 422");
}

#[test]
fn three_layers_tell_their_recorded_story() {
    let story = retrylab(&format!("scenario outage -s {LAYERS}")).exits(0);
    assert_snapshot("snapshots/layers", "outage", &story.stdout);
}

#[test]
fn an_outer_layer_gets_a_new_key_unless_the_key_outlives_the_call() {
    let run = |settings: &str| {
        let folder = with_strategy(&format!("layers = 2\n{settings}"));
        folder.run("scenario --json -s s.toml --fault every:lose-response").rows()
    };
    assert_eq!(run(""), ["3/9 unknown duplicate"]);
    assert_eq!(run("key = 'intent'"), ["1/9 unknown unresolved"]);
    assert_eq!(run("save_key = true"), ["1/9 unknown unresolved"]);
    assert_eq!(run("attempts = 1"), ["1/1 unknown unresolved"]);
}

#[test]
fn a_retry_budget_holds_for_all_layers_together() {
    let folder = with_strategy("layers = 3\nretry_budget = 0.1");
    assert_eq!(folder.run("scenario --json outage -s s.toml").rows(), ["0/11 unknown unresolved"]);
}

#[test]
fn too_many_layers_are_refused() {
    let refusal = |settings| with_strategy(settings).run("scenario -s s.toml").exits(2);
    refusal("layers = 6").says("from 1 to 5");
    refusal("layers = 3\nattempts = 11").says("make 1331 submits, and the limit is 1000");
    refusal("layers = 2\nchecks = 3").says("does not go with `checks`");
    retrylab(&format!("lab -s {LAYERS} --retries 20")).exits(2).says("the limit is 1000");
}

#[test]
fn a_strategy_file_can_search_first_and_hash_its_request() {
    let rows = |folder: &Folder, name| folder.run(&format!("scenario all --json -s {name}")).rows();
    for (settings, name) in
        [("key = 'none'\nsearch_first = true", "search-first"), ("key = 'content'", "content-key")]
    {
        let folder = with_strategy(settings);
        assert_eq!(rows(&folder, "s.toml"), rows(&folder, name));
    }
}

#[test]
fn a_search_meets_the_faults_of_a_read() {
    let under = |fault| {
        retrylab(&format!("scenario --json -s search-first --fault lose-response --fault {fault}")).rows()
    };
    assert_eq!(under("read:1:stale-read"), ["2/3 reported duplicate"]);
    assert_eq!(under("read:1:lose-response"), ["1/2 unknown unresolved"]);
}

#[test]
fn in_the_lab_a_search_finds_its_own_ticket_and_no_other() {
    let run = |flags| {
        let line = format!("lab --json -s search-first --actions 2000 --sigma 0 --reissue-share 0 {flags}");
        let result = retrylab(&line).exits(0).json()["results"][0].clone();
        (result["tickets_written"].as_u64().unwrap(), result["duplicates_per_1000"] == 0.0)
    };
    assert_eq!(run("--request-loss 0 --reply-loss 0.2 --retention 1s"), (2000, true));
    // About one action in a hundred loses a request and then its search. Finding another's ticket would leave one in ten undone.
    assert!(matches!(run("--request-loss 0.1 --reply-loss 0"), (1950..=2000, true)));
}

#[test]
fn the_success_of_one_copy_does_not_hide_the_false_claim_of_another() {
    let folder = Folder::new().with("c.toml", "title = 't'\ncopies = 3\napart = '1s'\nrewords = true");
    assert_eq!(
        folder.run("scenario c.toml --json -s intent-key,blind").rows(),
        ["1/3 failed false-failure", "3/3 reported duplicate"]
    );
    let first_fails = retrylab("scenario double-click --json -s blind --fault reject");
    assert_eq!(first_fails.rows(), ["1/2 failed false-failure"]);
}

#[test]
fn the_command_that_repeats_a_run_keeps_its_copies() {
    retrylab("scenario double-click -s blind --fault lose-request --fail-on duplicate")
        .exits(1)
        .says("scenario double-click --fault submit:1:lose-request");
}

#[test]
fn what_cannot_be_acted_out_is_refused() {
    retrylab("check-client --scenario double-click -- true").exits(2).says("run-again,two-at-once");
    retrylab("check-client --scenario reworded -- true")
        .exits(2)
        .says("cannot make your client choose other words");
    retrylab("scenario double-click --fault crash-client --wire").exits(2).says("just one of the copies");
    Folder::new()
        .with("c.toml", "title = 't'\napart = '1s'")
        .run("scenario c.toml")
        .exits(2)
        .says("add copies = 2");
}

#[test]
fn a_lesson_speaks_only_of_strategies_that_ran() {
    let mentions = [
        ("blind", "blind"),
        ("idempotent", "idempotent"),
        ("agentic", "profile"),
        ("intent-key", "intent key"),
        ("guardrail", "guardrail"),
        ("verified-retry", "verified retry"),
        ("search-first", "search"),
        ("content-key", "content key"),
    ];
    for (strategy, _) in mentions {
        let report = retrylab(&format!("scenario all --json -s {strategy}")).json();
        for scenario in report["scenarios"].as_array().unwrap() {
            let lesson = scenario["lesson"].as_str().unwrap_or_default().to_lowercase();
            for (other, words) in mentions {
                assert!(other == strategy || !lesson.contains(words), "{strategy} ran alone: {lesson}");
            }
        }
    }
    retrylab("scenario slow-timeout -s search-first").says("\"not yet\"");
}

#[test]
fn only_a_receipt_from_the_simulator_is_called_simulated() {
    for format in ["text", "markdown", "html"] {
        retrylab(&format!("scenario --format {format}")).says("Receipt (simulated)");
    }
    for (flag, is_simulated) in [("", true), ("--wire", false)] {
        let report = retrylab(&format!("scenario normal -s agentic --json {flag}")).json();
        assert_eq!(report["scenarios"][0]["results"][0]["receipt_is_simulated"], is_simulated);
    }
}

#[test]
fn a_wrong_key_or_missing_quotes_get_the_fix() {
    let refusal = |settings| with_strategy(settings).run("scenario -s s.toml").exits(2);
    refusal("retries = 3").says("did you mean `attempts`?").says("`attempts = 4`");
    refusal("delay = '1s'").says("did you mean `backoff`?");
    refusal("atempts = 3").says("did you mean `attempts`?");
    refusal("retirement = 3").says("use one of: format, name");
    refusal("key = intent").says("put the value in quotes: key = \"intent\"");
    let scenario = Folder::new().with("c.toml", "title = 't'\n[[fault]]\non = submit");
    scenario.run("scenario c.toml").exits(2).says("on = \"submit\"");
}
