//! `retrylab snapshot` in a user's own repository.

use serde_json::{Value, json};

use crate::support::{Folder, items};

const MINE: &str = "snapshot --strategy mine.toml";

/// Snapshots that `arguments` stored for a strategy file with `before`, which now says `after`.
fn edited(arguments: &str, before: &str, after: &str) -> Folder {
    let folder = Folder::new().with("mine.toml", format!("name = 'mine'\n{before}"));
    folder.run(&format!("{arguments} --update")).exits(0);
    folder.run(arguments).exits(0).says("Passed");
    folder.with("mine.toml", format!("name = 'mine'\n{after}"))
}

fn changes(folder: &Folder, arguments: &str) -> Vec<Value> {
    items(&folder.run(&format!("{arguments} --json")).exits(1).json()["changes"]).to_vec()
}

fn all_text(folder: &Folder) -> String {
    folder.list("snapshots").iter().map(|name| folder.read(&format!("snapshots/{name}"))).collect()
}

#[test]
fn a_shorter_backoff_changes_only_lines_that_wait() {
    for arguments in
        [MINE, "snapshot --strategy idempotent,mine.toml", "snapshot --strategy mine.toml,idempotent"]
    {
        let folder = edited(arguments, "", "backoff = '400ms'");
        let before = all_text(&folder);
        let found = changes(&folder, arguments);
        let (settings, runs) = found.split_last().unwrap();
        assert!(runs.len() > 5 && runs.iter().all(|it| it["kind"] == "waits" && it["strategy"] == "mine"));
        assert_eq!([&settings["kind"], &settings["after"]], ["settings", r#"backoff = "400ms""#]);
        folder.run(arguments).exits(1).says("Only the waits changed");
        assert_eq!(all_text(&folder), before);

        folder.run(&format!("{arguments} --update")).exits(0);
        folder.run(arguments).exits(0);
        let after = all_text(&folder);
        let is_no_wait = |line: &&str| !line.contains("Waiting") && !line.contains("backoff");
        assert!(after != before && before.lines().filter(is_no_wait).eq(after.lines().filter(is_no_wait)));
    }
}

#[test]
fn a_changed_verdict_leads_in_every_format() {
    let folder = edited(MINE, "", "backoff = '250ms'");
    let first = json!({"scenario": "slow-timeout", "strategy": "mine", "server": "transactional", "kind": "verdict", "before": "ok", "after": "false-failure"});
    assert_eq!(changes(&folder, MINE)[0], first);
    for format in ["text", "markdown"] {
        let report = folder.run(&format!("{MINE} --format {format}")).exits(1).stdout;
        assert!(
            report
                .lines()
                .take(5)
                .any(|line| line.contains("slow-timeout") && line.contains("false-failure"))
        );
    }
    folder.run(MINE).says("- client Waiting 500ms before the next attempt + client Waiting 250ms before the next attempt client Submit 2");
    folder.run(&format!("{MINE} --format junit")).exits(1).says("verdict: ok became false-failure");
    folder
        .run(&format!("{MINE} --update --format junit"))
        .exits(0)
        .says(r#"<testsuites name="retrylab" tests="#);
    folder.run(MINE).exits(0);
}

#[test]
fn changes_come_in_the_order_that_they_matter() {
    let folder = edited(MINE, "key = 'intent'", "attempts = 4\nretry_on = ['no-answer', '5xx', 429]");
    let found = changes(&folder, MINE);
    let mut kinds: Vec<&str> = found.iter().map(|it| it["kind"].as_str().unwrap()).collect();
    kinds.dedup();
    assert_eq!(kinds, ["verdict", "figures", "steps", "settings"]);
    // The key is lost in `crash-resume`, and is not shared in `double-click`.
    let verdicts: Vec<_> = found[..3].iter().map(|it| &it["after"]).collect();
    assert_eq!(verdicts, ["duplicate", "duplicate", "false-failure"]);
}

#[test]
fn a_snapshot_starts_with_its_faults_and_has_no_times() {
    let folder = Folder::new();
    folder.run("snapshot response-lost -s all --update --dir a/b").exits(0);
    let text = folder.read("a/b/response-lost.snap");
    assert!(text.starts_with("Faults: submit:1:lose-response\n"));
    assert!(!text.contains("0.5s") && !text.contains("2026") && !text.contains(" 01 "));
}

#[test]
fn new_and_left_over_files_fail_and_only_update_writes() {
    let folder = Folder::new().with("s/a.toml", "title = 'a'").with("s/b.toml", "title = 'b'");
    assert!(changes(&folder, "snapshot s").iter().all(|it| it["kind"] == "new"));
    assert_eq!(folder.list("."), ["s"]);
    folder.run("snapshot s s/a.toml --update").exits(0);
    assert_eq!(folder.list("snapshots"), ["_summary.snap", "a.snap", "b.snap"]);

    let removed = changes(&folder, "snapshot s/a.toml");
    assert!(removed.len() == 3 && removed.iter().all(|it| it["kind"] == "removed" && it["scenario"] == "b"));
    folder.run("snapshot s/a.toml --update").exits(0);
    assert_eq!(folder.list("snapshots"), ["_summary.snap", "a.snap"]);
}

#[test]
fn files_that_it_did_not_write_are_never_deleted_or_replaced() {
    let folder = Folder::new().with("snapshots/notes.txt", "x").with("snapshots/ui.snap", b"\xff\x00\xff");
    folder.run("snapshot normal --update").exits(0);
    folder.run("snapshot normal").exits(0);

    let copy = folder.read("snapshots/normal.snap");
    let folder = folder.with("snapshots/backup.snap", copy).with("snapshots/outage.snap", "my notes");
    folder.run("snapshot normal --update").exits(1).says("Delete or move backup.snap");
    folder.run("snapshot outage --update").exits(2).says("nothing was written");
    assert_eq!(folder.read("snapshots/outage.snap"), "my notes");
    assert_eq!(folder.list("snapshots").len(), 6);
}

#[test]
fn any_edit_to_a_stored_file_is_found_and_mended() {
    let edits: [fn(&str) -> String; 5] = [
        |text| text.replace("T-0001", "T-0009").replace("1/2", "1/9"),
        |text| format!("{text}one more line\n"),
        |text| format!("<<<<<<< ours\n{text}=======\n{text}>>>>>>> theirs\n"),
        |text| text.replacen("\n\n", "\n", 1),
        |_| String::new(),
    ];
    for name in ["snapshots/response-lost.snap", "snapshots/_summary.snap"] {
        for edit in edits {
            let folder = Folder::new();
            folder.run("snapshot response-lost --update").exits(0);
            let text = folder.read(name);
            let folder = folder.with(name, edit(&text));
            assert!(!changes(&folder, "snapshot response-lost").is_empty());
            folder.run("snapshot response-lost --update").exits(0);
            assert_eq!(folder.read(name), text);
        }
    }
}

#[test]
fn a_fault_that_nobody_meets_is_still_a_change() {
    let folder = Folder::new().with("a.toml", "title = 'a'");
    folder.run("snapshot a.toml -s blind --update").exits(0);
    let folder = folder.with("a.toml", "title = 'a'\n[[fault]]\non = 'read'\ndo = 'stale-read'");
    folder.run("snapshot a.toml -s blind").exits(1).says("- Faults: none + Faults: read:1:stale-read");
}

/// Users have this text in their repositories, so it must never be changed to make the test pass.
#[test]
fn a_file_of_format_1_opens_however_it_was_checked_out() {
    let stored = "Faults: none\n\n\
        blind: 2 tickets, 2 calls, reported: duplicate\n  client   Waiting 1s before the next attempt\n\n\
        idempotent: same steps as blind\n  client   Waiting 2s before the next attempt\n\n\
        # retrylab snapshot, format 1: normal\n";
    let windows = format!("\u{feff}{}", stored.replace('\n', " \r\n"));
    for text in [stored.to_owned(), windows, format!("---\nsource: a.rs\n---\n{stored}")] {
        let found = changes(
            &Folder::new().with("snapshots/normal.snap", text),
            "snapshot normal -s blind,idempotent",
        );
        assert_eq!(found.len(), 2);
        assert!(found.iter().all(|it| it["before"] == "duplicate" && it["after"] == "ok"));
    }
    let newer = Folder::new().with("snapshots/normal.snap", stored.replace("format 1", "format 3"));
    newer.run("snapshot normal --update").exits(2).says("upgrade retrylab");
}

#[test]
fn names_that_would_share_a_file_are_refused() {
    let folder = Folder::new().with("Normal.toml", "title = 'a'").with("_summary.toml", "title = 'a'");
    folder.run("snapshot all Normal.toml").exits(2).says("would share Normal.snap");
    folder.run("snapshot _summary.toml").exits(2).says("rename _summary.toml");
}

#[test]
fn an_odd_strategy_name_is_read_back_as_it_was() {
    let name = "name = \"a: same steps as blind: \\u001b\\n# b\"";
    let folder = Folder::new().with("mine.toml", name);
    folder.run("snapshot outage -s blind,mine.toml --update").exits(0);
    let folder = folder.with("mine.toml", format!("{name}\nattempts = 4"));
    let found = changes(&folder, "snapshot outage -s blind,mine.toml");
    assert_eq!((found.len(), &found[0]["kind"]), (2, &json!("figures")));
}

#[test]
fn markdown_fits_a_comment_however_much_has_changed() {
    let write = |mut folder: Folder, settings: &str| {
        for number in 0..60 {
            let text = format!("name = '{}{number}'\nbackoff = '{number}ms'\n{settings}", "*".repeat(60));
            folder = folder.with(&format!("s/{number}.toml"), text);
        }
        folder
    };
    let folder = write(Folder::new(), "attempts = 30");
    folder.run("snapshot -s s --update").exits(0);
    let folder = write(folder, "key = 'none'");
    assert!(folder.run("snapshot -s s").exits(1).stdout.len() > 65_000);
    let comment =
        folder.run("snapshot -s s --format markdown").exits(1).says("did not fit").says("--update").stdout;
    assert!((20_000..65_000).contains(&comment.len()) && comment.starts_with("## The verdict changed"));
}

#[test]
fn neither_a_stray_line_nor_a_new_name_hides_a_changed_verdict() {
    let folder = edited(MINE, "", "backoff = '250ms'");
    let text = folder.read("snapshots/slow-timeout.snap");
    let folder = folder.with("snapshots/slow-timeout.snap", format!("# reviewed\n{text}\nA note: fine\n"));
    assert_eq!(changes(&folder, MINE)[0]["after"], "false-failure");

    let renamed = folder.with("mine.toml", "name = 'v2'\nbackoff = '250ms'").run(MINE).exits(1).stdout;
    assert!(
        renamed.lines().take(5).any(|line| line.contains("slow-timeout") && line.contains("false-failure"))
    );
}

#[test]
fn the_order_of_the_arguments_is_no_change_and_a_deletion_is_announced() {
    let folder = edited("snapshot normal outage -s mine.toml,agentic,blind", "", "");
    folder.run("snapshot outage normal -s blind,mine.toml,agentic").exits(0);
    folder.run("snapshot normal -s mine.toml,agentic,blind").exits(1).says("would delete 1 file");
    folder.run("snapshot normal -s mine.toml,agentic,blind --update").exits(0).says("and deleted 1");
}

#[test]
fn a_setting_that_changes_no_trace_is_still_a_change() {
    let folder = edited("snapshot normal -s mine.toml", "timeout = '3s'", "timeout = '300s'");
    folder.run("snapshot normal -s mine.toml").exits(1).says(r#"- timeout = "3s" + timeout = "5m""#);
    assert_eq!(all_text(&folder).matches("timeout = ").count(), 1);

    let reordered = edited(MINE, "retry_on = [503, 'no-answer', 429]", "retry_on = ['no-answer', 429, 503]");
    reordered.run(MINE).exits(0);
}

#[test]
fn a_change_to_one_strategy_touches_no_line_of_another() {
    // A file's strategies are sorted by name, so these two stand on either side of `mine`.
    let arguments = "snapshot -s all,a.toml,mine.toml,z.toml --update";
    let folder = Folder::new()
        .with("a.toml", "name = 'a'")
        .with("z.toml", "name = 'z'")
        .with("mine.toml", "name = 'mine'");
    let others = |folder: &Folder| -> Vec<String> {
        folder.run(arguments).exits(0);
        let is_mine =
            |block: &&str| block.starts_with("mine: ") || block.lines().next().unwrap().ends_with(" of mine");
        all_text(folder).split("\n\n").filter(|block| !is_mine(block)).map(String::from).collect()
    };
    let (before, whole) = (others(&folder), all_text(&folder));
    let folder = folder.with("mine.toml", "name = 'mine'\nkey = 'none'\nattempts = 5");
    assert_eq!(others(&folder), before);
    assert_ne!(all_text(&folder), whole);
}

#[test]
fn runs_share_a_diffs_context_only_where_it_is_true_of_them_all() {
    let arguments = "snapshot normal rejected -s mine.toml";
    let report =
        edited(arguments, "", "key = 'none'").run(arguments).exits(1).says("likewise mine in rejected");
    assert!(!report.stdout.contains("Wrote T-0001"), "{}", report.stdout);
}

/// Commit 7b244a4 wrote these files. They must never be changed to make the test pass.
#[test]
fn files_of_format_1_pass_until_a_run_changes_and_an_update_rewrites_them() {
    let arguments = "snapshot slow-timeout -s idempotent,mine.toml";
    let folder = Folder::new()
        .with("snapshots/slow-timeout.snap", include_str!("format-1/slow-timeout.txt"))
        .with("snapshots/_summary.snap", include_str!("format-1/summary.txt"))
        .with("mine.toml", "name = 'mine'\nbackoff = '450ms'");
    assert_eq!(changes(&folder, arguments).len(), 1);
    let folder = folder.with("mine.toml", "name = 'mine'\nbackoff = '400ms'");
    folder.run(arguments).exits(0).says("older format");
    folder.run(&format!("{arguments} --update")).exits(0).says("wrote 2 files");
    assert_eq!(all_text(&folder).matches("format 2").count(), 2);
    assert!(!folder.run(arguments).exits(0).stdout.contains("older format"));
}

/// The limit on a file's size stands in for a full disk.
#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_every_file_as_it_was() {
    use std::os::unix::fs::PermissionsExt;
    use std::process::{Command, Stdio};

    let folder = edited(MINE, "", "key = 'none'\nattempts = 30");
    folder.run("explore -s blind --faults 1 --save found").says("found");
    let all = || {
        (
            folder.list("snapshots"),
            all_text(&folder),
            folder.list("found"),
            folder.read(&format!("found/{}", folder.list("found")[0])),
        )
    };
    let before = all();
    for (blocks, line) in [(2, &*format!("{MINE} --update")), (0, "explore -s blind --faults 1 --save found")]
    {
        let script =
            format!("trap '' XFSZ; ulimit -f {blocks}; exec '{}' {line}", env!("CARGO_BIN_EXE_retrylab"));
        let mut shell = Command::new("sh");
        shell.current_dir(&folder.0).args(["-c", &script]);
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        crate::support::finish(shell, "").exits(2).says("cannot write");
        assert_eq!(all(), before);
    }

    let file = folder.0.path().join("snapshots/outage.snap");
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    folder.run(&format!("{MINE} --update")).exits(0);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
