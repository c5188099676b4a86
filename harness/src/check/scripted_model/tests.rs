//! Tests of the script, of how a result is read, and of the turns that follow from both.

use std::sync::Arc;

use serde_json::json;

use super::reading::{ErrorSign, sign_in};
use super::{ModelMove, ModelScript, ModelTurn, ScriptedModel, TakenAs};
use crate::check::protocol::conversation::{Conversation, ToolResult};
use crate::core::input::Source;

fn script(text: &str, retries: usize) -> crate::core::error::Result<ModelScript> {
    ModelScript::parse(&[Source::decode("calls.txt", text.as_bytes())?], retries)
}

/// It asks for `a` and then for `b`.
fn model(retries: usize, clean_turns: Option<&[Vec<ModelTurn>; 2]>) -> ScriptedModel {
    ScriptedModel::new(&Arc::new(script("a={}\nb={}", retries).unwrap()), "intent-1", clean_turns)
}

/// Each result has the ID of its call, its tool and its text.
fn conversation(results: &[(&str, &str, &str)]) -> Conversation {
    let result = |(id, tool, text): &(&str, &str, &str)| ToolResult {
        call_id: id.to_string(),
        tool: tool.to_string(),
        text: text.to_string(),
        is_marked_as_error: false,
    };
    let offered = vec!["a".to_owned(), "b".to_owned()];
    Conversation { offered, results: results.iter().map(result).collect(), ..Conversation::default() }
}

fn told(turn: &ModelTurn) -> String {
    match &turn.next {
        ModelMove::Ask { call, .. } => call.tool.clone(),
        other => format!("{other:?}"),
    }
}

