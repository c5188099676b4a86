use serde_json::{Value, json};

use crate::support::{Folder, ROOT, Ran, command, finish, items, retrylab};

fn lint(content: impl ToString, flags: &str) -> Ran {
    finish(command(ROOT, &format!("lint - {flags}")), &content.to_string())
}

/// Each tool as its class and its rules.
fn found(content: impl ToString) -> Vec<String> {
    let describe = |tool: &Value| {
        let rules = items(&tool["findings"]).iter().map(|finding| &finding["rule"]);
        [&tool["side_effects"]]
            .into_iter()
            .chain(rules)
            .map(|word| word.as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    items(&lint(content, "--json").json()["tools"]).iter().map(describe).collect()
}

#[test]
fn every_form_is_read_in_every_file_shape() {
    let schema = json!({"properties": {"clientToken": {}}});
    let class = "non-idempotent-mutating";
    for tool in [
        json!({"name": "a", "input_schema": schema, "side_effects": class}),
        json!({"type": "function", "function": {"name": "a", "parameters": schema, "side_effects": class}}),
        json!({"type": "function", "function": {"name": "a", "parameters": schema}, "side_effects": class}),
        json!({"type": "function", "name": "a", "parameters": schema, "side_effects": "Non_Idempotent_Mutating"}),
        json!({"name": "a", "inputSchema": schema, "annotations": {"readOnlyHint": false}}),
    ] {
        let expected = format!("{class} optional-key");
        let list = json!({"tools": [tool, {"type": "web_search"}]});
        for file in [&tool, &json!([tool]), &list, &json!({"jsonrpc": "2.0", "id": 1, "result": list})] {
            assert_eq!(found(file), [&*expected], "{file}");
        }
        assert_eq!(found(format!("\u{feff}{tool}\r\n\r\n{tool}\r\n")), [&*expected; 2]);
    }
}

#[test]
fn the_class_comes_from_side_effects_before_the_annotations() {
    let tools = [
        json!({"side_effects": "none", "annotations": {"readOnlyHint": false}}),
        json!({"annotations": {"readOnlyHint": true}}),
        json!({"annotations": {"idempotentHint": true}}),
        json!({"annotations": {"idempotentHint": false}}),
        json!({"annotations": {"title": "A"}}),
        json!({"side_effects": "harmless"}),
    ];
    let named = tools.map(|mut tool| {
        tool["name"] = json!("a");
        tool
    });
    let undeclared = "undeclared undeclared-side-effects";
    let expected = [
        "none",
        "read-only",
        "idempotent-mutating",
        "non-idempotent-mutating missing-key",
        undeclared,
        undeclared,
    ];
    assert_eq!(found(json!(named)), expected);
}

#[test]
fn a_nested_key_is_required_only_if_its_parents_are() {
    let options =
        json!({"properties": {"idempotencyKey": {}, "again": {"$ref": "#"}}, "required": ["idempotencyKey"]});
    for (schema, rule) in [
        (json!({"properties": {"options": options}, "required": ["options"]}), ""),
        (json!({"properties": {"options": options}}), " optional-key"),
        (json!({"properties": {"o": {"$ref": "#/$defs/o"}}, "required": ["o"], "$defs": {"o": options}}), ""),
        (json!({"properties": {"pull_request_id": {}, "idempotent": {"type": "boolean"}}}), " missing-key"),
    ] {
        let tool = json!({"name": "a", "side_effects": "non-idempotent-mutating", "input_schema": schema});
        assert_eq!(found(tool), [format!("non-idempotent-mutating{rule}")]);
    }
}

#[test]
fn errors_fail_and_warnings_fail_only_when_strict() {
    retrylab("lint examples/tools.json").exits(0).says("refund_invoice");
    retrylab("lint examples/tools.json --strict --format junit")
        .exits(1)
        .says(r#"<failure message="unstable-key">"#);
    let undeclared = lint(json!({"name": "a", "input_schema": {}}), "--json").exits(1).json();
    let harm = undeclared["tools"][0]["findings"][0]["command"].as_str().unwrap();
    retrylab(harm.strip_prefix("retrylab ").unwrap()).exits(0).says("a duplicate of");
}

#[test]
fn a_file_without_tools_never_passes() {
    let package = r#"{"name": "app", "description": "A package", "type": "module", "sideEffects": false}"#;
    let error = r#"{"jsonrpc": "2.0", "error": {"message": "no"}}"#;
    for content in [
        "",
        "[]",
        "{}",
        "42",
        "not json",
        r#"{"tools": []}"#,
        r#"[{"name": "x"}]"#,
        r#"{"tools": 1}"#,
        package,
        error,
    ] {
        lint(content, "").exits(2).says("stdin");
    }
}

#[test]
fn custom_tools_namespaces_and_settings_that_sound_like_keys_do_not_slip_through() {
    let tools = r#"[{"type": "custom", "name": "a"}, {"type": "namespace", "name": "n", "tools": [{"name": "b",
        "side_effects": "non-idempotent-mutating", "parameters": {"properties": {"dedupe_window": {}}}}]}]"#;
    Folder::new()
        .with("t.json", tools)
        .run("lint t.json")
        .exits(1)
        .says("[undeclared-side-effects]: a")
        .says("[missing-key]: b");
}

