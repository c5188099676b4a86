//! Crashes, tasks, and clients that do not return as they should.

use std::cell::{Cell, OnceCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Duration;

use retrylab_test::{Claim, Harness, Tickets, Verdict};
use tokio::time::{interval, sleep, timeout};
use tower::ServiceExt;

use crate::loops::{intent_key, random_key, submit};

const MINUTE: Duration = Duration::from_secs(60);

#[track_caller]
fn assert_panics<T>(work: impl FnOnce() -> T, words: &[&str]) {
    let panic = catch_unwind(AssertUnwindSafe(work)).err().expect("it should panic");
    let message = panic.downcast_ref::<String>().unwrap();
    assert!(words.iter().all(|words| message.contains(words)), "{message}");
}

async fn without_timeout(tickets: Tickets) -> Claim {
    if tickets.oneshot(submit("k")).await.is_ok() { Claim::Success } else { Claim::Unknown }
}

/// It leaves a task behind that submits again under a new key.
async fn with_afterthought(tickets: Tickets) -> Claim {
    let later = tickets.clone();
    tokio::spawn(async move {
        sleep(24 * 60 * MINUTE).await;
        let _ = later.oneshot(submit(&random_key())).await;
    });
    intent_key(tickets).await
}

#[test]
fn a_task_that_outlives_the_claim_still_counts_and_a_crash_ends_it() {
    let harness = Harness::new("mine", with_afterthought);
    assert_eq!(harness.scenario("normal").tickets(), 2);
    // The task of the first life would have made a third ticket.
    let crashed = harness.scenario("crash-resume");
    assert_eq!((crashed.tickets(), crashed.calls()), (2, 3));
}

#[test]
fn a_task_that_ticks_for_ever_neither_hangs_a_run_nor_is_blamed() {
    for polls_the_service in [false, true] {
        let harness = Harness::new("mine", move |tickets: Tickets| {
            let held = tickets.clone();
            tokio::spawn(async move {
                let mut ticks = interval(Duration::from_millis(10));
                loop {
                    ticks.tick().await;
                    if polls_the_service {
                        let request = http::Request::get("/tickets/T-0001").body(String::new());
                        held.clone().oneshot(request.unwrap()).await.unwrap();
                    }
                }
            });
            intent_key(tickets)
        });
        assert_eq!(harness.scenario("response-lost").verdict(), Verdict::Ok);
    }
}

#[test]
fn a_client_that_has_crashed_in_one_task_claims_nothing_in_another() {
    let harness = Harness::new("mine", |tickets: Tickets| async move {
        let (started, has_started) = tokio::sync::oneshot::channel();
        tokio::spawn(async move {
            started.send(()).unwrap();
            tickets.oneshot(submit(&random_key())).await
        });
        has_started.await.unwrap();
        Claim::Unknown
    });
    assert_eq!(harness.scenario("crash-resume").verdict(), Verdict::Duplicate);
}

#[test]
fn a_panic_in_a_task_that_nobody_joins_fails_the_test() {
    let harness = Harness::new("mine", |tickets: Tickets| async move {
        tokio::spawn(async move { tickets.oneshot(submit("k")).await.expect("a reply") });
        Claim::Unknown
    });
    assert_panics(|| harness.explore(1), &["mine panics with `a reply", "under submit:1:lose-request"]);
    assert_eq!(harness.scenario("normal").tickets(), 1);
}

#[test]
fn tickets_that_were_kept_from_an_earlier_run_are_refused() {
    let kept = OnceCell::new();
    let harness =
        Harness::new("mine", move |tickets: Tickets| intent_key(kept.get_or_init(|| tickets).clone()));
    assert_eq!(harness.scenario("normal").verdict(), Verdict::Ok);
    assert_panics(|| harness.scenario("response-lost"), &["those of an earlier run"]);
}

#[test]
fn a_crash_in_a_spawned_task_ends_the_whole_client() {
    let starts = Rc::new(Cell::new(0));
    let counted = Rc::clone(&starts);
    let harness = Harness::new("mine", move |tickets| {
        counted.set(counted.get() + 1);
        async { tokio::spawn(intent_key(tickets)).await.unwrap() }
    });
    assert_eq!((harness.scenario("crash-resume").verdict(), starts.get()), (Verdict::Ok, 2));
}

#[test]
fn a_slow_call_lands_at_twice_the_time_that_the_client_waited() {
    let status_after = |pause: Duration| {
        let client = move |tickets: Tickets| async move {
            assert!(timeout(30 * MINUTE, tickets.clone().oneshot(submit("k"))).await.is_err());
            sleep(pause).await;
            let reply = tickets.oneshot(submit("k")).await.unwrap();
            if reply.status() == 201 { Claim::Success } else { Claim::Unknown }
        };
        Harness::new("mine", client).scenario("slow-timeout").verdict()
    };
    assert_eq!(status_after(30 * MINUTE - Duration::from_secs(1)), Verdict::Unresolved);
    assert_eq!(status_after(30 * MINUTE), Verdict::Ok);
}

#[test]
fn a_hedged_call_that_is_dropped_still_lands() {
    let hedging = |tickets: Tickets| async move {
        let second = async {
            sleep(Duration::from_millis(200)).await;
            tickets.clone().oneshot(submit(&random_key())).await
        };
        tokio::select! {
            biased;
            _ = tickets.clone().oneshot(submit(&random_key())) => Claim::Success,
            _ = second => Claim::Success,
        }
    };
    assert_eq!(Harness::new("mine", hedging).scenario("late-request").verdict(), Verdict::Duplicate);
}

#[test]
fn a_client_that_waits_for_ever_is_told_for_what_and_under_which_schedule() {
    let harness = Harness::new("mine", without_timeout);
    assert_panics(|| harness.explore(1), &["mine waits for ever for a reply", "under submit:1:slow"]);
    let ticking = Harness::new("mine", |tickets| {
        tokio::spawn(async {
            loop {
                sleep(Duration::from_millis(50)).await;
            }
        });
        without_timeout(tickets)
    });
    assert_panics(|| ticking.scenario("slow-timeout"), &["waits for ever for a reply"]);
    let stuck = Harness::new("mine", |_| std::future::pending());
    assert_panics(|| stuck.scenario("normal"), &["waits for ever, and not for a reply", "with no fault"]);
}

#[test]
fn a_client_that_never_gives_up_is_stopped() {
    let harness = Harness::new("mine", |tickets: Tickets| async move {
        while !tickets.clone().oneshot(submit("k")).await.is_ok_and(|reply| reply.status() == 201) {}
        Claim::Success
    });
    assert_panics(|| harness.scenario("outage"), &["never gives up", "submit:every:"]);
}

#[test]
fn a_panic_names_its_schedule() {
    let harness = Harness::new("mine", |tickets: Tickets| async move {
        tickets.oneshot(submit("k")).await.expect("a reply");
        Claim::Success
    });
    assert_panics(|| harness.explore(1), &["mine panics with `a reply", "under submit:1:lose-request"]);
}

#[test]
fn a_client_that_remembers_earlier_runs_cannot_be_searched() {
    let runs = Rc::new(Cell::new(0));
    let harness = Harness::new("mine", move |tickets: Tickets| {
        runs.set(runs.get() + 1);
        let gives_up = runs.get() > 5;
        async move { if gives_up { Claim::Unknown } else { intent_key(tickets).await } }
    });
    assert_panics(|| harness.explore(2), &["mine behaves differently", "under submit:1:", "jitter"]);
}

#[test]
fn a_search_of_a_client_that_sends_nothing_is_no_pass() {
    assert_panics(|| Harness::new("mine", |_| async { Claim::Unknown }).explore(3), &["sends no POST"]);
}

#[test]
fn a_name_that_cannot_be_run_is_refused_with_the_fix() {
    let harness = || Harness::new("mine", intent_key);
    assert_panics(|| harness().scenario("respons-lost"), &["response-lost"]);
    assert_panics(|| harness().scenario("all"), &["one scenario"]);
    assert_panics(|| harness().scenario("reworded"), &["only your code"]);
    assert_panics(|| harness().scenario("tests/crashing-copy.toml"), &["one of several copies"]);
    assert_panics(|| harness().scenario("missing.toml"), &["cannot read missing.toml"]);
    assert_panics(|| harness().scenario("Cargo.toml"), &["Cargo.toml, line"]);
    assert_panics(|| harness().server("leas"), &["lease"]);
}

#[tokio::test]
async fn an_async_test_is_told_to_be_a_plain_one() {
    assert_panics(|| Harness::new("mine", intent_key).scenario("normal"), &["use #[test]"]);
}
