//! `--model-calls`, and what the stand-in model says without it.

use super::{prepare, run};
use crate::support::{Folder, Ran, finish, retrylab, stub};

const TICKET: &str = r#"check-client --model-calls 'create_ticket={"subject": "Error in login"}'"#;

fn agent(flags: &str, habits: &str) -> Option<Ran> {
    run(&format!("{TICKET} {flags}"), &format!("agent {habits}"))
}

#[test]
fn a_tool_without_a_lasting_key_writes_twice_when_the_model_asks_again() {
    let Some(ran) = agent("--scenario response-lost", "no-key") else { return };
    let ran = ran.exits(1).says(r#"The model asked for create_ticket {"subject":"Error in login"}"#).says(
        "The model asked for create_ticket again, under a new call ID, after its error `RemoteDisconnected:",
    );
    assert!(!ran.stdout.contains("hunter2"));
    for scenario in ["response-lost", "crash-resume"] {
        let ran = agent(&format!("--scenario {scenario}"), "call-id").unwrap();
        ran.exits(1).says("The key is made from the ID of the model's call");
    }
    let once = agent("--scenario response-lost --model-retries 0", "no-key").unwrap();
    once.exits(0).says("Your real model never asks for a tool again");
}

#[test]
fn tools_with_keys_from_the_intent_pass_and_giving_up_claims_no_success() {
    let folder = Folder::new().with("calls.txt", "create_ticket={\"a\": 1}\r\nsend_email={}\r\n");
    let check = "check-client --model-calls @calls.txt --model-retries 2 --json --scenario normal,response-lost@2,keeps-failing@2,keeps-failing@4,run-again";
    let Some(check) = prepare(&folder, check, "agent") else { return };
    assert_eq!(
        finish(check, "").exits(0).rows(),
        [
            "2/5 reported ok",
            "2/7 reported ok",
            "0/7 unknown unresolved",
            "2/10 reported ok",
            "1/9 unknown unresolved"
        ]
    );
}

#[test]
fn an_agent_that_hides_a_failure_claims_a_false_success() {
    let Some(ran) = agent("--scenario request-lost", "swallows") else { return };
    ran.exits(1).says("false-success");
    agent("--scenario keeps-failing@2 --success-text Done", "").unwrap().exits(0);
    agent("--scenario keeps-failing@2 --success-text Done", "always-says-done")
        .unwrap()
        .exits(1)
        .says("false-success");
}

#[test]
fn a_model_that_could_not_play_its_part_is_inconclusive() {
    for (habits, words) in [
        ("no-key unclear", "could not tell whether its result is an error: `Leider ging das schief`"),
        ("no-key misreads-reply", "even without faults, create_ticket gave the model an error: `KeyError"),
        ("no-key unclear looks-at-health", "could not tell whether its result is an error"),
        ("retries-inside", "took its result for an error, and asked again: `Worked on a retry`"),
        (
            "retries-inside tells-of-its-error",
            "took its result for an error, and asked again: `Error at first",
        ),
        ("no-tools", "the agent offered it no tools"),
        ("no-key codes", "could not tell whether its result is an error"),
        ("results-as-text", "asked for create_ticket more than once, because it never got its result"),
        ("no-key results-as-text", "asked for create_ticket more than once, because it never got its result"),
        ("no-key two-tasks", "asked for create_ticket in more than one conversation"),
    ] {
        let Some(ran) = agent("--scenario response-lost", habits) else { return };
        ran.exits(3).says(words);
    }
    let other_api =
        run(&format!("{TICKET} --intercept"), "posts POST,https://m.invalid/model/m/converse,none");
    other_api.unwrap().exits(3).says("called a model with POST m.invalid/model/m/converse");
    let no_model = run(&format!("{TICKET} --intercept"), "posts POST,https://a.invalid/orders,intent");
    no_model.unwrap().exits(3).says("never called the stand-in model");
}

#[test]
fn each_conversation_of_a_program_gets_the_calls_whose_tools_it_offers() {
    let check = r#"check-client --model-calls route={} --model-calls create_ticket={} --json"#;
    let routed = |scenarios, habits| run(&format!("{check} --scenario {scenarios}"), habits);
    let Some(ran) = routed("response-lost@4", "agent routes grades no-key") else { return };
    ran.exits(1).says("The model had asked for create_ticket again");
    // The router's "Done" does not make a success of the agent that gave up.
    let safe = routed("response-lost@4,keeps-failing@4", "agent routes grades").unwrap();
    assert_eq!(safe.exits(0).rows(), ["1/8 reported ok", "0/8 unknown unresolved"]);
    agent("--scenario response-lost@2", "two-tasks").unwrap().exits(0);
    let first_task_fails = agent("--scenario keeps-failing@2 --json", "two-tasks a-ticket-each").unwrap();
    assert_eq!(first_task_fails.exits(0).rows(), ["1/8 unknown unresolved"]);
    let repairs = agent("--scenario keeps-failing@2", "repairs").unwrap();
    repairs.exits(3).says("the agent offered its model review, which it does not in the clean run");
}

