//! How the service of `check-client` answers: with or without keys, with what it has stored, and with which status.

use std::io::{Read, Write};

use serde_json::{Value, json};

use crate::support::http::{connect, request, status};
use crate::support::{Folder, Ran, retrylab, stub};

/// Returns the status and the body.
fn call(line: &str, headers: &str, body: &str) -> (u16, Value) {
    let mut stream = connect(&std::env::var("BASE_URL").unwrap());
    let _ = stream.write_all(request(line, headers, body).as_bytes());
    let mut reply = String::new();
    let _ = stream.read_to_string(&mut reply);
    let body = reply.split_once("\r\n\r\n").unwrap_or_default().1;
    (status(&reply), serde_json::from_str(body).unwrap_or_default())
}

/// Not a test: the client that the tests below check. `BEHAVIOUR` says how it acts.
#[test]
#[ignore = "run by retrylab as the user's command"]
fn client() {
    let (Ok(behaviour), Ok(intent)) = (std::env::var("BEHAVIOUR"), std::env::var("INTENT_ID")) else {
        return;
    };
    if behaviour == "lists" {
        return stores_and_lists();
    }
    if behaviour == "lists-tools" {
        return calls_tools_and_lists();
    }
    let has = |word: &str| behaviour.split('+').any(|part| part == word);
    for attempt in 0..if has("once") { 1 } else { 3 } {
        let look = if has("elsewhere") { "GET /search" } else { "GET /notes?page=1" };
        if has("looks") && attempt > 0 && call(look, "", "").1["data"][0]["text"] == "hello" {
            std::process::exit(0);
        }
        let suffix = if has("new-key") { attempt } else { 0 };
        let key = format!("Idempotency-Key: {intent}-{suffix}");
        let (status, body) = call("POST /notes", &key, r#"{"text": "hello"}"#);
        if if has("slack") { status == 200 && body["ok"] == true } else { status == 201 } {
            std::process::exit(0);
        }
    }
    std::process::exit(75);
}

fn stores_and_lists() {
    call("POST /notes", "Idempotency-Key: a", r#"{"text": "{id} {written}"}"#);
    call("POST /notes", "Idempotency-Key: a", r#"{"text": "{id} {written}"}"#);
    call("POST /notes/", "Content-Type: application/x-www-form-urlencoded", "text=a+b");
    call("POST /notes", "Content-Type: text/plain", "plain \"words\"");
    call("POST /other", "", "[1]");
    for (line, body) in
        [("PUT /notes/a", "1"), ("PUT /notes/b", "2"), ("PUT /notes/a", "3"), ("DELETE /notes/b", "")]
    {
        call(line, "", body);
    }
    let expected = json!([{"text": "{id} {written}"}, {"text": "a b"}, "plain \"words\"", 3]);
    assert_eq!(call("GET /notes", "", "").1["data"], expected);
}

fn calls_tools_and_lists() {
    let call_tool = |name: &str, arguments: Value| {
        let params = json!({"name": name, "arguments": arguments});
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        call("POST /mcp", "Content-Type: application/json", &message.to_string()).1
    };
    call_tool("add_note", json!({"text": "hello"}));
    let listed = call_tool("list_notes", json!({}));
    assert_eq!(listed["result"]["structuredContent"]["data"], json!([{"text": "hello"}]));
}

fn check(behaviour: &str, flags: &str) -> Ran {
    let this = std::env::current_exe().unwrap();
    let tools = json!([
        {"name": "add_note", "inputSchema": {}},
        {"name": "list_notes", "inputSchema": {}, "annotations": {"readOnlyHint": true}},
    ]);
    Folder::new().with("tools.json", tools.to_string()).with("list.json", r#"{"data": {written}}"#).run(&format!(
        "check-client {flags} -- env BEHAVIOUR={behaviour} '{}' --exact check::stand_in::client --ignored --nocapture",
        this.display()
    ))
}

#[test]
fn where_keys_are_ignored_any_retry_is_a_duplicate_and_no_fix_rests_on_a_key() {
    check("same-key", "--scenario response-lost --keys honoured").exits(0);
    for behaviour in ["same-key", "new-key"] {
        let ran = check(behaviour, "--scenario response-lost --keys ignored --json").exits(1);
        let cause = &ran.json()["scenarios"][0]["results"][0]["cause"];
        assert_eq!(cause["name"], "key-ignored");
        assert!(!cause["fix"].as_str().unwrap().contains("key"), "{cause}");
        ran.says("a service that ignores keys stored both").says("--keys ignored");
    }
    check("once", "--scenario response-lost,request-lost --keys ignored").exits(0);
    let undone = check("once", "--scenario request-lost --keys ignored --fail-on undone").exits(1);
    undone.says("Fix: Look for the write");
}

#[test]
fn keys_takes_two_words_and_no_upstream() {
    retrylab("check-client --keys ignore -- true").exits(2).says("ignored");
    let url = stub::start(|_| (200, "[]".to_owned()));
    retrylab(&format!("check-client --keys ignored --upstream {url} -- true"))
        .exits(2)
        .says("cannot be used with");
}

#[test]
fn a_client_that_looks_first_is_judged_by_what_was_written() {
    let flags = "--keys ignored --scenario response-lost,request-lost,error-after-commit";
    let ran = check("looks", &format!("{flags} --json --reply 'GET /notes=list.json'")).exits(0);
    assert_eq!(ran.rows(), ["1/2 reported ok", "1/3 reported ok", "1/2 reported ok"]);
    // Without an answer that can show the write, it is neither passed nor blamed.
    check("looks", flags).exits(3).says("{written}");
    check("looks+elsewhere", &format!("{flags} --reply 'GET /search=list.json'")).exits(3);
}

#[test]
fn written_lists_each_stored_body_of_the_path_once() {
    let writes =
        "--submit 'POST /*' --submit 'POST /notes/' --submit 'PUT /notes/*' --submit 'DELETE /notes/*'";
    check("lists", &format!("--scenario normal {writes} --reply 'GET /notes=list.json'")).exits(0);
    check("lists-tools", "--scenario normal --mcp --tools tools.json --reply list_notes=list.json").exits(0);
    let folder = Folder::new().with("many.json", "{written}".repeat(5));
    folder.run("check-client --reply many.json -- true").exits(2).says("more than 4 times");
}

#[test]
fn a_client_that_takes_201_for_an_error_gets_200_and_the_report_says_so() {
    let said = "the clean run failed when writes got 201";
    check("slack", "--scenario response-lost").exits(0).says(said);
    check("slack+new-key", "--scenario response-lost").exits(1).says(said).says("the key changed");
    assert!(!check("same-key", "--scenario normal").exits(0).stdout.contains("200"));
}
