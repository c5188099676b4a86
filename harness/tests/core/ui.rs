use std::io::Write;
use std::net::TcpStream;

use crate::support::http::{Server, connect, raw, status};
use crate::support::{Folder, ROOT};

fn request(path: &str, headers: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n\r\n")
}

/// Asks for a lab that takes long, and returns without its answer.
fn start_heavy_lab(server: &Server) -> TcpStream {
    let heavy = "/api/lab?actions=1000000&retries=10&timeout=50ms&key-scope=none&event=all";
    let mut stream = connect(&server.url);
    stream.write_all(request(heavy, "Host: localhost").as_bytes()).unwrap();
    stream
}

#[test]
fn bad_and_oversized_work_gets_a_400_and_no_file_is_read() {
    let server = Server::start("ui");
    for (path, words) in [
        ("/api/lab?actions=1000001", "from 1 to 1000000"),
        ("/api/lab?retries=99", "from 0 to 10"),
        ("/api/lab?timeout=5", "has no unit"),
        ("/api/lab?timeot=5s", "did you mean `timeout`"),
        ("/api/lab?mission=bad-day&event=none", "sets `event` itself"),
        ("/api/sweep?actions=600000&sweep=retries=1,2", "at most"),
        ("/api/sweep?sweep=actions=99999999", "sweeps only"),
        ("/api/lab?mission=storm&workers=99", "sets `workers` itself"),
        ("/api/compare?server=examples/servers/mine.toml", "unknown server"),
        ("/api/compare?view=server", "unknown view"),
        ("/api/explore?faults=5", "from 0 to 4"),
        ("/api/compare?fault=read:1:reject", "cannot happen"),
        ("/api/compare?scenario=scenarios/normal.toml", "unknown scenario"),
        ("/api/compare?strategy=examples/strategies/patient.toml", "unknown strategy"),
        ("/api/explore?strategy=examples/strategies/patient.toml", "unknown strategy"),
        ("/api/lab?mission=scenarios/missions/bad-day.toml", "unknown mission"),
    ] {
        let reply = raw(&server.url, &request(path, "Host: localhost"));
        assert!(status(&reply) == 400 && reply.contains(words), "{path}: {reply}");
    }
    assert_eq!(status(&raw(&server.url, &request("/../Cargo.toml", "Host: localhost"))), 404);
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let server = Server::start("ui");
    for (headers, expected) in [
        ("Host: 127.0.0.1:1\r\nOrigin: http://127.0.0.1:1", 200),
        ("Host: [::1]:1", 200),
        ("Host: other.example", 403),
        ("Host: localhost.other.example", 403),
        ("Host: 127.0.0.1:1\r\nOrigin: http://127.0.0.1:2", 403),
        ("Host: localhost\r\nOrigin: null", 403),
        ("Host: localhost\r\nSec-Fetch-Site: cross-site", 403),
    ] {
        assert_eq!(status(&raw(&server.url, &request("/api/catalog", headers))), expected, "{headers}");
    }
}

#[test]
fn a_slow_request_does_not_block_the_others() {
    let server = Server::start("ui");
    let slow = start_heavy_lab(&server);
    assert_eq!(
        status(&raw(&server.url, &request("/api/sweep?actions=10&sweep=retries=1,2", "Host: localhost"))),
        200
    );
    slow.set_nonblocking(true).unwrap();
    assert!(slow.peek(&mut [0]).is_err());
}

#[test]
fn a_lab_that_would_take_too_much_memory_is_refused_before_it_has_taken_any() {
    let server = Server::start("ui");
    // This one keeps the place for large jobs, which a refusal must not wait for.
    let slow = start_heavy_lab(&server);
    let many_keys = "retries=10&timeout=50ms&key-scope=per-attempt&retention=365d";
    for path in [
        format!("/api/lab?actions=1000000&{many_keys}&backoff=365d&event=crashes,slow-downstream"),
        format!("/api/lab?actions=1000000&{many_keys}&event=stall,burst"),
        format!("/api/sweep?actions=500000&{many_keys}&sweep=backoff=1s,365d"),
        "/api/lab?actions=1000000&timeout=50ms&backoff=365d".to_owned(),
        "/api/lab?actions=1000000&workers=1".to_owned(),
    ] {
        let reply = raw(&server.url, &request(&path, "Host: localhost"));
        assert!(status(&reply) == 400 && reply.contains("more than the 256 MB"), "{path}: {reply}");
    }
    slow.set_nonblocking(true).unwrap();
    assert!(slow.peek(&mut [0]).is_err());
    #[cfg(target_os = "linux")]
    assert!(server.peak_megabytes() < 128);
}

#[test]
fn a_rule_is_told_in_words_or_its_bad_field_is_named() {
    let server = Server::start("ui");
    for (query, expected) in [
        (
            "on=status&call=1,2&fault=slow&options=3s",
            r#""Status calls 1 and 2: the write and the reply come after 3s.","bad_field":null"#,
        ),
        (
            "on=submit&call=every&fault=crash-server&options=before-write",
            "Every submit: the server dies before the write.",
        ),
        ("on=read&call=x&fault=reject&options=x", r#""bad_field":"fault""#),
        ("on=submit&call=1:2&fault=slow&options=x", r#""bad_field":"call""#),
        ("on=submit&call=1&fault=slow&options=2", r#""bad_field":"options""#),
    ] {
        let reply = raw(&server.url, &request(&format!("/api/fault?{query}"), "Host: localhost"));
        assert!(reply.contains(expected), "{query}: {reply}");
    }
}

#[test]
fn an_edited_fault_still_outlasts_the_timeout_in_its_words_and_as_a_file() {
    let server = Server::start("ui");
    let ask = |path: &str| raw(&server.url, &request(path, "Host: localhost"));
    assert!(ask("/api/compare?scenario=slow-timeout").contains("submit:1:slow=2s,outlast_timeout"));
    let words = ask("/api/fault?on=submit&call=1&fault=slow&options=500ms,outlast_timeout");
    assert!(words.contains("twice the client's timeout"), "{words}");

    let reply = ask("/api/compare?fault=submit:1:slow%3D500ms,outlast_timeout");
    let json: serde_json::Value = serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap();
    let folder = Folder::new().with("saved.toml", json["file"].as_str().unwrap());
    folder.run("scenario saved.toml").exits(0).says("so its delay was 2s");
}

#[test]
fn abandoned_work_gives_up_its_place() {
    let server = Server::start("ui");
    // Run to their ends, these would take many minutes.
    let crowd: Vec<_> = (0..20).map(|_| start_heavy_lab(&server)).collect();
    assert_eq!(status(&raw(&server.url, &request("/api/catalog", "Host: localhost"))), 200);
    drop(crowd);
    assert_eq!(status(&raw(&server.url, &request("/api/lab?actions=50001", "Host: localhost"))), 200);
}

#[test]
fn an_html_report_is_one_file_with_a_diagram_for_each_strategy() {
    let html = Folder::new()
        .with("a.toml", "title = '<script>x'")
        .run("scenario a.toml --format html")
        .exits(0)
        .says("&lt;script&gt;x")
        .stdout;
    assert_eq!(html.matches("<svg").count(), 3);
    assert!(!html.contains("<script>x") && !html.contains(" src=") && !html.contains(ROOT));
}
