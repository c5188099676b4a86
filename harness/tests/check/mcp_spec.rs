//! What the MCP specification asks of retrylab as a client and as a server.

use std::io::Write;
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::http::{Server, send, status};
use crate::support::{Folder, command, finish, items, retrylab, stub};

const JSON: &str = "Content-Type: application/json";

fn result(request: &Value, result: Value) -> String {
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string()
}

fn later_meta() -> Value {
    json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}})
}

fn regional_tool() -> Value {
    let region = json!({"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    json!({"name": "pay", "inputSchema": {"properties": {"to": region, "idempotency_key": {}}}})
}

#[test]
fn an_empty_cursor_is_followed_unless_the_server_means_the_end_by_it() {
    let page = |name: &str| json!({"tools": [{"name": name, "inputSchema": {}}], "nextCursor": ""});
    let second = json!({"tools": [{"name": "second", "inputSchema": {}}]});
    for (after_it, tools) in [(second, 2), (page("first"), 1)] {
        let url = stub::start(move |incoming| {
            let request: Value = serde_json::from_str(&incoming.body).unwrap();
            let is_later_page = request["params"]["cursor"] == "";
            (200, result(&request, if is_later_page { after_it.clone() } else { page("first") }))
        });
        assert_eq!(
            items(&retrylab(&format!("lint --mcp --json {url}")).exits(1).json()["tools"]).len(),
            tools
        );
    }
}

#[test]
fn a_ping_on_the_stream_is_answered_and_the_session_is_ended() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (log, seen) = mpsc::channel();
    std::thread::spawn(move || {
        let mut waiting = None;
        for mut stream in listener.incoming().flatten() {
            let incoming = stub::read(&stream).unwrap();
            let message: Value = serde_json::from_str(&incoming.body).unwrap_or_default();
            let _ = log.send(format!(
                "{} {} {}",
                incoming.line,
                incoming.header("mcp-session-id"),
                incoming.body
            ));
            let head = "HTTP/1.1 200 OK\r\nMcp-Session-Id: s1\r\nConnection: close\r\n";
            if message["method"] == "tools/list" {
                let ping = json!({"jsonrpc": "2.0", "id": "p", "method": "ping"});
                write!(stream, "{head}Content-Type: text/event-stream\r\n\r\ndata: {ping}\n\n").unwrap();
                waiting = Some((stream, message));
                continue;
            }
            write!(stream, "{head}\r\n{}", result(&message, json!({}))).unwrap();
            if let Some((mut stream, list)) = waiting.take() {
                write!(stream, "data: {}\n\n", result(&list, json!({"tools": [regional_tool()]}))).unwrap();
            }
        }
    });
    retrylab(&format!("lint --mcp {url}")).exits(1).says("pay");
    let seen: Vec<String> = seen.try_iter().collect();
    assert_eq!(seen[3..], [r#"POST / s1 {"jsonrpc":"2.0","id":"p","result":{}}"#, "DELETE / s1 "]);
}

#[test]
fn an_argument_with_x_mcp_header_is_sent_as_a_header_too() {
    let url = stub::start(|incoming| {
        let request: Value = serde_json::from_str(&incoming.body).unwrap();
        match request["method"].as_str().unwrap() {
            "initialize" => (400, String::new()),
            "tools/call" if incoming.header("mcp-param-region") != "=?base64?WsO8cmljaA==?=" => {
                (400, String::new())
            }
            "tools/call" => {
                let key = request["params"]["arguments"]["idempotency_key"].as_str().unwrap();
                (200, result(&request, json!({"content": [], "structuredContent": {"id": key[..8]}})))
            }
            _ => (200, result(&request, json!({"tools": [regional_tool()]}))),
        }
    });
    let arguments = r#"{"to": {"region": "Zürich"}, "note": "{marker}", "idempotency_key": "{key}"}"#;
    let line =
        format!("check-server --mcp --tool pay --args '{arguments}' --probe repeat --patience 100ms {url}");
    Folder::new().run(&line).exits(0);
    Folder::new().run(&line.replace("Zürich", "Bern")).exits(3).says("got 400");
}

#[test]
fn a_stdio_server_gets_the_end_of_its_input_and_then_sigterm() {
    let script = r#"trap 'echo term >> log; exit' TERM
        read -r line; echo '{"jsonrpc":"2.0","id":1,"result":{}}'
        read -r line; read -r line; echo '{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"a","inputSchema":{}}]}}'
        read -r line || echo end >> log
        if [ "$1" = stays ]; then sleep 600 & wait; fi"#;
    for (habit, log) in [("leaves", "end\n"), ("stays", "end\nterm\n")] {
        let folder = Folder::new().with("server.sh", script);
        folder.run(&format!("lint --mcp -- sh server.sh {habit}")).exits(1);
        assert_eq!(folder.read("log"), log);
    }
}

#[test]
fn the_server_refuses_an_invalid_request_and_writes_nothing() {
    let server = Server::start("serve --mcp --quiet");
    let host = server.url.trim_end_matches("/mcp");
    let params = json!({"name": "create_ticket", "arguments": {"subject": "hi"}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let with = |pointer: &str, value: Value| {
        let (mut changed, (parent, name)) = (call.clone(), pointer.rsplit_once('/').unwrap());
        changed.pointer_mut(parent).unwrap()[name] = value;
        changed
    };
    let later = with("/params/_meta", later_meta());
    let version = format!("{JSON}\nMCP-Protocol-Version: 2026-07-28");
    let routed = format!("{version}\nMcp-Method: tools/call\nMcp-Name: create_ticket");
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"_meta": later_meta()}});
    for (headers, message, expected, words) in [
        ("Content-Type: text/plain", call.clone(), 415, "-32600"),
        (&format!("{JSON}\nAccept: text/html"), call.clone(), 406, "-32600"),
        (&format!("{JSON}\nMCP-Protocol-Version: 1999-01-01"), call.clone(), 400, "-32600"),
        (JSON, with("/id", Value::Null), 400, "-32600"),
        (JSON, with("/id", json!({})), 400, r#""id":null"#),
        (JSON, with("/method", json!(7)), 400, "-32600"),
        (JSON, with("/params", json!([1])), 400, "-32600"),
        (JSON, json!({"jsonrpc": "2.0", "method": "tools/call", "params": params}), 400, "-32600"),
        (JSON, with("/params/arguments", json!("hi")), 200, "-32602"),
        (JSON, with("/params/arguments/subject", json!(7)), 200, r#""isError":true"#),
        (JSON, with("/method", json!("initialize")), 200, "-32602"),
        (
            JSON,
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"cursor": "x"}}),
            200,
            "-32602",
        ),
        (&routed, call.clone(), 400, "-32602"),
        (JSON, later.clone(), 400, "-32020"),
        (&routed.replace("create_ticket", "get_ticket"), later.clone(), 400, "-32020"),
        (&format!("{version}\nMcp-Method: ping"), ping, 404, "-32601"),
    ] {
        let reply = send(host, "POST /mcp", headers, &message.to_string());
        assert!(status(&reply) == expected && reply.contains(words), "{headers} {message}: {reply}");
    }
    assert!(send(host, "POST /mcp", &routed, &later.to_string()).contains("T-0001"));
}

#[test]
fn the_server_wants_a_mirrored_argument_over_http_and_not_over_stdio() {
    let folder = Folder::new().with("tools.json", regional_tool().to_string());
    let serve = format!("serve --mcp --quiet --tools {}/tools.json", folder.0.path().display());
    let params = json!({"name": "pay", "arguments": {"to": {"region": "eu"}}, "_meta": later_meta()});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();

    let server = Server::start(&serve);
    let routed = format!("{JSON}\nMCP-Protocol-Version: 2026-07-28\nMcp-Method: tools/call\nMcp-Name: pay");
    for (header, expected) in [("", 400), ("Mcp-Param-Region: us", 400), ("Mcp-Param-Region: eu", 200)] {
        let reply =
            send(server.url.trim_end_matches("/mcp"), "POST /mcp", &format!("{routed}\n{header}"), &call);
        assert_eq!(status(&reply), expected, "{header}");
    }
    let mut stdio = command(&folder.0, &format!("{serve} --stdio"));
    stdio.env("TMPDIR", folder.0.path());
    finish(stdio, &format!("{call}\n")).says("T-0001");
}
