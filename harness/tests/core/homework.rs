//! Expectations that a rubric needs, and the grading of a class.

use crate::support::{Folder, items, retrylab};

/// A scenario that loses a reply, and has these tables.
fn rubric(tables: &str) -> Folder {
    Folder::new().with("a.toml", format!("title = 't'\n[[fault]]\ndo = 'lose-response'\n{tables}"))
}

#[test]
fn a_star_holds_for_every_strategy_beside_its_own_table() {
    rubric("[expect.'*']\ntickets = 1").run("scenario a.toml").exits(1).says("1 of 3 expectations");
    let both = rubric("[expect.'*']\ntickets = 1\n[expect.blind]\ncalls = 2");
    both.run("scenario a.toml -s blind").exits(1).says("expected tickets = 1, got 2");
    both.run("scenario a.toml -s agentic,intent-key").exits(0);
}

#[test]
fn bounds_and_lists_allow_exactly_what_they_say() {
    // `idempotent` makes 2 calls here, and is ok.
    for (line, code) in [
        ("calls = '<=2'", 0),
        ("calls = '<2'", 1),
        ("calls = '>= 2'", 0),
        ("calls = '>2'", 1),
        ("calls = '==2'", 0),
        ("calls = '≤1'", 1),
        ("calls = '>=1, <=3'", 0),
        ("calls = '>=3, <=5'", 1),
        ("calls = [1, 2]", 0),
        ("calls = [1, 3]", 1),
        ("verdict = ['unresolved', 'OK']", 0),
        ("outcome = ['verified', 'unknown']", 1),
        ("calls = '<0'", 2),
        ("calls = '>3, <2'", 2),
        ("calls = '=<3'", 2),
        ("calls = '<='", 2),
        ("calls = '2'", 2),
        ("calls <= 3", 2),
        ("verdict = []", 2),
        ("verdict = ['ok', 'fine']", 2),
    ] {
        let ran = rubric(&format!("[expect.'*']\n{line}")).run("scenario a.toml -s idempotent");
        assert_eq!(ran.code, code, "{line}: {ran:?}");
        assert_eq!(ran.stderr.contains("a.toml:5:"), code == 2, "{line}");
    }
    rubric("[expect.*]\ncalls = 1").run("scenario a.toml").exits(2).says(r#"[expect."*"]"#);
}

#[test]
fn a_strategy_with_an_expectation_runs() {
    let folder = rubric("[expect.no-key]\ntickets = 1");
    folder.run("scenario a.toml").exits(1).says("a, no-key: expected tickets = 1, got 2");
    assert_eq!(folder.run("scenario a.toml -s blind --json").exits(0).rows().len(), 1);
    let listed =
        Folder::new().with("a.toml", "title = 't'\nstrategies = ['blind']\n[expect.breaker]\ncalls = 9");
    assert_eq!(listed.run("scenario a.toml --json").exits(1).rows().len(), 2);
}

#[test]
fn fail_on_is_a_gate_and_its_command_fails_again() {
    let again = "scenario response-lost --strategy guardrail --fail-on duplicate --approve";
    retrylab("scenario -s guardrail --approve --fail-on duplicate").exits(1).says(again);
    retrylab(again).exits(1).says("the verdict is duplicate");
    retrylab("scenario all -s agentic --fail-on duplicate,false-success")
        .exits(0)
        .says("Passed: no duplicate or");
    retrylab("scenario request-lost --fail-on undone --format junit").exits(1).says(r#"failures="1""#);
    let report = retrylab("scenario --fail-on duplicate --json").exits(1).json();
    assert_eq!(report["scenarios"][0]["results"][0]["failed_on"][0], "duplicate");
}

fn class() -> Folder {
    Folder::new()
        .with("rubric/error.toml", "title = 't'\n[[fault]]\ndo = 'lose-response'\n[expect.'*']\ntickets = 1")
        .with("rubric/=quiet.toml", "title = 't'\n[expect.'*']\ncalls = '<=1'")
        .with("in/a.toml", "name = 'mine'")
        .with("in/b.toml", "name = 'mine'\nattempts = 0")
        .with("in/c, d.TOML.txt", "name = 'Mine'\nkey = 'none'")
        .with("in/e.toml", b"\xff\xff")
        .with("in/f.docx", "")
}

#[test]
fn a_class_gets_a_row_for_each_file() {
    let ran = class().run("scenario rubric --strategy in --format csv").exits(1).says("Skipped in/f.docx");
    let rows: Vec<&str> = ran.stdout.lines().collect();
    assert_eq!(rows[0], "file,name,passed,total,'=quiet,error (scenario),failures,error");
    assert_eq!(rows[1], "in/a.toml,mine,2,2,pass,pass,,");
    assert_eq!(rows[2], "in/b.toml,,0,2,,,,line 2: `attempts` must be a whole number from 1 to 100");
    assert_eq!(rows[3], r#""in/c, d.TOML.txt",Mine,1,2,pass,fail,"error: expected tickets = 1, got 2","#);
    assert!(rows.len() == 5 && rows[4].contains("not UTF-8"));
}

#[test]
fn every_format_shows_the_broken_file() {
    for format in ["text", "markdown", "json", "junit", "html"] {
        class()
            .run(&format!("scenario rubric -s in --format {format}"))
            .exits(1)
            .says("in/b.toml")
            .says("line 2:");
    }
    class().run("scenario rubric -s in/b.toml").exits(2);
    class().run("explore -s in").exits(2).says("b.toml:2:");
    class().run("scenario -s rubric").exits(2).says("holds no strategy file");
    let all_broken = Folder::new().with("in/a.toml", "");
    for format in ["text", "csv", "html", "junit", "json", "markdown"] {
        all_broken.run(&format!("scenario all -s in --trace --format {format}")).exits(1).says("must have");
    }
}

#[test]
fn files_that_share_a_name_are_told_apart_and_share_its_expectation() {
    let folder = rubric("[expect.mine]\ntickets = 1")
        .with("x/s.toml", "name = 'mine'")
        .with("y/s.toml", "name = 'mine'\nkey = 'none'")
        .with("z.toml", "name = 'MINE'\nkey = 'none'");
    let report = folder.run("scenario a.toml -s x/s.toml,y/s.toml,z.toml,./z.toml --json").exits(1).json();
    let results = items(&report["scenarios"][0]["results"]);
    let held: Vec<String> =
        results.iter().map(|it| format!("{} {}", it["strategy"], it["expect"]["held"])).collect();
    assert_eq!(held, [r#""mine (x/s.toml)" true"#, r#""mine (y/s.toml)" false"#, r#""MINE (z.toml)" false"#]);

    folder.run("explore -s x,y --faults 1 --save found").exits(0);
    folder.run("scenario found").exits(0).says("checked, and none failed");
}

#[test]
fn the_model_answer_passes_the_sample_rubric_and_needs_each_setting() {
    let rubric = "scenario examples/homework/rubric --strategy";
    retrylab(&format!("{rubric} examples/homework/model-answer.toml"))
        .exits(0)
        .says("9 expectations checked");
    retrylab(&format!("{rubric} examples/homework/starter.toml")).exits(1);
    for lacking in [
        "checks = 3\nread_back = true",
        "save_key = true\nchecks = 3",
        "save_key = true\nchecks = 3\nread_back = true\nkey = 'per-attempt'",
        "save_key = true\nchecks = 3\nread_back = true\nattempts = 1",
    ] {
        let folder = Folder::new().with("a.toml", format!("name = 'a'\n{lacking}"));
        retrylab(&format!("{rubric} '{}'", folder.0.path().join("a.toml").display())).exits(1);
    }
}

#[test]
fn a_long_timeout_is_no_way_around_the_sample_rubric() {
    let folder = Folder::new().with("a.toml", "name = 'a'\nkey = 'per-attempt'\ntimeout = '2h'");
    for file in ["4-slow-write", "9-late-request"] {
        let strategy = folder.0.path().join("a.toml");
        let line =
            format!("scenario examples/homework/rubric/{file}.toml --strategy '{}'", strategy.display());
        retrylab(&line).exits(1).says("duplicate");
    }
}

#[test]
fn nothing_is_left_out_of_a_grade_without_a_word() {
    let folder = rubric("[expect.mine]\ntickets = 1")
        .with("b.toml.txt", "title = 't'")
        .with("in/1.toml", "name = 'mine'")
        .with("in/2, late.toml", "name = 'other'\nkey = 'none'")
        .with("in/3.toml", "title = 't'\n[[fault]]\ndo = 'reject'");
    let ran = folder.run("scenario . -s in").exits(3).says("2, late.toml not checked");
    ran.says("Skipped in/3.toml").says("Skipped ./b.toml.txt").says("Skipped ./in");
    folder.run("scenario a.toml -s 'in/2, late.toml' -s in/1.toml,blind").exits(0).says("other");
    folder.run("scenario a.toml -s in/1.toml --approve").exits(0).says("[expect] is not checked");
}
