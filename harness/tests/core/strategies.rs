use crate::support::{Folder, ROOT, Ran, command, finish, items, retrylab, stems};

fn with_file(settings: &str, arguments: &str) -> Ran {
    Folder::new()
        .with("mine.toml", format!("name = 'mine'\n{settings}"))
        .run(&format!("scenario -s mine.toml {arguments}"))
}

#[test]
fn a_file_with_only_a_name_is_the_idempotent_strategy() {
    let rows = with_file("", "all --json").rows();
    assert_eq!(rows.len(), stems("scenarios", ".toml").len());
    assert_eq!(rows, retrylab("scenario all -s idempotent --json").rows());
}

#[test]
fn a_file_can_be_verified_retry() {
    let folder =
        Folder::new().with("s.toml", "name = 'careful'\nsave_key = true\nchecks = 3\nread_back = true");
    let both = format!("-s 'verified-retry,{}' --json", folder.0.path().join("s.toml").display());
    for scenario in items(&retrylab(&format!("scenario all {both}")).json()["scenarios"]) {
        let [ours, file] = items(&scenario["results"]) else { panic!("{scenario}") };
        assert!(items(&ours["trace"]).len() > 3);
        assert_eq!((&ours["trace"], &ours["receipt"]), (&file["trace"], &file["receipt"]));
    }
    let searched = retrylab(&format!("explore --kinds network,crash,expiry,service {both}")).exits(0).json();
    assert!(searched["results"][0]["schedules"].as_u64().unwrap() > 10_000);
    assert_eq!(searched["results"][0]["verdicts"], searched["results"][1]["verdicts"]);
}

#[test]
fn each_setting_of_a_file_counts() {
    for (settings, scenario, row) in [
        ("key = 'intent'", "crash-resume", "1/2 reported ok"),
        ("attempts = 5", "outage", "0/5 failed clean-failure"),
        ("timeout = '3s'", "--fault slow=2s", "1/1 reported ok"),
        ("backoff = '2s'", "slow-timeout", "1/2 reported ok"),
        ("max_backoff = '100ms'", "slow-timeout", "1/3 failed false-failure"),
        ("retry_on = ['no-answer', '5xx']", "slow-timeout", "1/2 failed false-failure"),
        ("retry_on = [503]", "response-lost", "1/1 unknown unresolved"),
        ("breaker = 1", "outage", "0/1 needs-approval unresolved"),
        ("side_effects = 'non-idempotent-mutating'", "response-lost", "1/1 needs-approval unresolved"),
        ("side_effects = 'idempotent-mutating'\nkey = 'none'", "response-lost", "2/2 reported duplicate"),
        ("side_effects = 'read-only'", "response-lost", "1/2 reported ok"),
        ("side_effects = 'none'", "response-lost", "1/2 reported ok"),
        ("save_key = true", "crash-resume", "1/2 reported ok"),
        ("save_key = true", "expired", "1/1 unknown unresolved"),
        ("save_key = true\nretention = '2d'", "expired", "2/2 reported duplicate"),
        ("save_key = true\nkey = 'per-attempt'", "crash-resume", "2/2 reported duplicate"),
        ("out_of_attempts = 'unknown'", "outage", "0/3 unknown unresolved"),
        ("out_of_attempts = 'failed'\nattempts = 1", "response-lost", "1/1 failed false-failure"),
        ("checks = 1", "normal", "1/2 reported ok"),
        ("checks = 1", "write-lost", "0/2 reported false-success"),
        ("checks = 1", "crash-resume", "2/3 reported duplicate"),
        ("checks = 1\nkey = 'intent'", "crash-resume", "1/3 reported ok"),
        ("checks = 1\nkey = 'per-attempt'", "late-request", "2/4 reported duplicate"),
        ("checks = 2\nread_back = true", "write-lost", "0/5 unknown unresolved"),
        ("checks = 2\ncheck_delay = '100ms'", "slow-timeout", "1/3 pending unresolved"),
        ("checks = 2\ntimeout = '3s'", "--fault slow=2s", "1/2 reported ok"),
        ("checks = 2\nattempts = 1", "request-lost", "0/3 unknown unresolved"),
    ] {
        assert_eq!(with_file(settings, &format!("{scenario} --json")).rows(), [row], "{settings}");
    }
}

#[test]
fn jitter_changes_the_waits_and_is_seeded() {
    let run = |jitter| with_file(&format!("jitter = '{jitter}'"), "outage").exits(0).says("Waiting").stdout;
    for jitter in ["full", "equal", "decorrelated"] {
        assert_eq!(run(jitter), run(jitter));
        assert_ne!(run(jitter), run("none"));
    }
}

#[test]
fn a_bad_strategy_file_is_refused_at_its_line() {
    for setting in [
        "attempts = 0",
        "attempts = 101",
        "timeout = '0s'",
        "key = 'uuid'",
        "retry_on = [200]",
        "retries = 2",
        "save_key = 'yes'",
        "save_key = true\nkey = 'none'",
        "checks = 3\nkey = 'none'",
        "read_back = true",
        "check_delay = '1s'",
        "retention = '1h'",
        "breaker = 2\nchecks = 1",
        "retry_on = [503]\nchecks = 1",
        "out_of_attempts = 'failed'\nchecks = 1",
    ] {
        with_file(setting, "").exits(2).says("mine.toml:2:");
    }
    let folder = Folder::new().with("a.toml", "name = 'x'").with("c.toml", "name = 'blind'");
    folder.run("scenario -s c.toml").exits(2).says("built-in");
    folder.run("scenario a.toml").exits(2).says("pass it to --strategy");
}

#[test]
fn a_scenario_finds_its_strategy_file_beside_itself() {
    let scenario = "title = 't'\nstrategies = ['blind', 'mine.toml']\n[expect.mine]\ncalls = 1";
    let folder = Folder::new().with("sub/a.toml", scenario).with("sub/mine.toml", "name = 'mine'");
    assert_eq!(folder.run("scenario sub --json").exits(0).rows().len(), 2);
}

#[test]
fn approval_lets_the_retries_go_on() {
    assert_eq!(
        retrylab("scenario --approve response-lost -s guardrail --json").rows(),
        ["2/2 reported duplicate"]
    );
    assert_eq!(retrylab("scenario outage -s breaker --approve --json").rows(), ["0/3 failed clean-failure"]);
    let ask =
        |answers| finish(command(ROOT, "scenario outage -s guardrail --approve=ask --json"), answers).rows();
    assert_eq!(ask("y\nn\n"), ["0/2 needs-approval unresolved"]);
    assert_eq!(ask(""), ["0/1 needs-approval unresolved"]);
}
