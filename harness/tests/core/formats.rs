use quick_xml::events::Event;

use crate::support::{Folder, retrylab};

fn hostile() -> Folder {
    let text = r#""<script>\u001b[31m|`*x*` ]]> \u202e\n# h""#;
    Folder::new()
        .with("a.toml", format!("title = {text}\nstory = {text}\nstrategies = ['s.toml']"))
        .with("s.toml", format!("name = {text}"))
}

#[test]
fn text_fits_80_columns_and_has_no_colour_in_a_pipe() {
    let long = Folder::new().with("s.toml", format!("name = '{}'", "n".repeat(64)));
    for ran in
        [retrylab("scenario all -s all --trace"), retrylab("list"), long.run("scenario pending -s s.toml")]
    {
        let output = ran.exits(0).stdout;
        assert_eq!(output.lines().find(|line| line.chars().count() > 80 || line.contains('\u{1b}')), None);
    }
}

#[test]
fn two_runs_give_the_same_bytes() {
    for format in ["text", "json", "markdown", "junit"] {
        let run = || {
            retrylab(&format!("scenario all --trace --format {format}"))
                .exits(0)
                .says("a duplicate of T-0001")
                .stdout
        };
        assert_eq!(run(), run());
    }
}

#[test]
fn markdown_has_a_diagram_for_each_strategy() {
    let ran = retrylab("scenario --format markdown")
        .says("Service--xNetwork: 3. reply lost")
        .says("| Blind retry | 2 | 2 | 1 |");
    assert_eq!(ran.stdout.matches("```mermaid\nsequenceDiagram").count(), 3);
}

#[test]
fn a_users_text_stays_text() {
    hostile().run("scenario a.toml").exits(0).says(r"<script>\u{1b}[31m").says(r"\u{202e}");
    let markdown = hostile().run("scenario a.toml --format markdown").says(r"\|\`\*x\*\`").stdout;
    assert!(!markdown.contains("<script>") && !markdown.contains("\n# h"));

    let xml = hostile().run("scenario a.toml --format junit").stdout;
    assert!(!xml.contains('\u{1b}'));
    let mut reader = quick_xml::Reader::from_str(&xml);
    let events =
        std::iter::from_fn(|| Some(reader.read_event().unwrap()).filter(|event| *event != Event::Eof));
    assert_eq!(events.filter(|event| matches!(event, Event::Start(_))).count(), 4);
}

#[test]
fn junit_counts_what_was_skipped_only_where_jenkins_allows_it() {
    let xml = retrylab("explore -s blind --format junit").stdout;
    assert!(xml.contains(r#"<testsuites name="retrylab" tests="4" failures="0" errors="0">"#), "{xml}");
    assert!(
        xml.contains(r#"<testsuite name="blind" tests="4" failures="0" errors="0" skipped="3">"#),
        "{xml}"
    );
}
