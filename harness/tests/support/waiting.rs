//! For tests that spend their time waiting on the real clock. A check here returns its mismatches,
//! as one sentence each.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::support::announce;

const TRIES: u32 = 5;

/// A table of jobs starts hundreds of processes, which would use up the timeouts of the built-in
/// strategies and of the other tables' jobs. So those tests take turns, each holding this while it runs.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Fails with all of the mismatches at once, since their pattern points to the cause.
#[track_caller]
pub fn assert_no(mismatches: &[String]) {
    assert!(mismatches.is_empty(), "{} wrong:\n{}", mismatches.len(), mismatches.join("\n"));
}

/// Checks each case on a thread of its own, and returns the mismatches of them all.
pub fn side_by_side<T: Sync>(cases: &[T], check: impl Fn(&T) -> Vec<String> + Sync) -> Vec<String> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = cases.iter().map(|case| scope.spawn(|| check(case))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

/// Repeats a check until it has no mismatch, and otherwise returns those of its last try.
///
/// It is only for the built-in strategies, whose timeout of one second a busy machine can really
/// use up. Each repeat is announced, so that a rare bug cannot hide here.
pub fn despite_stalls(check: impl Fn() -> Vec<String>) -> Vec<String> {
    for _ in 1..TRIES {
        let mismatches = check();
        let Some(first) = mismatches.first() else { return mismatches };
        announce(&format!("TRYING AGAIN, in case the machine stalled: {first}"));
    }
    check()
}
