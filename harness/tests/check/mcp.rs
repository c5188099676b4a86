use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::http::{Server, send, status};
use crate::support::{BINARY, Folder, ROOT, Ran, command, finish, items, retrylab};

fn request(id: u32, method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
}

fn initialize() -> String {
    let client = json!({"name": "test", "version": "1"});
    request(
        0,
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
    )
}

fn call(tool: &str, key: Option<String>) -> String {
    let mut arguments = json!({"subject": "hi"});
    if let Some(key) = key {
        arguments["idempotency_key"] = key.into();
    }
    request(1, "tools/call", json!({"name": tool, "arguments": arguments}))
}

fn post(url: &str, headers: &str, message: &str) -> String {
    let headers =
        format!("Content-Type: application/json\nAccept: application/json, text/event-stream\n{headers}");
    let (host, body) = (url.trim_end_matches("/mcp"), message);
    crate::support::http::raw(
        host,
        &crate::support::http::request("POST /mcp", &headers, body).replace("Host: test", "Host: localhost"),
    )
}

/// Starts the server of `MCP_COMMAND`, and returns its reply to `message`, which may be cut short.
fn ask_over_stdio(message: &str) -> String {
    let words: Vec<String> = serde_json::from_str(&std::env::var("MCP_COMMAND").unwrap()).unwrap();
    let mut server = Command::new(&words[0]);
    let mut server =
        server.args(&words[1..]).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(server.stdin.as_mut().unwrap(), "{}\n{message}", initialize()).unwrap();
    let reply = BufReader::new(server.stdout.take().unwrap()).lines().nth(1);
    server.wait().unwrap();
    reply.map(Result::unwrap).unwrap_or_default()
}

