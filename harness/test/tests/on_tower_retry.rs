//! `tower::retry` sends the same request again. A key that is made for the call is lost in a crash.

use std::time::Duration;

use http::{Request, Response};
use retrylab_test::{Claim, Harness, Tickets, Verdict};
use tokio::time::{Sleep, sleep};
use tower::retry::Policy;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use crate::loops::{random_key, submit};

#[derive(Clone)]
struct RetriesLeft(u32);

impl<B> Policy<Request<String>, Response<B>, BoxError> for RetriesLeft {
    type Future = Sleep;

    fn retry(
        &mut self,
        _: &mut Request<String>,
        result: &mut Result<Response<B>, BoxError>,
    ) -> Option<Sleep> {
        if result.as_ref().is_ok_and(|reply| reply.status().is_success()) {
            return None;
        }
        self.0 = self.0.checked_sub(1)?;
        Some(sleep(Duration::from_secs(2)))
    }

    fn clone_request(&mut self, request: &Request<String>) -> Option<Request<String>> {
        Some(request.clone())
    }
}

async fn create(tickets: Tickets, key: String) -> Claim {
    let service =
        ServiceBuilder::new().retry(RetriesLeft(2)).timeout(Duration::from_secs(1)).service(tickets);
    match service.oneshot(submit(&key)).await {
        Ok(reply) if reply.status().is_success() => Claim::Success,
        _ => Claim::Unknown,
    }
}

#[test]
fn a_random_key_survives_a_lost_reply_and_writes_twice_after_a_crash() {
    let harness = Harness::new("random-key", |tickets| create(tickets, random_key()));
    assert_eq!(harness.scenario("response-lost").verdict(), Verdict::Ok);
    let run = harness.explore(3).shortest(Verdict::Duplicate).unwrap();
    assert!(run.to_string().starts_with("Faults: submit:1:crash-client"), "{run}");
}

#[test]
fn a_key_from_the_intent_never_writes_twice() {
    let harness = Harness::new("intent-key", |tickets| {
        let key = tickets.intent_id().to_owned();
        create(tickets, key)
    });
    assert_eq!(harness.explore(3).shortest(Verdict::Duplicate), None);
}
