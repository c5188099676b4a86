//! Descriptions that ask for an unstable key, and descriptions that only seem to.

use super::*;

fn read(description: &str) -> Option<Instability> {
    let key = KeyParameter { path: String::new(), name: "idempotency_key", description, required: true };
    unstable_key("", Some(&key)).map(|found| found.instability)
}

#[test]
fn advice_that_changes_the_key_is_found() {
    use Instability::*;
    for (description, instability) in [
        ("invoice number plus try count", AttemptNumber),
        ("Unique key, e.g. {order_id}-{attempt}", AttemptNumber),
        ("Use orderId + attemptNumber", AttemptNumber),
        ("To avoid duplicates, use the order ID and the attempt number.", AttemptNumber),
        ("Must not be empty and must include the retry counter", AttemptNumber),
        ("The order ID and the number of tries so far", AttemptNumber),
        ("Derived from the order ID and attempt", AttemptNumber),
        ("Customer ID followed by the current time", Time),
        ("Use user_id + Date.now()", Time),
        ("Never leave it blank. Append a timestamp.", Time),
        ("Generate a fresh UUID for each retry", NewEachRetry),
        ("If there is no reply, use a new key when you retry", NewEachRetry),
        ("On retry, change the key", NewEachRetry),
        ("Must be unique per attempt", NewEachRetry),
        ("Never reuse a key, even when retrying", NewEachRetry),
        ("A new UUID on every call", NewEachRequest),
        ("Generate a UUID v4 on every request", NewEachRequest),
        ("Format: order_{order_id}_attempt_{n}.", AttemptNumber),
        ("Each retry needs its own key.", NewEachRetry),
        ("Regenerate after a timeout.", NewEachRetry),
        ("Append -1, -2, -3 for successive tries.", AttemptNumber),
        ("Hash of the payload and the time of the request.", Time),
        ("Sent as the Idempotency-Key header: order ID plus attempt number", AttemptNumber),
        ("Include the attempt number to avoid being charged twice", AttemptNumber),
        ("Order ID plus attempt number, expires after 24 hours", AttemptNumber),
        ("e.g. order-123-attempt-2", AttemptNumber),
        ("Generate a new UUID for each attempt to retry safely", NewEachRetry),
        ("Use a new key for every retry, and keep it under 64 characters", NewEachRetry),
        ("If you get no response, retry with a new key", NewEachRetry),
        ("Must be unique for every request, including retries", NewEachRetry),
        ("Don't forget to append the attempt number.", AttemptNumber),
    ] {
        assert_eq!(read(description), Some(instability), "{description}");
    }
}

#[test]
fn sound_advice_is_left_alone() {
    for description in [
        "reuse the same key on every attempt",
        "never include the attempt number",
        "The server stores it with a timestamp for 24 hours",
        "The key and the attempt number are logged",
        "Generate a UUID for each request, and send the same key on retries",
        "Lets you retry {max_retries} times",
        "Do not include the time, a timestamp, or the retry count",
        "The attempt number must not be part of it",
        "Use the order ID rather than a timestamp",
        "Use the order ID instead of the attempt number",
        "The same value regardless of the attempt number",
        "Generate a new UUID once per order and reuse it on each retry",
        "Reuse it on retries, and use a new key for each new order",
        "Don't generate a new key when you retry",
        "Must not change between attempts",
        "Unique per request. Lets you retry safely.",
        "A new key for each call; keep it when retrying",
        "Generate a fresh UUID before the first attempt",
        "The order ID plus its creation timestamp",
        "Keys expire 24 hours after their timestamp",
        "Stable across retries (no timestamps).",
        "Using a new key on retry will charge the customer twice.",
        "Retries with a different key are treated as new requests.",
        "Prevents a retry from creating a new charge",
        "If you retry with a different body, you get a 422",
        "Use your own order number so that retries are deduplicated",
        "A new UUID for each new order, repeated on every retry",
        "Use a different key for each distinct payment so retries can be detected",
        "Leave out the attempt number and any timestamp",
        "Stays the same even as the attempt number increases",
        "A timestamp would make retries create duplicates.",
        "Send the attempt number in the X-Attempt header, not in this key.",
    ] {
        assert_eq!(read(description), None, "{description}");
    }
}

#[test]
fn only_a_tools_sentences_about_the_key_count() {
    assert_eq!(unstable_key("Logs the current time and the attempt number.", None), None);
    assert!(unstable_key("Pass an idempotency key. Build it from the attempt number.", None).is_some());
}
