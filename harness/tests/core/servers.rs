//! Server designs: their results, their files, and `--server` on each command.

use serde_json::Value;

use crate::snapshots::assert_snapshot;
use crate::support::{Folder, items, retrylab, stories};

const LOOK_FIRST: &str = "examples/servers/look-first.toml";
const SERVER_SCENARIOS: [&str; 5] =
    ["server-crash", "server-crash-early", "handler-fails", "handler-fails-early", "racing-copies"];

/// The result of `intent-key`, or of the strategy in `flags`, on a design file with these lines.
fn on_design(lines: &str, flags: &str) -> String {
    let folder = Folder::new().with("mine.toml", format!("name = 'mine'\n{}", lines.replace("; ", "\n")));
    let strategy = if flags.contains("-s ") { "" } else { "-s intent-key" };
    folder.run(&format!("scenario --server mine.toml --json {strategy} {flags}")).exits(0).rows().concat()
}

#[test]
fn the_grids_and_stories_are_as_recorded() {
    for name in SERVER_SCENARIOS {
        assert_snapshot("snapshots/servers", name, &retrylab(&format!("scenario {name}")).exits(0).stdout);
    }
    let fence = retrylab("scenario slow-timeout -s intent-key --server fenced-lease --format markdown");
    assert_snapshot("snapshots/servers", "fence", &fence.stdout);
    let search = retrylab("explore --strategy all --server all --faults 2").exits(0).stdout;
    assert!(search.lines().all(|line| line.chars().count() <= 80));
    assert_snapshot("snapshots/servers", "explore", &search);
}

#[test]
fn our_own_strategies_lose_too() {
    let result = |line: &str| retrylab(&format!("scenario {line} --json")).exits(0).rows();
    assert_eq!(result("normal -s verified-retry --server no-keys"), ["3/8 unknown duplicate"]);
    assert_eq!(result("handler-fails -s agentic --server store-errors"), ["1/2 failed false-failure"]);
    assert_eq!(
        result("racing-copies -s agentic --server no-keys,check-then-write"),
        ["2/4 unknown duplicate", "2/3 verified duplicate"]
    );
}

#[test]
fn a_gate_runs_only_the_servers_that_were_named() {
    let gate = |flags| retrylab(&format!("scenario server-crash -s intent-key --fail-on duplicate {flags}"));
    gate("").exits(0).says("the lesson speaks of other servers");
    gate("--server all").exits(1).says("--server memory-keys");
}

#[test]
fn the_default_view_mentions_no_design() {
    for line in ["scenario", "scenario all", "scenario slow-timeout", "explore", "lab", "--help"] {
        let shown = retrylab(line).exits(0).stdout.to_lowercase();
        assert!(
            !["transactional", "claimed the key", "design"].iter().any(|word| shown.contains(word)),
            "{line}"
        );
    }
}

#[test]
fn looking_first_is_not_enough_and_a_fence_is() {
    let search = |server| retrylab(&format!("explore -s intent-key --server {server} --fail-on duplicate"));
    search(LOOK_FIRST)
        .exits(1)
        .says("--fault submit:1:slow=2s -s intent-key --server examples/servers/look-first.toml");
    search("fenced-lease").exits(0).says("no duplicate within 3 faults");
}

#[test]
fn a_lease_runs_out_at_exactly_its_length_and_starts_again() {
    let crash = "--fault crash-server=before-write";
    assert_eq!(on_design("record = 'after-write'; lease = '500ms'", crash), "1/2 reported ok");
    assert_eq!(on_design("record = 'after-write'; lease = '501ms'", crash), "1/3 reported ok");
    let twice = "--fault 1,2:crash-server=before-write";
    assert_eq!(on_design("record = 'after-write'; lease = '500ms'", twice), "1/3 reported ok");
    let taken_over_late = "--fault crash-server=before-write --fault 2:slow=20s";
    assert_eq!(
        on_design("record = 'after-write'; lease = '400ms'; takeover = 'fence'", taken_over_late),
        "1/3 reported ok"
    );
}

#[test]
fn a_crash_kills_running_writes() {
    let faults = "-s blind --fault slow=2s --fault 2:crash-server=before-write";
    assert_eq!(on_design("", faults), "1/3 reported ok");
    assert_eq!(on_design("", &format!("{faults} --wire")), "1/3 reported ok");
}

#[test]
fn a_server_fault_does_nothing_to_a_submit_that_would_not_write() {
    for fault in ["crash-server", "fail-handler=before-write"] {
        assert_eq!(
            on_design("keys = 'memory'", &format!("--fault lose-response --fault 2:{fault}")),
            "1/2 reported ok"
        );
    }
}

#[test]
fn a_late_write_marks_its_own_claim_but_does_not_bring_one_back() {
    let faults = "--fault slow=2s --fault 2:fail-handler=before-write";
    assert_eq!(on_design("lease = '1s'; on_error = 'store'", faults), "1/3 reported ok");
    assert_eq!(on_design("lease = '1s'; on_error = 'release'", faults), "2/3 reported duplicate");
}

#[test]
fn a_fence_holds_when_the_keys_are_lost_after_it() {
    let faults =
        "-s verified-retry --fault slow=30s --fault 2:fail-handler=before-write --fault 3:forget-keys";
    assert_eq!(on_design("lease = '1s'; takeover = 'fence'", faults), "1/7 verified ok");
}

