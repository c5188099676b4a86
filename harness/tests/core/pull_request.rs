//! `snapshot --base` and `[snapshot]`, in a git repository of the user's own.

use serde_json::json;

use crate::support::{Folder, items};

const TABLE: &str = "[snapshot]\nstrategies = ['mine.toml']\n";
const BASE: &str = "snapshot --base main";

/// A pull request that has changed the strategy to `settings`.
fn changed_to(settings: &str) -> Folder {
    let folder = Folder::new().with("retrylab.toml", TABLE).with("mine.toml", "name = 'mine'").committed("");
    folder.run(BASE).exits(0).says("Passed: every run behaves as in main");
    folder.with("mine.toml", format!("name = 'mine'\n{settings}"))
}

#[test]
fn a_dropped_key_fails_whether_or_not_the_files_were_updated() {
    let folder = changed_to("key = 'none'");
    for stale in [true, false] {
        let report = folder.run(&format!("{BASE} --format markdown")).exits(1).stdout;
        assert!(report.starts_with("**Failed:** duplicate is new since main") && !report.contains("Passed"));
        let json = folder.run(&format!("{BASE} --json")).exits(1).json();
        assert_eq!((&json["changes"][0]["fails"], items(&json["stale"]).is_empty()), (&json!(true), !stale));
        folder
            .run(&format!("{BASE} --format junit"))
            .exits(1)
            .says(r#"<failure message="verdict: ok became duplicate"#);
        folder.run(&format!("{BASE} --update")).exits(1);
    }
    folder.run("snapshot").exits(0);
}

#[test]
fn another_backoff_is_shown_and_passes_once_the_files_are_updated() {
    let folder = changed_to("backoff = '250ms'");
    folder.run(BASE).exits(1).says("do not match").says("retrylab snapshot --update");
    folder.run("snapshot --update").exits(0);
    folder
        .run(BASE)
        .exits(0)
        .says("+ client Waiting 250ms")
        .says(r#"+ backoff = "250ms""#)
        .says("ok false-failure");
    assert!(!folder.run(&format!("{BASE} --format junit")).exits(0).stdout.contains("<failure"));
    folder.run(&format!("{BASE} --fail-on false-failure")).exits(1);
    let folder = folder.with("retrylab.toml", format!("{TABLE}fail_on = 'false-failure'"));
    folder.run(BASE).exits(1);
    folder.run(&format!("{BASE} --fail-on duplicate")).exits(0);
}

#[test]
fn work_that_is_newly_left_undone_fails_only_if_that_is_asked_for() {
    let folder = changed_to("attempts = 1");
    folder.run(&format!("{BASE} --update")).exits(0);
    folder.run(&format!("{BASE} --fail-on undone")).exits(1).says("undone is new since main");
}

#[test]
fn accept_lets_through_only_what_it_names() {
    let table = |accept: &str| {
        format!("{TABLE}scenarios = ['response-lost', 'slow-timeout', 'normal']\naccept = {accept}")
    };
    let folder = changed_to("key = 'none'");
    let both = "slow-timeout = 'duplicate', response-lost";
    for (accept, exit, words) in [
        ("{ response-lost = 'duplicate' }".to_owned(), 1, "in 1 run: mine in slow-timeout"),
        (format!("{{ {both} = 'false-success' }}"), 1, "in 1 run: mine in response-lost"),
        (format!("{{ {both} = {{ blind = 'duplicate' }} }}"), 1, "in 1 run: mine in response-lost"),
        (format!("{{ {both} = {{ mine = ['duplicate'] }} }}"), 0, "Accepted: duplicate is new since main"),
        (format!("{{ {both} = 'duplicate', normal = 'duplicate' }}"), 0, "in normal, which no longer occurs"),
    ] {
        std::fs::write(folder.0.path().join("retrylab.toml"), table(&accept)).unwrap();
        folder.run(&format!("{BASE} --update")).exits(exit).says(words);
    }
}

#[test]
fn a_new_run_and_a_first_snapshot_are_shown_and_pass() {
    let folder = changed_to("");
    folder.run(&format!("{BASE} -s mine.toml,blind --update")).exits(0).says("Not compared: duplicate in");
    folder.run(&format!("{BASE} --dir a/b --update")).exits(0).says("main has no snapshots in this folder");
}

#[test]
fn a_run_that_is_left_out_is_named_first() {
    let folder = changed_to("key = 'none'").with("retrylab.toml", format!("{TABLE}scenarios = ['normal']"));
    let report = folder.run(&format!("{BASE} --update")).exits(0).stdout;
    assert!(report.starts_with("Not compared: main has "), "{report}");
}

#[test]
fn a_new_name_for_the_strategy_hides_no_duplicate_and_adds_none() {
    let update = format!("{BASE} --update");
    let folder = changed_to("").with("mine.toml", "name = 'ours'");
    assert!(!folder.run(&update).exits(0).stdout.contains("Not compared"));
    folder.run(&format!("{update} -s mine.toml,blind")).exits(0).says("Not compared: duplicate in");
    let folder = folder.with("mine.toml", "name = 'ours'\nkey = 'none'");
    folder.run(&update).exits(1).says("duplicate is new since main").says("ours in");
}

#[test]
fn a_folder_that_has_moved_is_held_against_its_old_place() {
    let folder = changed_to("key = 'none'").with("retrylab.toml", format!("{TABLE}dir = 'kept'"));
    folder.git("mv snapshots kept");
    #[cfg(unix)]
    std::os::unix::fs::symlink("kept", folder.0.path().join("snapshots")).unwrap();
    folder.run(&format!("{BASE} --update")).exits(1).says("duplicate is new since main");
}

#[test]
fn a_revision_that_is_not_there_is_refused_with_the_fix() {
    Folder::new().run(BASE).exits(2).says("needs the snapshots to be in a git repository");
    let folder = changed_to("");
    folder.run("snapshot --base mian").exits(2).says("no revision `mian`").says("git branch --all");
    folder.run("snapshot --base=--all").exits(2).says("no revision");
    folder.git("checkout -b topic");
    let origin = folder.0.path().display().to_string().replace('\\', "/");
    let (whole, shallow) = (Folder::new(), Folder::new());
    whole.git(&format!("clone 'file://{origin}' ."));
    whole.run(BASE).exits(2).says("use --base origin/main");
    shallow.git(&format!("clone --depth 1 'file://{origin}' ."));
    shallow.run(BASE).exits(2).says("git fetch --depth=1 origin main");
    shallow.git("fetch --depth=1 origin main");
    shallow.run("snapshot --base FETCH_HEAD").exits(0).says("every run behaves as in FETCH_HEAD");
}

#[test]
fn paths_are_relative_to_the_file_and_the_command_line_wins() {
    let config = "--config 'my app/retrylab.toml'";
    let folder = Folder::new()
        .with(
            "my app/retrylab.toml",
            format!("\u{feff}{TABLE}scenarios = ['response-lost', 'own']\r\ndir = 'kept'\r\n"),
        )
        .with("my app/mine.toml", "name = 'mine'")
        .with("my app/own/a.toml", "title = 'a'")
        .committed(config);
    assert_eq!(folder.list("my app/kept"), ["_summary.snap", "a.snap", "response-lost.snap"]);
    folder
        .run(&format!("snapshot outage -s blind --dir other --update {config}"))
        .exits(0)
        .says("blind: clean-failure");
    assert_eq!(folder.list("other"), ["_summary.snap", "outage.snap"]);

    let folder = folder
        .with("my app/own/b.toml", "title = 'b'")
        .with("my app/mine.toml", "name = 'mine'\nkey = 'none'");
    folder
        .run(&format!("snapshot {config}"))
        .exits(1)
        .says("b mine: ok")
        .says(&format!("snapshot {config} --update"));
    std::fs::remove_dir_all(folder.0.path().join("my app/kept")).unwrap();
    folder.run(&format!("{BASE} {config}")).exits(1).says("duplicate is new since main in 1 run");
}
