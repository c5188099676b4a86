//! Expectations that a rubric needs, and the grading of a class.

use std::collections::BTreeMap;

use crate::support::{Folder, items, retrylab, stems};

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
    retrylab(&format!("{rubric} verified-retry")).exits(1);
    for example in stems("examples/strategies", ".toml") {
        retrylab(&format!("{rubric} examples/strategies/{example}.toml")).exits(1);
    }
    let trick =
        "name = 'a'\nkey = 'per-attempt'\nsave_key = true\nchecks = 3\nread_back = true\ntimeout = '2h'";
    let folder = Folder::new().with("a.toml", trick);
    retrylab(&format!("{rubric} '{}'", folder.0.path().join("a.toml").display()))
        .exits(1)
        .says("expected elapsed <=10s, got 7203s");
}

/// The model answer with any one or two of its settings changed. Each change says whether it is a fair one.
#[test]
fn no_change_of_settings_passes_the_sample_rubric_without_its_lessons() {
    const MODEL: &str = "key='per-call' save_key=true checks=3 read_back=true attempts=4 backoff='250ms'";
    const FAIR: &str = "key='intent' key='content' attempts=5 timeout='100ms' timeout='1ms' jitter='full' checks=2 checks=5 check_delay='1s' \
                        check_delay='0s' check_delay='4s' retry_budget=0 out_of_attempts='unknown' timeout='3s' attempts=6";
    const UNFAIR: &str = "key='none' key='per-attempt' key='numbered' save_key=false checks=0 checks=100 read_back=false attempts=1 \
                          attempts=100 timeout='2h' backoff='0s' backoff='2h' max_backoff='0s' check_delay='2h' retention='900ms' \
                          retention='10m' retention='365d' retry_on='no-answer' breaker=1 search_first=true layers=2";
    let changes: Vec<&str> = FAIR.split_whitespace().chain(UNFAIR.split_whitespace()).collect();
    let mut class = Folder::new();
    for (first, one) in changes.iter().enumerate() {
        for (second, other) in changes.iter().enumerate().skip(first) {
            let lines = MODEL.split(' ').chain([*one, *other]);
            let settings: BTreeMap<&str, &str> = lines.filter_map(|line| line.split_once('=')).collect();
            let text: String = settings.iter().map(|(key, value)| format!("{key}={value}\n")).collect();
            class =
                class.with(&format!("{first}-{second}.toml"), format!("name='s{first}-{second}'\n{text}"));
        }
    }
    let ran = retrylab(&format!(
        "scenario examples/homework/rubric -s '{}' --format csv",
        class.0.path().display()
    ));
    let passed: Vec<&str> = ran.stdout.lines().filter(|row| row.contains(",9,9,")).collect();
    assert!(passed.len() > 10);
    for row in passed {
        let text = std::fs::read_to_string(row.split(',').next().unwrap()).unwrap();
        assert!(!text.lines().any(|line| UNFAIR.split_whitespace().any(|unfair| unfair == line)), "{text}");
    }
}

#[test]
fn elapsed_is_the_time_to_the_claim_and_not_to_the_last_write() {
    // `idempotent` waits 500 ms here, and then succeeds.
    for (bound, code) in [
        ("'<=500ms'", 0),
        ("'<500ms'", 1),
        ("'>=0.5s, <1m'", 0),
        ("'>1s'", 1),
        ("'10s'", 2),
        ("10", 2),
        ("'<=10'", 2),
    ] {
        let ran = rubric(&format!("[expect.'*']\nelapsed = {bound}")).run("scenario a.toml -s idempotent");
        assert_eq!(ran.code, code, "{bound}: {ran:?}");
    }
    let late = "title = 't'\n[[fault]]\ndo = 'late-request'\ndelay = '1h'\n[expect.'*']\nelapsed = '<=2s'";
    Folder::new().with("a.toml", late).run("scenario a.toml -s idempotent").exits(0);
}

#[test]
fn a_star_holds_on_every_server_and_a_strategys_own_table_says_where_it_does_not() {
    let on_two = |tables: &str| {
        let text = format!(
            "title = 't'\nservers = ['transactional', 'no-keys']\n[[fault]]\ndo = 'lose-response'\n{tables}"
        );
        Folder::new().with("a.toml", text).run("scenario a.toml -s idempotent")
    };
    on_two("[expect.'*']\ntickets = 1").exits(1).says("no-keys");
    on_two("[expect.'*']\ntickets = 1\nevery_server = false").exits(0);
    on_two("[expect.idempotent]\ntickets = 1").exits(0).says("checked only on transactional");
    on_two("[expect.idempotent]\ntickets = 1\nevery_server = true").exits(1);
    on_two("[expect.idempotent]\nevery_server = true").exits(2).says("expects nothing");
}

#[test]
fn each_students_folder_gets_a_row_also_if_it_holds_the_wrong_thing() {
    let folder = rubric("[expect.'*']\ntickets = 1")
        .with("in/student 1_assignsubmission_file_/mine.toml", "name = 'mine'")
        .with("in/student 2/homework/mine.toml.txt", "name = 'mine'\nkey = 'none'")
        .with("in/student 2/homework/pyproject.toml", "[project]\nname = 'x'")
        .with("in/student 3/mine.docx", "")
        .with("in/student 4/mine.toml", "name = mine")
        .with("in/__MACOSX/student 3/._mine.toml", "");
    let ran = folder.run("scenario a.toml -s in").exits(1).says("student 2/homework/mine.toml.txt 0/1");
    ran.says("in/student 3: the folder holds no strategy file");
    let grades = folder.run("scenario a.toml -s in --json").json();
    assert_eq!(
        items(&grades["grades"]).iter().map(|grade| &grade["passed"]).collect::<Vec<_>>(),
        [1, 0, 0, 0]
    );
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
