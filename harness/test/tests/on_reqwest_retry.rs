//! `reqwest-retry` retries a POST as readily as a GET. Without a key, a lost reply makes a second ticket.

use std::time::Duration;

use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use reqwest_retry::policies::ExponentialBackoff;
use reqwest_retry::{Jitter, RetryTransientMiddleware};
use retrylab_test::{Claim, Harness, Tickets, Verdict};

/// The code under test. It knows nothing of retrylab.
async fn create_ticket(
    client: &ClientWithMiddleware,
    key: Option<&str>,
) -> reqwest_middleware::Result<String> {
    let mut request =
        client.post("https://support.invalid/tickets").body(r#"{"subject": "Printer on fire"}"#);
    if let Some(key) = key {
        request = request.header("Idempotency-Key", key);
    }
    Ok(request.send().await?.error_for_status()?.text().await?)
}

fn client(tickets: Tickets) -> ClientWithMiddleware {
    let policy = ExponentialBackoff::builder().jitter(Jitter::None).build_with_max_retries(2);
    ClientBuilder::new(reqwest::Client::new())
        .with(RetryTransientMiddleware::new_with_policy(policy))
        .with(tickets.with_timeout(Duration::from_millis(700)))
        .build()
}

async fn create(tickets: Tickets, key: Option<&str>) -> Claim {
    match create_ticket(&client(tickets), key).await {
        Ok(ticket) if ticket.contains("T-000") => Claim::Success,
        _ => Claim::Unknown,
    }
}

#[test]
fn without_a_key_a_lost_reply_and_a_timeout_each_write_twice() {
    let harness = Harness::new("no-key", |tickets| create(tickets, None));
    for scenario in ["response-lost", "slow-timeout"] {
        assert_eq!(harness.scenario(scenario).verdict(), Verdict::Duplicate);
    }
}

#[test]
fn a_key_from_the_intent_never_writes_twice() {
    let harness = Harness::new("intent-key", |tickets| {
        let key = tickets.intent_id();
        create(tickets, Some(key))
    });
    assert_eq!(harness.scenario("response-lost").verdict(), Verdict::Ok);
    assert_eq!(harness.explore(3).shortest(Verdict::Duplicate), None);
}

/// Code may retry only what never left, so a lost reply must not look like a failure to connect.
#[test]
fn each_fault_is_the_error_that_reqwest_gives_on_a_real_network() {
    type Test = fn(&reqwest::Error) -> bool;
    let cases: [(&str, Test); 3] = [
        ("response-lost", |error| error.is_request() && !error.is_connect() && !error.is_timeout()),
        ("slow-timeout", |error| error.is_timeout() && !error.is_connect()),
        ("truncated-response", |error| error.is_decode() || error.is_body()),
    ];
    for (scenario, is_right) in cases {
        let harness = Harness::new("once", move |tickets: Tickets| async move {
            let client =
                ClientBuilder::new(reqwest::Client::new()).with(tickets.with_timeout(Duration::from_secs(1)));
            match create_ticket(&client.build(), None).await {
                Err(reqwest_middleware::Error::Reqwest(error)) if is_right(&error) => Claim::Success,
                other => panic!("{other:?}"),
            }
        });
        assert_eq!(harness.scenario(scenario).verdict(), Verdict::Ok);
    }
}
