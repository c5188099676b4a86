//! How many schedules a second the search tries on one thread: `cargo bench --package retrylab-test`.

#[path = "../tests/loops.rs"]
mod loops;

use std::time::Instant;

use retrylab_test::Harness;

const TARGET: f64 = 20_000.0;

fn main() {
    for harness in [Harness::new("blind", loops::blind), Harness::new("intent-key", loops::intent_key)] {
        let mut rates = Vec::new();
        for _ in 0..21 {
            let started = Instant::now();
            let schedules = harness.explore(4).schedules();
            rates.push(schedules as f64 / started.elapsed().as_secs_f64());
        }
        rates.sort_by(f64::total_cmp);
        let rate = rates[rates.len() / 2];
        println!("{harness:?}: {rate:.0} schedules a second, {:.2} times the target", rate / TARGET);
    }
}
