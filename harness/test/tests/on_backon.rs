//! `backon` calls a closure again. A key that is made inside that closure is a new one each time.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use retrylab_test::{Claim, Harness, Tickets, Verdict};
use tokio::time::timeout;
use tower::{BoxError, ServiceExt};

use crate::loops::{random_key, submit};

async fn create(tickets: Tickets, key: fn(&Tickets) -> String) -> Claim {
    let attempt = || async {
        let reply =
            timeout(Duration::from_secs(5), tickets.clone().oneshot(submit(&key(&tickets)))).await??;
        if reply.status().is_success() { Ok(()) } else { Err(BoxError::from(reply.status().to_string())) }
    };
    match attempt.retry(ExponentialBuilder::default()).await {
        Ok(()) => Claim::Success,
        Err(_) => Claim::Unknown,
    }
}

#[test]
fn a_key_that_is_made_in_each_attempt_writes_twice() {
    let harness = Harness::new("random-key", |tickets| create(tickets, |_| random_key()));
    assert_eq!(harness.scenario("response-lost").verdict(), Verdict::Duplicate);
}

#[test]
fn a_key_from_the_intent_never_writes_twice() {
    let harness =
        Harness::new("intent-key", |tickets| create(tickets, |tickets| tickets.intent_id().to_owned()));
    assert_eq!(harness.scenario("response-lost").verdict(), Verdict::Ok);
    assert_eq!(harness.explore(3).shortest(Verdict::Duplicate), None);
}
