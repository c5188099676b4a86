//! What a teacher needs in front of a class.

use crate::support::{ROOT, command, finish, items, retrylab, stems};

#[test]
fn a_lost_reply_and_a_lost_request_look_alike_to_the_client() {
    let seen = |name| retrylab(&format!("scenario {name} -s blind,idempotent --view client")).exits(0).stdout;
    assert_eq!(seen("response-lost"), seen("request-lost"));
    assert!(seen("response-lost").contains("No answer: the connection closed"));
    assert_ne!(seen("response-lost"), seen("slow-timeout"));
    retrylab("scenario response-lost request-lost --view client")
        .says("exactly alike to blind and idempotent.");
}

#[test]
fn the_clients_view_gives_nothing_away() {
    for format in ["text", "markdown", "html"] {
        let report =
            retrylab(&format!("scenario all -s all --view client --format {format}")).exits(0).stdout;
        let seen =
            report.split("</head>").last().unwrap().replace("The network and the service are hidden", "");
        for secret in ["Wrote", "Lost the", "Tickets", "false-success", "Lesson", " network "] {
            assert!(!seen.contains(secret), "{secret}");
        }
    }
    let report = retrylab("scenario --view client --json").json();
    assert!(
        items(&report["scenarios"][0]["results"][0]["trace"]).iter().all(|step| step["actor"] == "client")
    );
    retrylab("scenario --view client --format junit").exits(2);
}

#[test]
fn a_quiz_of_several_scenarios_names_none_of_them_even_when_it_fails() {
    for format in ["text", "markdown", "html"] {
        let line = format!(
            "scenario response-lost request-lost --view client --fail-on duplicate --format {format}"
        );
        let quiz = retrylab(&line).exits(1).says("in case 2").stdout;
        for secret in ["response-lost", "request-lost", "the verdict is"] {
            assert!(!quiz.contains(secret), "{format} has {secret}");
        }
    }
}

#[test]
fn the_table_alone_fits_a_slide_and_still_says_what_failed() {
    let table = retrylab("scenario --table").exits(0).stdout;
    assert_eq!(table.lines().count(), 5);
    assert!(retrylab("scenario").stdout.contains(&table));
    assert!(
        retrylab("scenario all --table --format markdown").stdout.lines().all(|line| line.starts_with('|'))
    );
    retrylab("scenario --table --fail-on duplicate").exits(1).says("Failed: response-lost, blind");
    retrylab("scenario --table --json").exits(2);
}

#[test]
fn step_has_keys_to_skip_and_to_quit() {
    let shown = |keys| finish(command(ROOT, "scenario --step"), keys).exits(0).stdout;
    assert!(shown("\nq\n").ends_with("Wrote T-0001\n"));
    assert!(shown("s\nq\n").ends_with("the reply was taken on trust\n"));
    assert_eq!(shown("s\n\nq\n").matches("Submit 1").count(), 2);
    assert_eq!(shown("\n\nb\nq\n").matches("Wrote T-0001").count(), 2);
    assert!(shown("\n\nb\n\nq\n").ends_with("closed the connection\n"));
    assert_eq!(shown("b\nb\nq\n"), shown("q\n"));
    assert!(shown("s\n\nb\nq\n").ends_with("the reply was taken on trust\n"));
    assert_eq!(shown("a\nq\n"), shown(""));
    assert!(shown("").find("Verified success: the").unwrap() < shown("").find("Duplicates").unwrap());
}

#[test]
fn each_strategy_and_server_that_a_lesson_names_is_on_screen() {
    let all = retrylab("list --json").json();
    for name in stems("scenarios", ".toml") {
        let report = retrylab(&format!("scenario {name} --json")).exits(0).json();
        let scenario = &report["scenarios"][0];
        let lesson = scenario["lesson"].as_str().unwrap_or_default().to_lowercase();
        for server in items(&all["servers"]) {
            let has_run = items(&scenario["results"]).iter().any(|it| it["server"] == server["name"]);
            let mut words = lesson.split(|letter: char| !letter.is_alphabetic() && letter != '-');
            assert!(has_run || !words.any(|word| server["name"] == word), "{name} lacks {}", server["name"]);
        }
        // The server `no-keys` is not the strategy `no-key`.
        let lesson = lesson.replace("no-keys", "");
        for strategy in items(&all["strategies"]) {
            let names_it = |field: &str| lesson.contains(&strategy[field].as_str().unwrap().to_lowercase());
            let has_run = items(&scenario["results"]).iter().any(|it| it["strategy"] == strategy["name"]);
            assert!(has_run || !(names_it("name") || names_it("label")), "{name} lacks {}", strategy["name"]);
        }
    }
    retrylab("scenario expired")
        .says("25h00m00.0s client Submit 2: POST /tickets with same key order-42-ticket");
    assert_eq!(retrylab("scenario expired crash-resume --json").rows().len(), 6);
}

#[test]
fn a_second_fault_on_one_call_is_explained() {
    let ran = retrylab("scenario --fault submit:1:duplicate-request --fault submit:1:lose-response");
    assert!(!ran.says("a call takes one fault").stdout.contains("met the fault"));
    retrylab("scenario -s blind --fault status:1:slow --fault status:1:lose-request").says("never met");
}

#[test]
fn every_listed_fault_works_as_it_is_listed() {
    for fault in items(&retrylab("list --json").json()["faults"]) {
        let name = fault["name"].as_str().unwrap();
        let report = retrylab(&format!("scenario -s agentic --json --fault {name}")).exits(0).json();
        assert_eq!(report["scenarios"][0]["results"][0]["faults_fired"], 1, "{name}");
    }
    retrylab("scenario --fault slow").says("submit:1:slow=2s");
}

#[test]
fn the_examples_in_the_help_and_the_list_run() {
    let text = retrylab("scenario --help").stdout + &retrylab("list").stdout.replace("Example: ", "  ");
    let examples: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("  retrylab ")).collect();
    assert_eq!(examples.len(), 4);
    for example in examples {
        let example = example.replace("mine.toml", "examples/strategies/patient.toml");
        assert!(retrylab(&example).code < 2, "{example}");
    }
}