#[test]
fn the_forms_of_gemini_bedrock_docker_and_the_python_sdk_are_read() {
    let schema = json!({"properties": {"idempotency_key": {}}});
    for file in [
        json!({"tools": [{"functionDeclarations": [{"name": "send_a", "parameters": schema}]}]}),
        json!({"function_declarations": [{"name": "send_a", "parametersJsonSchema": schema}]}),
        json!({"toolConfig": {"tools": [{"toolSpec": {"name": "send_a", "inputSchema": {"json": schema}}}]}}),
        json!([{"name": "send_a", "arguments": [{"name": "idempotency_key", "optional": true}]}]),
    ] {
        assert_eq!(found(&file), ["undeclared undeclared-side-effects optional-key"], "{file}");
    }
    let annotations = json!({"read_only_hint": true, "idempotent_hint": null});
    assert_eq!(found(json!({"name": "a", "input_schema": {}, "annotations": annotations})), ["read-only"]);
}

#[test]
fn tools_that_look_like_writes_come_first_and_their_findings_are_marked_as_guesses() {
    let tools =
        json!([{"name": "get_wallet", "input_schema": {}}, {"name": "issue_card", "input_schema": {}}]);
    lint(&tools, "")
        .says("These look like writes: issue_card The others: get_wallet")
        .says("[missing-key], a guess: issue_card");
    let classes = "get_wallet = 'read-only'\nissue_card = 'idempotent-mutating'";
    let folder = Folder::new().with("t.json", tools.to_string()).with("classes.toml", classes);
    folder.run("lint t.json --classes classes.toml --strict").exits(0);
}

#[test]
fn an_empty_file_among_many_and_a_next_cursor_draw_notes() {
    let page = json!({"tools": [{"name": "a", "annotations": {"readOnlyHint": true}}], "nextCursor": "2"});
    let folder =
        Folder::new().with("page.json", page.to_string()).with("empty.json", "").with("bad.json", "{");
    folder.run("lint empty.json page.json").exits(0).says("empty.json holds no tool").says("nextCursor");
    folder.run("lint bad.json page.json").exits(2).says("bad.json").says("page.json: 1 tool");
}

#[test]
fn the_keys_of_aws_are_keys_and_the_id_of_a_request_to_approve_is_not() {
    for (tool, parameter, rule) in [
        ("create_service", "CreatorRequestId", ""),
        ("create_file_system", "CreationToken", ""),
        ("create_hosted_zone", "CallerReference", ""),
        ("create_order", "request_id", ""),
        ("approve_access_request", "request_id", " missing-key"),
    ] {
        let schema = json!({"properties": {parameter: {}}, "required": [parameter]});
        let tool = json!({"name": tool, "inputSchema": schema, "annotations": {"readOnlyHint": false}});
        assert_eq!(found(&tool), [format!("non-idempotent-mutating{rule}")], "{tool}");
    }
}