#[test]
fn a_key_without_a_claim_is_kept_from_its_arrival() {
    let back_after = |wait| {
        on_design("claim = false", &format!("--fault slow=1h --fault 2:crash-client={wait},at=before-send"))
    };
    assert_eq!(back_after("86398s"), "1/3 reported ok");
    assert_eq!(back_after("86399s"), "2/3 reported duplicate");
}

#[test]
fn a_design_that_contradicts_itself_is_refused_with_its_line() {
    for (lines, reason) in [
        ("claim = false\nlease = '1s'", "a lease is the time limit of a claim, and claim = false makes none"),
        ("keys = 'none'\nlease = '1s'", "keys = \"none\" makes none"),
        ("claim = false\non_error = 'keep'", "leaves a claim in place"),
        ("keys = 'none'\non_error = 'store'", "needs a key to store the error under"),
        ("lease = 'none'\ntakeover = 'fence'", "without a lease no claim is ever taken over"),
        ("claim = true\nlease = '0s'", "must be longer than 0s"),
        ("claim = true\nlease = 5", "unit"),
        ("claim = true\nrecord = 'after'", "did you mean `after-write`"),
        ("claim = true\nkey = 'memory'", "did you mean `keys`"),
    ] {
        let folder = Folder::new().with("d.toml", format!("name = 'd'\n{lines}\n"));
        folder.run("scenario --server d.toml").exits(2).says("d.toml:3").says(reason);
    }
    let folder = Folder::new()
        .with("a.toml", "name = 'x'")
        .with("b.toml", "name = 'X'")
        .with("c.toml", "name = 'lease'");
    folder.run("scenario --server a.toml,b.toml").exits(2).says("are both named");
    folder.run("scenario --server c.toml").exits(2).says("my-lease");
    folder.run("scenario --server leese").exits(2).says("did you mean `lease`");
    folder.run("scenario --server .").exits(2).says("is a folder");
    let folder = folder.with("m.toml", "name = 'm'\nkeys = 'memory'");
    for line in ["scenario m.toml", "scenario -s m.toml"] {
        folder.run(line).exits(2).says("pass it to --server");
    }
    folder.run("lab --server all").exits(2).says("takes one server");
    folder.run("scenario --fault status:1:crash-server").exits(2).says("cannot happen to a status call");
    folder.run("scenario --fault crash-server=before-send").exits(2).says("before-write");
}

#[test]
fn expectations_speak_of_the_first_server_and_are_off_under_the_flag() {
    let file = "title = 't'\nstrategies = ['intent-key']\nservers = ['../d.toml', 'transactional']\n\
                [[fault]]\ndo = 'crash-server'\n[expect.intent-key]\ntickets = 1";
    let folder = Folder::new().with("s/a.toml", file).with("d.toml", "name = 'd'\nkeys = 'memory'");
    folder
        .run("scenario s")
        .exits(1)
        .says("a, intent-key on d: expected tickets = 1, got 2")
        .says("1 of 1 expectation");
    folder.run("scenario s --server no-keys").exits(0).says("[expect] is not checked with --server");
    folder
        .run("scenario s --server all --fail-on false-failure")
        .exits(1)
        .says("--server store-errors --fail-on");
}

#[test]
fn a_saved_counterexample_names_its_server_and_replays() {
    let folder = Folder::new().with("d.toml", "name = 'd'\nclaim = false");
    folder.run("explore -s agentic --server d.toml,store-errors --faults 1 --save out").exits(0);
    assert!(folder.read("out/agentic-on-d-duplicate.toml").contains(r#"servers = ["../d.toml"]"#));
    assert_eq!(folder.list("out").len(), 4);
    folder.run("scenario out").exits(0).says("4 expectations checked, and none failed");
}

#[test]
fn snapshots_keep_each_server_apart() {
    let folder = Folder::new().with("d.toml", "name = 'd'");
    folder.run("snapshot server-crash --server d.toml,lease,transactional --update").exits(0);
    let line = "snapshot server-crash --server transactional,lease,d.toml";
    folder.run(line).exits(0);
    let folder = folder.with("d.toml", "name = 'd'\nkeys = 'memory'");
    folder.run(line).exits(1).says("server-crash idempotent on d ok duplicate").says("--server d.toml");
    let report = folder.run(&format!("{line} --json")).json();
    assert!(items(&report["changes"]).iter().all(|change| change["server"] == "d"));
}

#[test]
fn the_lab_blames_the_server_for_its_duplicates() {
    let run = |server: &str| -> Value {
        let line = format!("lab --key-scope intent --event slow-downstream --server {server} --json");
        retrylab(&line).exits(0).json()["results"][0].clone()
    };
    for (server, is_safe) in [
        ("transactional", true),
        ("fenced-lease", true),
        ("lease", false),
        (LOOK_FIRST, false),
        ("check-then-write", false),
        ("no-keys", false),
    ] {
        let result = run(server);
        let duplicates = (result["duplicates_per_1000"].as_f64().unwrap() * 4.0).round() as u64;
        assert_eq!(duplicates == 0, is_safe, "{server}");
        assert_eq!(result["duplicates_by_cause"]["server"], duplicates, "{server}");
        assert!(server.contains(result["server"].as_str().unwrap()));
    }
}

#[test]
fn real_sockets_give_the_simulated_steps_on_every_design() {
    let line = format!("scenario {} -s intent-key --server all --json", SERVER_SCENARIOS.join(" "));
    let (real, simulated) = (retrylab(&format!("{line} --wire")).exits(0), retrylab(&line).exits(0));
    assert_eq!(real.rows().len(), 40);
    assert_eq!(stories(&real.json()), stories(&simulated.json()));
}
