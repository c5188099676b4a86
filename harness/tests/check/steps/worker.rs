//! `check-worker`, on a worker whose queue is a folder.

use super::{findings, programs_or_skip};
use crate::support::{Folder, Ran, retrylab};

const ENQUEUE: &str = r#"touch "$STATE_DIR/$MARKER""#;

fn check(flags: &str, habits: &str) -> Option<Ran> {
    let programs = programs_or_skip()?;
    Some(retrylab(&format!(
        "check-worker --enqueue '{ENQUEUE}' --url-env PAYMENTS {flags} -- {programs} worker {habits}"
    )))
}

#[test]
fn a_job_that_comes_back_without_a_key_is_a_duplicate_even_if_its_write_has_no_marker() {
    std::thread::scope(|scope| {
        for habits in ["", "no-marker"] {
            scope.spawn(move || {
                let Some(ran) = check("--patience 3s --json", habits) else { return };
                let expected =
                    ["killed", "cut", "raced"].map(|fault| format!("{fault} POST /charges: fail, duplicate"));
                assert_eq!(findings(&ran.exits(1)), expected, "{habits}");
            });
        }
    });
}

#[test]
fn a_job_that_passes_its_key_on_passes_and_says_what_that_rests_on() {
    let Some(ran) = check("--patience 3s --strict", "key") else { return };
    ran.exits(0)
        .says("honours Idempotency-Key on POST /charges")
        .says("4 probes, with 0 warnings. It waited 3s");
}

#[test]
fn a_lost_job_fails_after_a_kill_and_warns_after_a_refusal() {
    let Some(ran) = check("--patience 1s --json", "deletes-first") else { return };
    assert_eq!(
        findings(&ran.exits(1)),
        ["killed before POST /charges: fail, lost", "refused POST /charges: warn, lost"]
    );
}

#[test]
fn a_lost_job_is_inconclusive_without_a_patience_and_passes_where_loss_is_allowed() {
    let Some(ran) = check("--probe killed-at-each-step", "deletes-first") else { return };
    ran.exits(3).says("set --patience above the lease or the visibility timeout");
    let allowed = check("--probe killed-at-each-step --patience 1s --allow-loss", "deletes-first").unwrap();
    allowed.exits(0).says("A job may be lost");
}

#[test]
fn a_worker_that_ends_after_its_job_is_done_is_put_down_to_that_fault_and_not_the_next() {
    let flags = "--probe cut-at-each-step,raced-at-each-step --patience 2s --json";
    let Some(ran) = check(flags, "key ends-after-error") else { return };
    assert_eq!(findings(&ran.exits(0)), ["cut POST /charges: warn, crashed"]);
}

#[test]
fn a_race_without_a_second_worker_is_not_a_pass() {
    let Some(ran) = check("--probe raced-at-each-step --patience 1s", "alone") else { return };
    ran.exits(3).says("the second worker ended by itself with `BlockingIOError");
}

#[test]
fn a_finding_has_a_diagram_of_queue_worker_and_downstream() {
    let Some(ran) = check("--probe cut-at-each-step --patience 3s --format markdown", "") else { return };
    ran.exits(1)
        .says("participant Queue participant Worker participant Downstream")
        .says("retrylab check-worker --enqueue");
}

#[test]
fn a_worker_is_a_check_of_the_project_with_a_snapshot() {
    let Some(programs) = programs_or_skip() else { return };
    let run = shlex::split(&format!("{programs} worker")).unwrap();
    let config = format!(
        "[check.charges]\nkind = 'worker'\nrun = {run:?}\nenqueue = '{ENQUEUE}'\nurl-env = 'PAYMENTS'\nprobe = 'cut-at-each-step'\npatience = '3s'\naccept = {{ cut-at-each-step = 'duplicate' }}"
    );
    let folder = Folder::new().with("retrylab.toml", config);
    assert_eq!(folder.run("check --json").exits(0).json()["checks"][0]["kind"], "worker");
    folder.run("snapshot --update").exits(0);
    let snapshot = folder.read(&format!("snapshots/{}", folder.list("snapshots")[0]));
    assert!(snapshot.contains("POST /charges: fail, duplicate"), "{snapshot}");
}

#[test]
fn a_worker_that_cannot_be_probed_is_told_why() {
    let start = |line: &str| retrylab(&format!("check-worker {line}"));
    start("--enqueue true -- sh -c 'echo no broker >&2'")
        .exits(3)
        .says("the worker ended by itself")
        .says("| no broker");
    start("--enqueue 'echo no queue >&2; false' -- sleep 600").exits(3).says("--enqueue failed: no queue");
    start("--enqueue true --timeout 1s --patience 1s -- sleep 600")
        .exits(3)
        .says("the worker never called the stand-in");
    start("--enqueue 'add {marker}' -- true").exits(2).says("as a variable");
    start("--enqueue true --url-env STATE_DIR -- true").exits(2).says("sets to something else");
    start("--enqueue true --probe repeat -- true").exits(2).says("is for servers");
}
