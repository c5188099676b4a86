//! Runs each `$ cargo run …` in the `console` blocks of the README and the docs.

use crate::support::{ROOT, retrylab, stems};

/// A shown line of `...` stands for any number of lines.
fn matches(shown: &[&str], actual: &[&str]) -> bool {
    match shown {
        [] => actual.is_empty(),
        ["...", rest @ ..] => (0..=actual.len()).any(|skipped| matches(rest, &actual[skipped..])),
        [first, rest @ ..] => actual.first() == Some(first) && matches(rest, &actual[1..]),
    }
}

/// Returns how many commands the page shows.
fn check(page: &str) -> usize {
    let text = std::fs::read_to_string(format!("{ROOT}/{page}")).unwrap();
    let blocks = text.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let sessions: Vec<&str> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    for session in &sessions {
        let lines: Vec<&str> = session.lines().collect();
        let ran = retrylab(lines[0].strip_prefix("cargo run ").unwrap());
        let actual = ran.stdout + &ran.stderr;
        let is_true = matches(&lines[1..], &actual.trim_end().lines().collect::<Vec<_>>());
        assert!(is_true, "{page} shows\n{session}\nbut the output is\n{actual}");
    }
    sessions.len()
}

#[test]
fn the_readme_shows_real_output() {
    assert!(check("README.md") > 0);
}

#[test]
fn the_docs_show_real_output() {
    assert!(stems("docs", ".md").iter().map(|page| check(&format!("docs/{page}.md"))).sum::<usize>() > 0);
}
