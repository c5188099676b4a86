//! Holds the README and the manual to the binary and to each other: it runs each command in their
//! `console` blocks, and follows each of their links.

use std::path::Path;

use crate::support::{Folder, ROOT, command, finish, stems};

/// Paths from the root of the repository.
fn pages() -> Vec<String> {
    let mut pages: Vec<String> = stems("docs", ".md").iter().map(|stem| format!("docs/{stem}.md")).collect();
    pages.extend(["README.md".to_owned(), "examples/homework/README.md".to_owned()]);
    pages
}

fn read(page: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(page)).unwrap()
}

/// A command in a `console` block, and the output that the page shows for it.
struct Example {
    page: String,
    arguments: String,
    shown: String,
}

fn examples() -> Vec<Example> {
    let mut examples = Vec::new();
    for page in pages() {
        for rest in read(&page).split("```console").skip(1) {
            let block = rest.split("\n```").next().unwrap();
            for session in block.split("\n$ ").skip(1) {
                let (line, shown) = session.split_once('\n').unwrap();
                let arguments = line.strip_prefix("cargo run ").or(line.strip_prefix("retrylab ")).unwrap();
                examples.push(Example {
                    page: page.clone(),
                    arguments: arguments.into(),
                    shown: shown.into(),
                });
            }
        }
    }
    examples
}

impl Example {
    /// Such a run is on the real clock, so the times and the numbers of its steps vary.
    fn runs_a_program(&self) -> bool {
        self.arguments.contains(" -- ")
    }

    fn lines(&self, text: &str) -> Vec<String> {
        let comparable = if self.runs_a_program() { without_clock } else { str::to_owned };
        text.trim_end().lines().map(comparable).collect()
    }

    fn assert_is_true(&self) {
        let mut command = command(ROOT, &self.arguments);
        command.env("PYTHONDONTWRITEBYTECODE", "1");
        let ran = finish(command, "");
        // A long check reports its progress on stderr, at times that vary.
        let actual =
            if self.runs_a_program() { ran.stdout.clone() } else { ran.stdout.clone() + &ran.stderr };
        assert!(
            matches(&self.lines(&self.shown), &self.lines(&actual)),
            "{} shows\n$ {}\n{}\nbut the output is\n{}{}",
            self.page,
            self.arguments,
            self.shown,
            ran.stdout,
            ran.stderr
        );
    }
}

/// The words of a line, without the number and the time with which a step begins.
fn without_clock(line: &str) -> String {
    let words: Vec<&str> = line.split_whitespace().collect();
    match &words[..] {
        [number, time, step @ ..] if number.parse::<u32>().is_ok() && time.ends_with('s') => step.join(" "),
        _ => words.join(" "),
    }
}

/// A shown line of `...` stands for any number of lines.
fn matches(shown: &[String], actual: &[String]) -> bool {
    match shown {
        [] => actual.is_empty(),
        [gap, rest @ ..] if gap == "..." => {
            (0..=actual.len()).any(|skipped| matches(rest, &actual[skipped..]))
        }
        [first, rest @ ..] => actual.first() == Some(first) && matches(rest, &actual[1..]),
    }
}

fn assert_all_are_true(is_wanted: impl Fn(&Example) -> bool) {
    let wanted: Vec<Example> = examples().into_iter().filter(is_wanted).collect();
    assert!(!wanted.is_empty());
    for example in wanted {
        example.assert_is_true();
    }
}

#[test]
fn the_pages_show_real_output() {
    assert_all_are_true(|example| !example.runs_a_program());
}

/// The example programs need `python3`, a name that Windows does not have.
#[cfg(unix)]
#[test]
fn the_worked_examples_find_their_bugs_and_pass_once_fixed() {
    if crate::answers::python::python_or_skip().is_some() {
        assert_all_are_true(Example::runs_a_program);
    }
}

#[test]
fn the_page_on_snapshots_shows_the_reports_of_its_mistake_and_its_fix() {
    let page = read("docs/snapshots.md");
    let mut blocks = page.split("```text\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let lines = |text: &str| text.lines().map(str::to_owned).collect::<Vec<_>>();

    let folder = Folder::new().with("retrylab.toml", "[snapshot]\nstrategies = ['mine.toml']");
    let mut folder = folder.with("mine.toml", "name = 'mine'").committed("");
    for (key, exit) in [("none", 1), ("intent", 0)] {
        folder = folder.with("mine.toml", format!("name = 'mine'\nkey = '{key}'"));
        folder.run("snapshot --update").exits(0);
        let (shown, report) = (blocks.next().unwrap(), folder.run("snapshot --base main").exits(exit).stdout);
        assert!(
            matches(&lines(shown), &lines(&report)),
            "the page shows\n{shown}\nbut the report is\n{report}"
        );
    }
}

/// The lines outside fenced blocks of code.
fn prose(text: &str) -> Vec<&str> {
    text.split("```").step_by(2).flat_map(str::lines).collect()
}

/// The targets of a page's links, apart from those to other sites.
fn relative_links(text: &str) -> Vec<&str> {
    let after_brackets = prose(text).into_iter().flat_map(|line| line.split("](").skip(1));
    let targets = after_brackets.map(|rest| rest.split(')').next().unwrap());
    targets.filter(|target| !target.contains("://")).collect()
}

/// The anchor that GitHub gives to each heading.
fn anchors(text: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for heading in prose(text).into_iter().filter(|line| line.starts_with('#')) {
        let mut anchor = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        anchor.retain(|letter| letter.is_alphanumeric() || letter == '-' || letter == '_');
        anchors.push(anchor);
    }
    anchors
}

fn resolves(page: &str, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let page = Path::new(ROOT).join(page);
    let target = if file.is_empty() { page } else { page.parent().unwrap().join(file) };
    target.exists() && (anchor.is_empty() || anchors(&read(&target)).iter().any(|known| known == anchor))
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in relative_links(&read(&page)) {
            if !resolves(&page, link) {
                broken.push(format!("{page}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn a_link_to_a_missing_page_or_heading_does_not_resolve() {
    assert!(resolves("README.md", "docs/README.md#check-your-own-code"));
    assert!(!resolves("README.md", "docs/README.md#no-such-heading"));
    assert!(!resolves("README.md", "#check-your-own-code"));
    assert!(!resolves("README.md", "docs/no-such-page.md"));
}

#[test]
fn the_manual_lists_every_page_and_the_readme_points_to_it() {
    let index = read("docs/README.md");
    let listed = relative_links(&index);
    for stem in stems("docs", ".md") {
        let page = format!("{stem}.md");
        assert!(stem == "README" || listed.contains(&page.as_str()), "docs/README.md does not list {page}");
    }
    assert!(relative_links(&read("README.md")).contains(&"docs/README.md"));
}
