//! What the reader makes of single requests. Whole jobs are tested with the binary, in `tests/check/jobs/`.

use std::io::Write;

use flate2::write::{DeflateEncoder, GzEncoder};
use http::Request;

use super::*;
use crate::check::protocol::content::encoding::{MAX_OPENED_BYTES, OpensTooLarge, opened_body};

/// `line` is a method and a target, and `header` is `Name: value` or nothing.
fn read_with(reader: &Reader, line: &str, header: &str, body: &str) -> JobRequest {
    let (method, target) = line.split_once(' ').unwrap();
    let mut request = Request::builder().method(method).uri(target);
    if let Some((name, value)) = header.split_once(": ") {
        request = request.header(name, value);
    }
    reader.read(&request.body(body.to_owned().into()).unwrap())
}

fn read(line: &str, header: &str, body: &str) -> JobRequest {
    read_with(&Reader::default(), line, header, body)
}

const FORM: &str = "Content-Type: application/x-www-form-urlencoded";

#[test]
fn only_calls_that_are_known_to_be_harmless_are_no_writes() {
    let rpc = |method: &str| format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "{method}"}}"#);
    for (line, header, body, is_write) in [
        ("POST /oauth/token", FORM, "grant_type=client_credentials", false),
        ("POST /v1/tokens", FORM, "card=4242", true),
        ("POST /grants", "", r#"{"grant_type": "research"}"#, true),
        ("POST /graphql", "", r##"{"query": "# mutation\n{ me { id } }"}"##, false),
        (
            "POST /graphql",
            "",
            r#"{"query": "fragment F on A { id } query Q($a: I = {b: 1}) { a(s: \"}\") { ...F } }"}"#,
            false,
        ),
        ("POST /graphql", "", r#"{"query": "mutation { getPaid { id } }"}"#, true),
        ("POST /graphql", "", r#"{"query": "query A { a } mutation B { b }", "operationName": "B"}"#, true),
        ("POST /graphql", "", r#"{"query": "query A { a } mutation B { b }"}"#, true),
        ("POST /graphql", "", r#"{"operationName": "GetThing", "extensions": {}}"#, true),
        ("POST /tickets", "", r#"{"query": "query about my {bill}", "from": "me"}"#, true),
        ("POST /tickets", "", r#"{"query": "where is my order"}"#, true),
        ("POST /", "X-Amz-Target: DynamoDB_20120810.BatchGetItem", "{}", false),
        ("POST /", "X-Amz-Target: DynamoDB_20120810.Query", "{}", false),
        ("POST /", "X-Amz-Target: DynamoDB_20120810.PutItem", "{}", true),
        ("POST /", "X-Amz-Target: A.GetOrCreateUser", "{}", true),
        ("POST /", "X-Amz-Target: A.ScanDocument", "{}", true),
        ("POST /", "X-Amz-Target: A.Listen", "{}", true),
        ("POST /", FORM, "Action=DescribeInstances", false),
        ("POST /", FORM, "Action=RunInstances", true),
        ("POST /rpc", "", &rpc("users.get_by_id"), false),
        ("POST /rpc", "", &rpc("users.create"), true),
        ("POST /rpc", "", &format!("[{}, {}]", rpc("getA"), rpc("sendB")), true),
        ("POST /twirp/shop.Orders/GetOrder", "", "{}", false),
        ("POST /api/conversations.list", "", "{}", false),
        ("POST /api/payments.initialize", "", "{}", true),
        ("POST /mcp", "", &rpc("initialize"), false),
        ("POST /shopping/list", "", "{}", true),
        ("POST /v1/chat/completions", "", "{}", false),
        ("POST /v1/messages", "", r#"{"model": "m", "messages": [{"role": "user"}]}"#, false),
        ("POST /v1/messages", "", r#"{"to": "+1", "model": "sedan"}"#, true),
        ("POST /surveys/7/responses", "", r#"{"answer": 1}"#, true),
        ("PATCH /GetOrder", "", "{}", true),
        ("PUT /items/7", "", "{}", true),
        ("DELETE /items/7", "", "", true),
        ("MERGE /items/7", "", "{}", true),
        ("post /items", "", "{}", true),
        ("PROPFIND /items", "", "", false),
        ("POST /", "X-Amz-Target: Shop.ListItemForSale", "{}", true),
        ("POST /twirp/shop.Items/ListItemForSale", "", "{}", true),
        ("POST /twirp/shop.Items/ListItemsForSale", "", "{}", true),
        ("POST /twirp/shop.Items/ListProperty", "", "{}", true),
        ("POST /twirp/shop.Items/GetNextNumber", "", "{}", true),
        ("POST /twirp/shop.Items/ListItemsForUser", "", "{}", false),
        ("POST /twirp/shop.Items/GetQuote", "Idempotency-Key: k", "{}", true),
        ("POST /twirp/shop.Items/GetPayment", "", r#"{"idempotency_key": "k"}"#, false),
        ("POST /", "X-Amz-Target: A.ListTagOptionForResource", "{}", false),
        ("POST /api/1/envelope/", "", "{\"event_id\": \"e\"}\n{\"type\": \"event\"}\n{}", true),
        ("POST /api/1/envelope/", "", "{}\n{\"type\": \"client_report\"}\n{}", false),
    ] {
        assert_eq!(read(line, header, body).is_write(), is_write, "{line} {header} {body}");
    }
}

#[test]
fn a_key_is_found_in_a_header_a_body_or_a_query() {
    for (line, header, body, key) in [
        ("POST /a", "X-Idempotency-Key: \"k\"", r#"{"idempotency_key": "other"}"#, Some("k")),
        ("POST /a", "", r#"{"ClientRequestToken": "k"}"#, Some("k")),
        ("POST /a", "", r#"{"CreationToken": "k"}"#, Some("k")),
        ("POST /a", "", r#"{"variables": {"input": {"idempotencyKey": 7}}}"#, Some("7")),
        ("POST /a", FORM, "Action=SendMessage&MessageDeduplicationId=k", Some("k")),
        (
            "POST /a",
            "",
            r#"{"query": "mutation { pay(amount: 5, idempotencyKey : \"k\") { id } }"}"#,
            Some("k"),
        ),
        ("POST /a", "Webhook-Id: k", "{}", Some("k")),
        ("POST /a", "X-Amz-Client-Token: k", "{}", Some("k")),
        ("POST /compute/v1/instances?requestId=k", "", "{}", Some("k")),
        ("POST /v1/projects/p/locations/l/jobs:run", "", r#"{"requestId": "k"}"#, Some("k")),
        ("POST /v1/projects/p/tasks", "", r#"{"requestId": "k"}"#, None),
        ("POST /api/1/envelope/", "", "{\"event_id\": \"k\"}\n{\"type\": \"event\"}\n{}", Some("k")),
        ("DELETE /a?item_id=7&request_id=9&at=1", "", "", Some("/a?item_id=7")),
        ("POST /a?idempotency-key=k", "", "", Some("k")),
        (
            "POST /a",
            "",
            r#"{"Entries": [{"MessageDeduplicationId": "k"}, {"MessageDeduplicationId": "l"}]}"#,
            Some("k l"),
        ),
        (
            "POST /a",
            "X-Request-Id: k",
            r#"{"jsonrpc": "2.0", "id": "k", "method": "m", "request_id": "k"}"#,
            None,
        ),
        ("POST /a", FORM, "metadata[idempotency_key]=k&idempotency_key=", None),
    ] {
        assert_eq!(read(line, header, body).key_text(), key, "{line} {header} {body}");
    }
    for field in ["ref", "/order/ref"] {
        let reader =
            Reader { keys: KeyFinder { header: None, field: Some(field.to_owned()) }, ..Reader::default() };
        let request = read_with(&reader, "POST /a", "Idempotency-Key: no", r#"{"order": {"ref": "k"}}"#);
        assert_eq!(request.key_text(), Some("k"));
    }
}

#[test]
fn an_honest_repeat_has_the_same_fingerprint() {
    let part = |boundary: &str, value: &str| {
        let body = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"f\"\r\n\r\n{value}\r\n--{boundary}--\r\n"
        );
        read("POST /a", &format!("Content-Type: multipart/form-data; boundary={boundary}"), &body).fingerprint
    };
    assert_eq!(part("one", "x"), part("two", "x"));
    assert_ne!(part("one", "x"), part("one", ""));
    let json = |target: &str, body: &str| read(&format!("POST {target}"), "", body).fingerprint;
    assert_eq!(
        json("/a?access_token=1", r#"{"a":1,"b":2}"#),
        json("/a?access_token=2", r#"{"b": 2, "a": 1}"#)
    );
    assert_eq!(
        json("/", r#"{"jsonrpc":"2.0","method":"m","id":1}"#),
        json("/", r#"{"jsonrpc":"2.0","method":"m","id":2}"#)
    );
    assert_ne!(json("/a?to=1", "{}"), json("/a?to=2", "{}"));
}

#[test]
fn a_flag_names_an_operation_by_its_path_or_its_name() {
    let operation = read("POST /", "X-Amz-Target: DynamoDB_20120810.PutItem", "{}").operation;
    for (text, matches) in [
        ("PutItem", true),
        ("post / PutItem", true),
        ("/", true),
        ("Item", false),
        ("PUT /", false),
        ("POST /*", false),
    ] {
        assert_eq!(OperationPattern::parse(text).unwrap().matches(&operation), matches, "{text}");
    }
    for text in ["", "POST", "POST orders", "POST /a?b=1"] {
        assert!(OperationPattern::parse(text).is_err(), "{text}");
    }
    assert!(OperationPattern::parse_without_host("http://localhost/a").is_err());
}

#[test]
fn a_list_is_a_batch_only_where_its_keys_or_a_name_say_so() {
    let keyed = r#"{"lines": [{"client_token": "a"}, {"client_token": "b"}]}"#;
    for (line, header, body, items) in [
        ("POST /orders", "", r#"{"items": [{"sku": 1}, {"sku": 2}]}"#, 0),
        ("POST /orders/bulk", "", r#"{"items": [{"sku": 1}, {"sku": 2}]}"#, 2),
        ("POST /events", "", r#"{"events": [{"n": 1}, {"n": 2}]}"#, 2),
        ("POST /orders", "", keyed, 2),
        ("POST /orders", "Idempotency-Key: k", keyed, 0),
        ("POST /orders", "", "[1, 2]", 0),
        ("POST /orders", "", "{}\n{}\n{}", 3),
        ("PATCH /orders/7", "", r#"[{"op": "add"}, {"op": "remove"}]"#, 0),
        ("POST /graphql", "", r#"{"query": "mutation { a: pay(to: 1) b: pay(to: 2) __typename }"}"#, 2),
        ("POST /graphql", "", r#"{"query": "{ a b }"}"#, 0),
    ] {
        assert_eq!(read(line, header, body).items.len(), items, "{line} {header} {body}");
    }
}

#[test]
fn a_compressed_body_is_opened_up_to_the_limit() {
    let sent = |coding: &str, body: Vec<u8>| {
        Request::post("/a").header("Content-Encoding", coding).body(body.into()).unwrap()
    };
    let gzip = |body: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(body).unwrap();
        encoder.finish().unwrap()
    };
    let mut deflate = DeflateEncoder::new(Vec::new(), Default::default());
    deflate.write_all(b"{}").unwrap();
    assert_eq!(opened_body(&sent("deflate", deflate.finish().unwrap())).unwrap(), "{}");
    assert_eq!(opened_body(&sent("gzip, GZIP", gzip(&gzip(b"{}")))).unwrap(), "{}");
    assert_eq!(opened_body(&sent("gzip", b"damaged".to_vec())).unwrap(), "damaged");
    let full = gzip(&vec![0; MAX_OPENED_BYTES]);
    assert_eq!(opened_body(&sent("gzip", full.clone())).unwrap().len(), MAX_OPENED_BYTES);
    assert_eq!(opened_body(&sent("gzip", full.repeat(500))), Err(OpensTooLarge));
}

#[test]
fn a_large_body_is_kept_in_little_memory_and_still_compared_whole() {
    let list = |last: u8| format!(r#"{{"rows": [{}{{"n": {last}}}]}}"#, r#"{"n": 0},"#.repeat(20_000));
    let (one, other) = (read("POST /a", "", &list(1)), read("POST /a", "", &list(2)));
    assert!(one.bytes_held() < list(1).len() / 10);
    assert_ne!(one.fingerprint, other.fingerprint);
    let deep = format!("{}{}", "[".repeat(10_000), "]".repeat(10_000));
    assert!(read("POST /a", "", &deep).is_write());
    assert!(read("POST /a", "", &format!(r#"{{"query": "mutation {{ a(b: {deep}) }}"}}"#)).is_write());
}