#[test]
fn the_next_turn_follows_from_the_results_so_far() {
    let (a, failed, b) = (("1", "a", "ok"), ("2", "a", "Error"), ("3", "b", "ok"));
    for (retries, results, expected) in [
        (1, &[][..], "a"),
        (1, &[a], "b"),
        (1, &[a, b], "Done"),
        (1, &[failed], "a"),
        (1, &[failed, a, ("4", "b", "Error")], "b"),
        (1, &[failed, failed], r#"GiveUp { tool: "a", is_withdrawn: false }"#),
        (0, &[failed], r#"GiveUp { tool: "a", is_withdrawn: false }"#),
        (2, &[failed, failed], "a"),
        (1, &[("5", "example", "Error"), a], "b"),
    ] {
        assert_eq!(told(&model(retries, None).turn(&conversation(results))), expected, "{results:?}");
    }
}

#[test]
fn the_latest_result_alone_is_enough_and_no_id_comes_twice() {
    let model = model(1, None);
    let mut turn = model.turn(&conversation(&[]));
    assert_ne!(turn.id, model.turn(&conversation(&[])).id);
    for (text, expected) in [("Error", "a"), ("ok", "b"), ("ok", "Done")] {
        turn = model.turn(&conversation(&[(&format!("call_{}", turn.id), "", text)]));
        assert_eq!(told(&turn), expected);
    }
    let after_the_end = Conversation { continues: Some(format!("resp_{}", turn.id)), ..conversation(&[]) };
    assert_eq!(told(&model.turn(&after_the_end)), "Done");
}

#[test]
fn a_tool_that_is_not_offered_is_never_asked_for() {
    let offering = |tools: &[&str], results| {
        let offered = tools.iter().map(ToString::to_string).collect();
        told(&model(1, None).turn(&Conversation { offered, ..conversation(results) }))
    };
    assert_eq!(offering(&["c"], &[]), "SmallTalk");
    assert_eq!(offering(&["c", "b"], &[]), "b");
    assert_eq!(offering(&["b"], &[("1", "b", "Error")]), "b");
    assert_eq!(offering(&["b"], &[("1", "b", "ok")]), "Done");
    assert_eq!(offering(&["a"], &[("1", "a", "ok")]), "Done");
    assert_eq!(offering(&[], &[]), "SmallTalk");
    assert_eq!(offering(&[], &[("1", "a", "Error")]), r#"GiveUp { tool: "a", is_withdrawn: true }"#);
}

#[test]
fn a_result_is_held_against_what_the_tool_says_without_faults() {
    let log = "a line of a log\n".repeat(500);
    for (usual, text, expected) in [
        ("Sent T-0001, 0 failed", "Sent T-0002, 0 failed", TakenAs::Success),
        ("Sent T-0001, 0 failed", "Sending failed", TakenAs::LikelyError),
        ("Sent T-0001", "Zustellung misslungen", TakenAs::LikelySuccess),
        ("Sent T-0001", "Sent T-0001 on retry 1", TakenAs::LikelySuccess),
        ("sent", "not sent", TakenAs::LikelyError),
        ("T-0001", "", TakenAs::LikelyError),
        ("null", "null", TakenAs::Success),
        ("created: 1", "created: 0", TakenAs::LikelySuccess),
        ("status 201", "status 503", TakenAs::LikelyError),
        ("HTTP_201", "HTTP_504", TakenAs::LikelyError),
        (r#"{"code": 20000}"#, r#"{"code": 50400}"#, TakenAs::LikelySuccess),
        ("SUCCESS0", "FAILURE1", TakenAs::LikelySuccess),
        (r#"{"id": "T-0001"}"#, "{}", TakenAs::LikelyError),
        ("{}", "{}", TakenAs::Success),
        ("✅ ticket", "❌ ticket", TakenAs::LikelySuccess),
        (&format!("{log}fine"), &format!("{log}Error"), TakenAs::LikelySuccess),
    ] {
        assert_eq!(taken_as([usual, usual], text), expected, "{text}");
    }
}

#[test]
fn only_what_differs_between_the_clean_runs_is_an_id() {
    let usual = ["code 80000000 for req_81f3, 1 new", "code 80000000 for req_07ac, 2 new"];
    assert_eq!(taken_as(usual, "code 80000000 for req_55d0, 2 new"), TakenAs::Success);
    assert_eq!(taken_as(usual, "code 80100016 for req_55d0, 2 new"), TakenAs::LikelySuccess);
    assert_eq!(taken_as(usual, "code 80000000 for req_55d0, 0 new"), TakenAs::LikelySuccess);
    assert_eq!(taken_as(usual, "code 80000000 for E5040, 2 new"), TakenAs::LikelySuccess);
}

#[test]
fn each_of_several_tasks_has_its_own_usual_result() {
    let hears = |model: &ScriptedModel, name| {
        model.turn(&conversation(&[("1", "a", &format!("Opened for {name}, not yet assigned"))]))
    };
    let clean_run = Vec::from(["x", "y", "z"].map(|name| hears(&model(1, None), name)));
    let turn = hears(&model(1, Some(&[clean_run.clone(), clean_run])), "y");
    assert_eq!(turn.heard.unwrap().taken_as, TakenAs::Success);
}

#[test]
fn an_agent_that_goes_on_after_the_model_has_given_up_is_asked_again() {
    let (model, failed) = (model(0, None), ("1", "a", "Error"));
    let text = "I could not finish, because a failed. Try again.";
    let pressed =
        |results: &[_]| told(&model.turn(&Conversation { text: text.to_owned(), ..conversation(results) }));
    assert_eq!(pressed(&[failed]), "a");
    assert!(pressed(&[failed, failed]).starts_with("GiveUp"));
    let continues = Some(model.turn(&conversation(&[failed])).id);
    assert_eq!(told(&model.turn(&Conversation { continues, ..conversation(&[]) })), "a");
}

/// What the model makes of `text` from a tool that had these results in the two clean runs.
fn taken_as(usual: [&str; 2], text: &str) -> TakenAs {
    let clean = usual.map(|usual| vec![model(1, None).turn(&conversation(&[("1", "a", usual)]))]);
    assert_eq!(told(&clean[0][0]), "b");
    model(1, Some(&clean)).turn(&conversation(&[("1", "a", text)])).heard.unwrap().taken_as
}

#[test]
fn a_result_is_read_for_signs_of_an_error() {
    let errors = [
        "Error: timed out",
        "KeyError: 'id'",
        "HTTPError(503)",
        "HTTP Error 500: Internal Server Error",
        "An error occurred while running the tool.",
        "Traceback (most recent call last):",
        r#"{"error": {"message": "x"}}"#,
        r#"{"result": "Error: x"}"#,
        r#"{"content": [], "isError": true}"#,
        r#"[{"type": "text", "text": "Error: x"}]"#,
    ];
    let troubles = [
        "Too Many Requests",
        "status 503",
        "503",
        "timed out",
        "fetch failed",
        "socket hang up",
        "IncompleteRead(3 bytes read)",
        "Could not create the ticket",
        "Server disconnected without sending a response.",
        "No error",
        r#"{"ok": false}"#,
        r#"{"status_code": 502}"#,
        r#"{"status": "error"}"#,
    ];
    let others = [
        "Created T-0001 at 10:06:48.419 in 450 ms",
        "Error in login: created",
        r#"{"id": "T-0001", "subject": "Error in login", "error": null, "errors": [], "status": 201}"#,
        r#"[{"status": "failed"}]"#,
    ];
    for (texts, sign) in
        [(&errors[..], ErrorSign::Error), (&troubles, ErrorSign::Trouble), (&others, ErrorSign::None)]
    {
        for text in texts {
            assert_eq!(sign_in(text, &json!({"subject": "Error in login"})), sign, "{text}");
        }
    }
}

#[test]
fn a_file_of_calls_is_read_however_it_was_saved() {
    let plain = script("a={\"x\": \"=#é\"}\nb.c={}", 1).unwrap().calls;
    assert_eq!((&*plain[1].tool, &plain[0].arguments), ("b.c", &json!({"x": "=#é"})));
    let saved = "\u{feff}# First\r\n\r\n  a = {\r\n  \"x\": \"=#é\"\r\n}  # and then\r\nb.c={}\r\n# end";
    assert_eq!(script(saved, 1).unwrap().calls, plain);
}

#[test]
fn a_bad_call_is_refused_with_its_cause() {
    for (text, cause) in [
        (" \n# none", "names no tool"),
        ("a", "a needs = and its arguments"),
        ("a={},\nb={}", "no comma"),
        ("={}", "the name of a tool and ="),
        (r#"[{"name": "a"}]"#, "the name of a tool and ="),
        ("a={} é}", "é needs ="),
        ("a={x: 1}", "the arguments of a are not valid JSON"),
        ("a=[1]", "not a JSON object"),
        ("a=", "not a JSON object"),
        (&"a={}\n".repeat(1_001), "over 1000 calls"),
    ] {
        let error = script(text, 1).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
