//! `check-server` with a database of its own, whose protocol retrylab cannot read.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::{findings, programs_or_skip};
use crate::support::{Folder, Ran, command, finish, retrylab};

const AT_EACH_STEP: &str = "--probe killed-at-each-step,cut-at-each-step,raced-at-each-step";
const ORDERS: &str = "/orders --body note={marker} --database STORE_URL --list-url /orders";
const PASSWORD: &str = "hush-hush-1";

/// A database that ends with its test, also when that fails.
struct Store {
    process: Child,
    port: String,
    programs: String,
    folder: Folder,
}

impl Store {
    fn start() -> Option<Self> {
        let (programs, folder) = (programs_or_skip()?, Folder::new());
        let words = shlex::split(&format!("{programs} store shop.db")).unwrap();
        let mut process = Command::new(&words[0])
            .args(&words[1..])
            .current_dir(&folder.0)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Some(Self { process, port, programs, folder })
    }

    fn check(&self, flags: &str, habits: &str) -> Ran {
        let mut check =
            command(&self.folder.0, &format!("check-server {flags} -- {} server {habits}", self.programs));
        check.env("STORE_URL", format!("lines://me:{PASSWORD}@127.0.0.1:{}", self.port));
        check.env("UNUSED_URL", format!("lines://127.0.0.1:{}", self.port));
        let ran = finish(check, "");
        assert!(!ran.stdout.contains(PASSWORD) && !ran.stderr.contains(PASSWORD));
        ran
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The steps are the look at the key, the order, and the key.
const TWO_TRANSACTIONS: [&str; 4] = [
    "killed exchange 2: fail, duplicate",
    "cut exchange 2: fail, duplicate",
    "raced exchange 1: fail, duplicate",
    "raced exchange 2: fail, duplicate",
];

#[test]
fn an_order_that_is_stored_apart_from_its_key_is_found_at_exactly_the_steps_between() {
    let Some(store) = Store::start() else { return };
    let ran = store.check(&format!("{ORDERS} {AT_EACH_STEP} --patience 2s --json"), "").exits(1);
    assert_eq!(ran.json()["steps"], serde_json::json!(["exchange 1", "exchange 2", "exchange 3"]));
    assert_eq!(findings(&ran), TWO_TRANSACTIONS);
    ran.says("killed after `exchange 2` and before `exchange 3`")
        .says("the work and the record that it is done in one transaction");
}

#[test]
fn a_question_that_only_the_plain_requests_asked_is_skipped_and_the_rest_is_judged() {
    let Some(store) = Store::start() else { return };
    let flags = format!("{ORDERS} --probe cut-at-each-step --patience 2s");
    let ran = store.check(&flags, "warms-up transaction").exits(0);
    ran.says("`exchange 7`").says("cut-at-each-step 1 pass, at 6 steps");
}

#[test]
fn a_race_is_still_found_when_the_held_requests_fill_the_pool() {
    let Some(store) = Store::start() else { return };
    let ran = store.check(&format!("{ORDERS} --probe raced-at-each-step --patience 2s --json"), "small-pool");
    assert_eq!(findings(&ran.exits(1)), TWO_TRANSACTIONS[2..]);
}

#[test]
fn one_transaction_passes_at_every_step_though_it_locks_the_whole_database() {
    let Some(store) = Store::start() else { return };
    let ran = store.check(&format!("{ORDERS} {AT_EACH_STEP} --patience 2s"), "transaction").exits(0);
    ran.says("killed-at-each-step 1 pass, at 6 steps").says("It waited 2s");
}

#[test]
fn a_server_with_one_thread_has_not_been_raced_and_strict_fails_that() {
    let Some(store) = Store::start() else { return };
    let flags = format!("{ORDERS} --probe raced-at-each-step --patience 1s");
    store.check(&flags, "one-thread").exits(0).says("so no race was tested");
    store
        .check(&format!("{flags} --strict"), "one-thread")
        .exits(1)
        .says("With --strict, a warning fails too");
}

#[test]
fn steps_that_hold_the_only_connection_are_not_passed_because_another_step_was_raced() {
    std::thread::scope(|scope| {
        for habits in ["key", "no-marker"] {
            scope.spawn(move || {
                let Some(store) = Store::start() else { return };
                let flags = format!("{ORDERS} --probe raced-at-each-step --patience 1s --json");
                let ran = store.check(&flags, &format!("one-connection emails {habits}")).exits(0);
                let expected = [1, 2, 3].map(|step| format!("raced exchange {step}: warn, not raced"));
                assert_eq!(findings(&ran)[..], expected, "{habits}");
            });
        }
    });
}

#[test]
fn a_server_that_only_sends_its_email_again_is_not_said_to_ignore_keys() {
    let Some(store) = Store::start() else { return };
    let ran =
        store.check(&format!("{ORDERS} --probe repeat,restart --patience 1s --json"), "emails").exits(1);
    assert_eq!(ran.json()["probes"][0]["cause"], ran.json()["probes"][1]["cause"]);
    assert!(ran.json()["behaves_like"].is_null());
    ran.says("stored its own data once");
}

#[test]
fn a_stuck_key_fails_only_once_the_patience_is_given() {
    let Some(store) = Store::start() else { return };
    let flags = format!("{ORDERS} --probe killed-at-each-step");
    let given = store.check(&format!("{flags} --patience 1s --json"), "claims").exits(1);
    assert_eq!(
        findings(&given),
        ["killed exchange 2: fail, key stuck", "killed exchange 3: fail, key stuck"]
    );
    store.check(&flags, "claims").exits(3).says("set --patience above the lease");
}

#[test]
fn a_report_says_which_database_it_has_not_seen() {
    let Some(store) = Store::start() else { return };
    let flags = "/orders --body note={marker} --list-url http://127.0.0.1:{port}/orders --patience 1s";
    let blind = store.check(&format!("{flags} --probe repeat,restart,held-effect"), "").exits(0);
    blind.says("own database was not seen").says("skipped, no downstream write");
    store.check(&format!("{flags} --probe cut-at-each-step"), "").exits(3).says("SQLite has no socket");
    let unused = format!("{flags} --probe repeat --database UNUSED_URL");
    store.check(&unused, "").exits(0).says("no step went through UNUSED_URL");
    store.check(&format!("{unused} --strict"), "").exits(1).says("the warning above fails the check");
}

#[test]
fn a_command_prepares_each_key_and_the_marker_may_be_in_the_url_alone() {
    let Some(store) = Store::start() else { return };
    let flags = "/carts/{marker}/pay --list-url /orders --probe repeat,two-keys --patience 1s";
    store.check(flags, "needs-cart").exits(3).says("a plain request got 404");
    store
        .check(&format!(r#"{flags} --before-cmd 'touch "$STATE_DIR/$KEY"'"#), "needs-cart")
        .exits(0)
        .says("two-keys 2 pass");
    store
        .check(&format!("{flags} --before-cmd 'echo no cart >&2; false'"), "")
        .exits(3)
        .says("--before-cmd failed: no cart");
    retrylab("check-server /orders -- true").exits(2).says("the request has no {marker}");
}

#[test]
fn what_the_command_before_a_key_has_made_is_no_effect() {
    let Some(store) = Store::start() else { return };
    let flags = r#"/orders --body note={marker} --probe repeat --patience 1s --before-cmd 'echo "$MARKER" >>log' --count-cmd 'grep -c "$MARKER" log'"#;
    store.check(flags, "").exits(3).says("one plain request was counted 0 times");
}

#[test]
fn the_first_success_for_another_body_only_warns_where_the_key_is_the_token_of_a_form() {
    let Some(store) = Store::start() else { return };
    let flags = "--list-url /orders --probe other-body --patience 1s";
    store
        .check(&format!("/orders --body 'note={{marker}}&token={{key}}' {flags}"), "")
        .exits(0)
        .says("right for a double click");
    store.check(&format!("/orders --body note={{marker}} {flags}"), "").exits(1);
}

#[test]
fn a_database_that_cannot_be_relayed_is_refused_with_the_fix() {
    for (url, flags, words) in [
        ("postgres://me:hush-hush-1@db.invalid/shop", "", "--allow-remote"),
        ("postgres://me:hush-hush-1@127.0.0.1/shop?sslmode=require", "", "TLS"),
        ("sqlite:///shop.db", "", "no socket"),
        ("redis://127.0.0.1", "--table orders", "Postgres"),
    ] {
        let mut check =
            command(".", &format!("check-server /orders --body a={{marker}} --database URL {flags} -- true"));
        check.env("URL", url);
        assert!(!finish(check, "").exits(2).says(words).stderr.contains(PASSWORD));
    }
}
