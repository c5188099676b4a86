//! Retry loops that are written by hand to do what the strategies `blind` and `intent-key` do.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use http_body_util::BodyExt;
use retrylab_test::{Claim, Tickets};
use tokio::time::{sleep, timeout};
use tower::ServiceExt;

pub fn random_key() -> String {
    format!("{:016x}", RandomState::new().hash_one(0))
}

pub fn submit(key: &str) -> http::Request<String> {
    let request = http::Request::post("/tickets").header("Idempotency-Key", key);
    request.body(r#"{"subject": "Printer on fire"}"#.to_owned()).unwrap()
}

/// The status and `Retry-After` of a whole reply.
async fn attempt(tickets: &Tickets, key: &str) -> Option<(u16, Duration)> {
    let (head, body) =
        timeout(Duration::from_secs(1), tickets.clone().oneshot(submit(key))).await.ok()?.ok()?.into_parts();
    body.collect().await.ok()?;
    let seconds = head.headers.get("retry-after").map_or(0, |value| value.to_str().unwrap().parse().unwrap());
    Some((head.status.as_u16(), Duration::from_secs(seconds)))
}

async fn retry(tickets: &Tickets, key: impl Fn() -> String) -> Claim {
    let (mut claim, mut wait) = (Claim::Unknown, Duration::ZERO);
    for backoff in [0, 500, 1_000] {
        if backoff > 0 {
            sleep(wait.max(Duration::from_millis(backoff))).await;
        }
        (claim, wait) = match attempt(tickets, &key()).await {
            Some((200..=299, _)) => return Claim::Success,
            Some((408 | 409 | 429 | 500.., retry_after)) => (Claim::Failure, retry_after),
            Some(_) => return Claim::Failure,
            None => (Claim::Unknown, Duration::ZERO),
        };
    }
    claim
}

pub async fn blind(tickets: Tickets) -> Claim {
    retry(&tickets, random_key).await
}

pub async fn intent_key(tickets: Tickets) -> Claim {
    retry(&tickets, || tickets.intent_id().to_owned()).await
}
