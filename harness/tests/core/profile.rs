use retrylab_mock_service::{OPENAPI, PROFILE};
use serde_json::json;

use crate::support::{Folder, Ran, retrylab};

fn edited(from: &str, to: &str, arguments: &str) -> Ran {
    assert!(PROFILE.contains(from) || OPENAPI.contains(from), "{from}");
    let folder =
        Folder::new().with("p.json", PROFILE.replace(from, to)).with("o.json", OPENAPI.replace(from, to));
    folder.run(&format!("scenario -s agentic --json --profile p.json --openapi o.json {arguments}"))
}

#[test]
fn the_profile_drives_the_run() {
    for (from, to, scenario, row) in [
        (r#""statePointer": "/status""#, r#""statePointer": "/state""#, "normal", "1/7 unknown unresolved"),
        (
            r#""resourcePointer": "/subject""#,
            r#""resourcePointer": "/id""#,
            "normal",
            "1/7 unknown unresolved",
        ),
        (r#"["open", "closed"]"#, r#"["closed"]"#, "normal", "1/7 unknown unresolved"),
        (r#""maxChecks": 3"#, r#""maxChecks": 5"#, "pending", "0/6 pending unresolved"),
        (r#""timeoutMs": 1000"#, r#""timeoutMs": 3000"#, "--fault slow=2s", "1/3 verified ok"),
        ("86400", "60", "crash-resume", "1/1 unknown unresolved"),
        ("/requests/{", "/jobs/{", "normal", "1/4 unknown unresolved"),
    ] {
        assert_eq!(edited(from, to, scenario).exits(0).rows(), [row], "{to}");
    }
}

#[test]
fn a_receipt_has_exactly_the_members_of_the_profile() {
    let members = |scenario: &str, pointer: &str| {
        let report = retrylab(&format!("scenario {scenario} -s agentic --json")).json();
        let object =
            report["scenarios"][0]["results"][0].pointer(pointer).unwrap().as_object().unwrap().clone();
        object.keys().cloned().collect::<Vec<_>>().join(" ")
    };
    let always = "agentic request_id action_id origin outcome observed_at resource_id reason";
    assert_eq!(members("pending", "/receipt"), always);
    assert_eq!(members("normal", "/receipt"), format!("{always} evidence"));
    assert_eq!(members("normal", "/receipt/evidence"), "url resource_id request_id state matched");
    retrylab("scenario expired --json").says(r#""observed_at": "2026-01-02T01:00:00.000Z""#);
    edited("1.0.0", "0.1.0-draft", "").says(r#""agentic": "0.1.0-draft""#);
}

#[test]
fn a_bad_profile_names_the_member_at_fault() {
    for (from, to, words) in [
        (
            r#""maxChecks": 3"#,
            r#""maxChecks": 11"#,
            "`actions[0].recovery.maxChecks` must be a whole number from 1 to 10",
        ),
        (r#""maxChecks": 3"#, r#""maxCheks": 3"#, "did you mean `maxChecks`"),
        (r#""maxChecks": 3"#, r#""maxChecks": 3, "maxChecks": 3"#, "is given twice"),
        ("https://support.example", "http://support.example", "p.json:3:"),
        ("https://support.example", "https://user@support.example", "no credentials"),
        ("https://support.example", "https://support.example/", "no credentials, path"),
        ("/openapi.json", "/a/../openapi.json", "root-relative"),
        (r#""/id""#, r#""id""#, "JSON Pointer"),
        (r#""inputPointer": "/subject""#, r#""inputPointer": "/title""#, "point at a value in the input"),
        (r#""verify": "getTicket""#, r#""verify": "getTickets""#, "did you mean `getTicket`"),
        (r#""verifyResourceId": "ticketId""#, r#""verifyResourceId": "id""#, r#"must be "ticketId""#),
        (r#""paths""#, r#""servers": [{"url": "/"}], "paths""#, "`servers` must be empty or left out"),
        (r#""post""#, r#""put""#, "must be a POST"),
        (r#""in": "header""#, r#""in": "query""#, "required `Idempotency-Key`"),
        ("3.1.0", "3.0.3", "OpenAPI 3.1"),
    ] {
        edited(from, to, "").exits(2).says(words);
    }
}

#[test]
fn references_within_the_openapi_document_are_followed() {
    let mut document: serde_json::Value = serde_json::from_str(OPENAPI).unwrap();
    let submit = &mut document["paths"]["/tickets"]["post"];
    let shared = json!({"a/key": submit["parameters"][0], "body": submit["requestBody"], "loop": {"$ref": "#/x-shared/loop"}});
    submit["requestBody"] = json!({"$ref": "#/x-shared/body"});
    submit["parameters"] = json!([{"$ref": "tracing.json#/id"}, {"$ref": "#/x-shared/a~1key"}]);
    document["x-shared"] = shared;
    for (target, code, words) in
        [("a~1key", 0, "Verified"), ("loop", 2, "in a circle"), ("gone", 2, "must point at a member")]
    {
        let folder = Folder::new().with("o.json", document.to_string().replace("a~1key", target));
        folder.run("scenario normal --openapi o.json").exits(code).says(words);
    }
}

#[test]
fn what_only_the_schema_refuses_runs_with_a_warning() {
    let (long_state, long_path) = (format!(r#""{}""#, "x".repeat(65)), format!("/{}", "x".repeat(256)));
    for (from, to, words) in [
        (r#""closed""#, r#""""#, "successValues[1]` must have 1 to 64 characters"),
        (r#""closed""#, &*long_state, "must have 1 to 64 characters"),
        ("/openapi.json", "/", "must have a name after each `/`"),
        ("/openapi.json", "/a/", "must have a name after each `/`"),
        ("/openapi.json", "/a//b", "must have a name after each `/`"),
        ("/openapi.json", &*long_path, "must have 1 to 256 characters"),
        (r#""agentic":"#, r#""$schema": "", "agentic":"#, "`$schema` must not be empty"),
        ("https://support.example", "https://Support.example", "must be written as https://support.example"),
        (
            "https://support.example",
            "https://support.example:443",
            "must be written as https://support.example",
        ),
        ("https://support.example", "http://localhost:80", "must be written as http://localhost"),
    ] {
        let ran = edited(from, to, "normal").exits(0).says("warning:").says(words);
        assert_eq!(ran.rows(), ["1/3 verified ok"]);
    }
    assert_eq!(edited(r#""paths""#, r#""servers": [], "paths""#, "normal").exits(0).stderr, "");
}

#[test]
fn yaml_is_called_yaml() {
    for text in ["openapi: 3.1.0\npaths: {}", "# Tickets\n---\nopenapi: 3.1.0", "\"info\":\n  title: x"] {
        Folder::new().with("o.yaml", text).run("scenario --openapi o.yaml").exits(2).says("looks like YAML");
    }
    Folder::new().with("o.json", "{openapi: 1}").run("scenario --openapi o.json").says("not valid JSON");
}