#[test]
fn a_repeated_call_whose_tools_the_provider_runs_is_no_pass() {
    let check = |flags, habit| {
        run(
            &format!("check-client --intercept --scenario {flags}"),
            &format!("has_its_provider_call_tools {habit}"),
        )
    };
    for (scenario, habit) in [
        ("response-lost", "retries"),
        ("response-lost@2", "retries"),
        ("response-lost@1", "falls-back"),
        ("run-again", "once"),
    ] {
        let Some(ran) = check(scenario, habit) else { return };
        ran.exits(3).says(".invalid/v1/responses, which gives the model an MCP server");
    }
    check("response-lost --harmless 'POST /v1/responses'", "retries").unwrap().exits(0);
    check("response-lost@1,response-lost@2", "once").unwrap().exits(0);
    check("request-lost@1", "retries").unwrap().exits(0);
    check("normal", "only").unwrap().exits(3).says("Check that server with check-server --mcp");
}

#[test]
fn a_lost_reply_of_the_model_needs_a_retry_and_no_key() {
    let Some(ran) = agent("--scenario response-lost@3", "no-key") else { return };
    assert!(!ran.says("Retry only the call that failed, which writes nothing").stdout.contains("no key yet"));
}

#[test]
fn a_tool_that_makes_no_write_is_named_and_one_that_never_ran_is_inconclusive() {
    let flags = "--model-calls send_email={} --scenario normal";
    let Some(ran) = agent(flags, "no-email") else { return };
    ran.exits(0).says("It does no harm to repeat send_email, for which the clean run shows no write.");
    agent(flags, "no-email rejects")
        .unwrap()
        .exits(3)
        .says("no call of send_email arrived, and its result reads like an error");
}

#[test]
fn a_tool_whose_call_does_not_arrive_is_told_how_to_be_seen() {
    for (flags, advice) in
        [("", "add --intercept if its URL is fixed"), ("--intercept", "ignores HTTPS_PROXY")]
    {
        for habits in ["no-email", "no-email raises"] {
            let check = format!("check-client --model-calls send_email={{}} {flags}");
            let habits = if flags.is_empty() { habits.to_owned() } else { format!("{habits} fixed-url") };
            let Some(ran) = run(&check, &format!("agent {habits}")) else { return };
            ran.exits(3).says("no call of send_email arrived").says(advice);
        }
    }
}

#[test]
fn a_tool_that_is_not_offered_is_refused_with_those_that_are() {
    let Some(ran) = run("check-client --model-calls open_ticket={}", "agent") else { return };
    ran.exits(2)
        .says("`open_ticket`, which the agent did not offer")
        .says("it offered: create_ticket, send_email");
    retrylab("check-client --model-calls a={ -- true").exits(2).says("the arguments of a are not valid JSON");
    retrylab("check-client --model-calls @missing.txt -- true").exits(2).says("missing.txt");
    retrylab("check-client --model-calls @ -- true").exits(2).says("the name of a file after its @");
    retrylab("check-client --model-retries 2 -- true").exits(2).says("--model-calls");
}

#[test]
fn without_a_script_the_model_asks_for_nothing_and_the_report_suggests_one() {
    let folder = Folder::new();
    let Some(mut check) = prepare(&folder, "check-client --intercept", "agent fixed-url") else { return };
    check.env("OPENAI_API_KEY", "sk-for-a-test");
    finish(check, "").exits(3).says("asks for no tool unless you name one, as in --model-calls");
}

#[test]
fn it_works_with_the_proxy_with_mcp_and_with_your_own_service() {
    let Some(ran) = agent("--scenario response-lost --intercept", "fixed-url no-key") else { return };
    ran.exits(1).says("POST model.invalid/v1/chat/completions");

    let over_mcp = "--mcp --scenario response-lost@2,handler-fails";
    agent(over_mcp, "mcp").unwrap().exits(1).says("The model had asked for create_ticket again");
    let keyed = r#"--model-calls 'create_ticket={"subject": "hi", "idempotency_key": "{intent_id}"}'"#;
    run(&format!("check-client {keyed} {over_mcp} --strict"), "agent mcp").unwrap().exits(0);

    let written = std::sync::Mutex::new(Vec::new());
    let url = stub::start(move |request| {
        let mut written = written.lock().unwrap();
        if request.line == "POST /create_ticket" {
            written.push("{}");
            return (201, r#"{"id": 1}"#.to_owned());
        }
        (200, format!("[{}]", written.join(",")))
    });
    let upstream = format!("--scenario response-lost@2 --upstream {url} --list-url {url}/list");
    agent(&upstream, "no-key").unwrap().exits(1).says("duplicate");
}