/// Not a test: the agent that the tests below check. `AGENT` has its transport, its key and its tool.
#[test]
#[ignore = "run by retrylab as the user's command"]
fn agent() {
    let Ok(habits) = std::env::var("AGENT") else { return };
    let [transport, keys, tool] = habits.split(' ').collect::<Vec<_>>()[..] else { return };
    let url = std::env::var("MCP_URL").or(std::env::var("BASE_URL")).unwrap();
    for attempt in 0..3 {
        let intent = std::env::var("INTENT_ID").unwrap();
        let key = match keys {
            "intent-key" => Some(intent),
            "fresh-key" => Some(format!("{intent}-{attempt}")),
            _ => None,
        };
        let message = match (keys, call(tool, key)) {
            ("nested-key", message) => {
                message.replace(r#""subject""#, r#""options":{"idempotency_key":"k"},"subject""#)
            }
            ("meta-key", message) => {
                message.replace(r#""name""#, r#""_meta":{"idempotency_key":"k"},"name""#)
            }
            (_, message) => message,
        };
        let reply = if transport == "stdio" {
            ask_over_stdio(&message)
        } else {
            post(&url, "", &initialize());
            post(&url, "MCP-Protocol-Version: 2025-11-25", &message)
        };
        if reply.contains(r#""isError":false"#) {
            std::process::exit(0);
        }
    }
    std::process::exit(75);
}

fn check(habits: &str, flags: &str) -> Ran {
    let this = std::env::current_exe().unwrap();
    let line = format!("check-client {flags} -- '{}' --exact check::mcp::agent --ignored", this.display());
    let mut command = command(ROOT, &line);
    command.env("AGENT", habits);
    finish(command, "")
}

#[test]
fn only_a_stable_key_argument_prevents_a_duplicate_on_either_transport() {
    let flags = "--mcp --json --scenario response-lost,truncated-response";
    for transport in ["http", "stdio"] {
        // The JSON-RPC ID is the same in every attempt, and is no key.
        for keys in ["no-key", "fresh-key"] {
            let ran = check(&format!("{transport} {keys} create_ticket"), flags).exits(1);
            assert_eq!(ran.rows(), ["2/2 reported duplicate"; 2], "{transport} {keys}");
            let fix = ran.json()["scenarios"][0]["results"][0]["cause"]["fix"].to_string();
            assert!(fix.contains("idempotency_key"), "{fix}");
        }
        let ran = check(&format!("{transport} intent-key create_ticket"), flags).exits(0);
        assert_eq!(ran.rows(), ["1/2 reported ok"; 2], "{transport}");
    }
}

#[test]
fn a_key_counts_where_the_tool_declares_it_and_under_meta_with_a_warning() {
    let flags = "--mcp --scenario response-lost";
    check("http nested-key create_ticket", flags).exits(1).says("Pass `idempotency_key` to create_ticket");
    check("http meta-key create_ticket", flags).exits(0).says("has its key under `_meta`");
}

#[test]
fn faults_skip_the_handshake_behind_upstream_with_or_without_the_flag() {
    let server = Server::start("serve --mcp --quiet");
    let host = server.url.trim_end_matches("/mcp");
    let count = format!("--list-url {host}/tickets --scenario response-lost --json");
    for upstream in [format!("--mcp --upstream {}", server.url), format!("--upstream {host}")] {
        let flags = format!("{upstream} {count}");
        assert_eq!(check("http fresh-key create_ticket", &flags).exits(1).rows(), ["2/2 reported duplicate"]);
        assert_eq!(check("http intent-key create_ticket", &flags).exits(0).rows(), ["1/2 reported ok"]);
    }
}

#[test]
fn the_users_own_tools_write_unless_they_are_read_only() {
    let tools = json!([
        {"name": "refund", "inputSchema": {"type": "object", "properties": {"idempotency_key": {}}}},
        {"name": "peek", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}},
    ]);
    let folder = Folder::new().with("tools.json", tools.to_string());
    let flags = format!("--mcp --tools {}/tools.json --scenario response-lost", folder.0.path().display());
    check("http fresh-key refund", &flags).exits(1).says("refund");
    check("http intent-key refund", &flags).exits(0);
    check("http fresh-key refund", &format!("{flags} --harmless 'tools/call refund'")).exits(3);
    check("http no-key peek", &flags).exits(3);
}

#[test]
fn the_later_revision_needs_no_handshake_and_a_404_ends_a_session() {
    let server = Server::start("serve --mcp --fault submit:1:error-before-commit=404");
    let meta = json!({"_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }});
    let headers = "MCP-Protocol-Version: 2026-07-28\nMcp-Method: server/discover";
    let discovered = post(&server.url, headers, &request(1, "server/discover", meta));
    assert!(status(&discovered) == 200 && discovered.contains("supportedVersions"), "{discovered}");

    let greeted = post(&server.url, "", &initialize());
    let session = greeted.lines().find(|line| line.starts_with("mcp-session-id")).unwrap();
    assert_eq!(status(&post(&server.url, session, &call("create_ticket", None))), 404);
    assert_eq!(status(&post(&server.url, session, &request(2, "ping", json!({})))), 404);
    assert_eq!(status(&send(server.url.trim_end_matches("/mcp"), "POST /mcp", "", "hello")) / 100, 4);
    server.interrupt().says("0 tickets written, 1 call");
}

fn serve_stdio(folder: &Folder, flags: &str, lines: &[String]) -> Ran {
    let mut command = command(&folder.0, &format!("serve --mcp --stdio {flags}"));
    command.env("TMPDIR", folder.0.path());
    finish(command, &(lines.join("\n") + "\n"))
}

#[test]
fn a_stdio_server_that_a_fault_has_ended_goes_on_where_it_was() {
    let folder = Folder::new();
    let lines = [initialize(), call("create_ticket", None)];
    let flags = "response-lost --trace-file trace.log";
    assert_eq!(serve_stdio(&folder, flags, &lines).stdout.lines().count(), 1);
    let again = serve_stdio(&folder, flags, &lines).exits(0).says("T-0002");
    assert!(again.stdout.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
    assert_eq!(folder.read("trace.log").matches("Wrote T-0001").count(), 1);
}

#[test]
fn a_line_that_is_not_json_rpc_or_too_long_gets_a_clear_message() {
    let lines = ["hello".to_owned(), initialize()];
    serve_stdio(&Folder::new(), "", &lines)
        .says("not a JSON-RPC message: hello")
        .says("-32700")
        .says("serverInfo");
    serve_stdio(&Folder::new(), "", &["x".repeat(17 << 20)]).says("over the limit of 16 MiB");
    retrylab("lint --mcp -- head -c 20000000 /dev/zero").exits(3).says("16 MiB");
}

#[test]
fn a_live_list_is_read_even_if_its_server_logs_to_stdout() {
    let server = Server::start("serve --mcp --quiet");
    let chatty = format!("-- sh -c 'echo Starting up; exec \"$0\" serve --mcp --stdio' '{BINARY}'");
    for source in [&server.url, &chatty] {
        let report = retrylab(&format!("lint --mcp --json {source}")).exits(0).json();
        let names: Vec<_> = items(&report["tools"]).iter().map(|tool| &tool["name"]).collect();
        assert_eq!(names, ["create_ticket", "get_request", "get_ticket"]);
    }
    retrylab(&format!("lint --mcp {chatty}")).says("Starting up").says("stderr");
}

#[test]
fn every_page_of_a_live_list_is_read() {
    let script = r#"while read -r line; do
        id=$(echo "$line" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
        case $line in
          *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}' ;;
          *'"cursor"'*) result='{"tools":[{"name":"second","inputSchema":{}}]}' ;;
          *tools/list*) result='{"tools":[{"name":"first","inputSchema":{}}],"nextCursor":"2"}' ;;
          *) continue ;;
        esac
        echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
      done"#;
    let ran = Folder::new()
        .with("server.sh", script)
        .run("lint --mcp -- sh server.sh")
        .exits(1)
        .says("first, second");
    assert!(!ran.stdout.contains("nextCursor"));
}

#[test]
fn the_probes_tell_a_tool_that_keeps_keys_from_one_that_does_not() {
    for (design, exit, verdict) in [("transactional", 0, "pass"), ("no-keys", 1, "fail")] {
        let server = Server::start(&format!("serve --mcp --quiet --server {design}"));
        let arguments = r#"--args '{"subject": "{marker}", "idempotency_key": "{key}"}'"#;
        let list = server.url.replace("/mcp", "/tickets");
        let flags = format!("--list-url {list} --probe repeat --patience 1s --json");
        let line = format!("check-server --mcp --tool create_ticket {arguments} {flags} {}", server.url);
        assert_eq!(retrylab(&line).exits(exit).json()["probes"][0]["verdict"], verdict);
        retrylab(&line.replace("idempotency_key", "key")).exits(2).says("takes its key in `idempotency_key`");
        retrylab(&line.replace("create_ticket", "create_tiket")).exits(2).says("create_ticket");
    }
}
