//! The report of `lint`: each finding with its cause, its fix, and a command that shows the harm.

use std::collections::BTreeMap;

use serde::Serialize;

use super::findings::{Finding, Level, Linted, Tool};
use super::prose::{Instability, UnstableWording};
use crate::check::job::trust::{self, Trust};
use crate::core::input::{Word, word};
use crate::core::report::Report;
use crate::core::report::document::{Block, Case, Cell, Document, Problem, Suite, Tone};
use crate::core::report::views::phrase::count;
use crate::core::strategy::SideEffects;
use crate::core::study::Conclusion;

const GUESS: &str = "No class is declared, and by its name the tool writes. If so:";

pub struct LintReport {
    pub files: Vec<Linted>,
    /// The names in the file of classes that no tool has.
    pub unused_classes: Vec<String>,
    pub strict: bool,
}

#[derive(Serialize)]
struct Advice {
    cause: String,
    fix: String,
    /// Shows the harm beside the cure.
    command: String,
}

fn advice(finding: &Finding) -> Advice {
    let stable =
        "have the model derive it from the action, such as the order's ID, and reuse it on every retry";
    let (cause, fix, strategies) = match finding {
        Finding::Undeclared { value, is_mcp } => (
            match value {
                Some(value) => format!("`side_effects` is {}, which is not a class.", word::clip(value, 80)),
                None => "Nothing says whether a call changes anything, so a runtime cannot tell if a retry is safe.".to_owned(),
            },
            match (value, is_mcp, word::list(SideEffects::ALL, "or")) {
                (Some(_), _, classes) => format!("Use {classes}."),
                (None, true, _) => "Add the annotations `readOnlyHint` and `idempotentHint`. If the server is not yours, give the classes in a file with --classes.".to_owned(),
                (None, false, classes) => format!(
                    "This format has no member for it, and its API may refuse one. Keep a file with a line such as my_tool = \"read-only\" for each tool, and pass it to --classes. The classes are {classes}."
                ),
            },
            "no-key,guardrail",
        ),
        Finding::MissingKey => (
            "The tool is not idempotent and takes no idempotency key, so a retry does the work twice.".to_owned(),
            format!("Add a required `idempotency_key` that the service honours, and {stable}."),
            "no-key,intent-key",
        ),
        Finding::OptionalKey { parameter } => (
            format!("The model may leave `{parameter}` out, and a retry then does the work twice."),
            format!("List `{parameter}` in `required`, and any object that holds it too."),
            "no-key,intent-key",
        ),
        Finding::UnstableKey(UnstableWording { instability, quote, .. }) => {
            let (what, strategies) = match instability {
                Instability::AttemptNumber => ("the attempt number in the key", "numbered-key,intent-key"),
                Instability::Time => ("the time in the key", "blind,intent-key"),
                Instability::NewEachRetry => ("a new key on each retry", "blind,intent-key"),
                Instability::NewEachRequest => ("a new key on each call, and a model makes its retry as a new call", "blind,intent-key"),
            };
            let cause = format!("\"{quote}\" seems to ask for {what}, so a retry looks like a new request.");
            (cause, format!("Reword it: {stable}."), strategies)
        }
    };
    Advice { cause, fix, command: format!("retrylab scenario response-lost --strategy {strategies}") }
}

fn add_explanation(document: &mut Document, finding: &Finding, tools: &[&Tool]) {
    let Advice { mut cause, fix, command } = advice(finding);
    let tone = if finding.level() == Level::Error { Tone::Bad } else { Tone::Warning };
    let names = |are_writes: bool| {
        let alike = tools.iter().filter(|tool| tool.is_guessed_write == are_writes);
        alike.map(|tool| &*tool.name).collect::<Vec<_>>().join(", ")
    };
    let (writes, others) = (names(true), names(false));
    let heading = format!("{} [{}]", finding.level(), finding.rule());
    if tools.iter().any(|tool| tool.is_guess(finding)) {
        cause = format!("{GUESS} {cause}");
        document.heading(format!("{heading}, a guess"), writes);
    } else if matches!(finding, Finding::Undeclared { .. }) && !writes.is_empty() && !others.is_empty() {
        document.heading(heading, count(tools.len() as u64, "tool"));
        document.labelled("These look like writes", tone, writes);
        document.labelled("The others", Tone::Plain, others);
    } else {
        document.heading(heading, tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>().join(", "));
    }
    document.labelled("Cause", tone, cause);
    document.labelled("Fix", Tone::Plain, fix);
    document.push(Block::Command("See the harm", command));
}

/// `lint` reads definitions and calls no tool, so it has to believe them.
fn assumes<'a>(tools: impl IntoIterator<Item = &'a Tool>) -> Vec<String> {
    let (mut said_to_be_safe, mut keys) = (Vec::new(), Vec::new());
    for tool in tools {
        if let Some(key) = &tool.trusted_key {
            keys.push((Trust::Key(format!("the argument {key}")), tool.name.clone()));
        } else if tool.side_effects.is_some_and(|class| class != SideEffects::NonIdempotentMutating) {
            said_to_be_safe.push(tool.name.clone());
        }
    }
    let mut sentences = trust::sentences(&keys, "Your real service");
    if !said_to_be_safe.is_empty() {
        sentences
            .push(format!("It does no harm to repeat {}, as is declared.", word::some_of(&said_to_be_safe)));
    }
    sentences
}

fn class_name(class: Option<SideEffects>) -> &'static str {
    class.map_or("undeclared", Word::name)
}

impl LintReport {
    pub fn conclusion(&self) -> Conclusion {
        Conclusion::of(self.findings().any(|finding| finding.fails(self.strict)), false)
    }

    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.tools().flat_map(|tool| &tool.findings)
    }

    /// What was not checked.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for Linted { list, tools } in &self.files {
            let file = &list.source;
            if !list.hosted.is_empty() {
                notes.push(format!(
                    "these tools have no definition in {file}, so they were not checked: {}.",
                    list.hosted.join(", ")
                ));
            } else if tools.is_empty() {
                notes.push(format!("{file} holds no tool."));
            }
            if list.is_one_page {
                notes.push(format!("{file} has a nextCursor, so it is one page of a longer list. `lint --mcp` reads all pages from the server."));
            }
        }
        if !self.unused_classes.is_empty() {
            notes.push(format!(
                "--classes names tools that are not there: {}.",
                self.unused_classes.join(", ")
            ));
        }
        notes
    }

    fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.files.iter().flat_map(|file| &file.tools)
    }
}

impl Report for LintReport {
    fn document(&self) -> Document {
        let mut document = Document::default();
        for Linted { list, tools } in self.files.iter().filter(|file| !file.tools.is_empty()) {
            document.title(format!("{}: {}", list.source, count(tools.len() as u64, "tool")));
            // Tools with the very same finding share one explanation.
            let mut alike: BTreeMap<_, Vec<&Tool>> = BTreeMap::new();
            for tool in tools {
                for finding in &tool.findings {
                    alike.entry((finding, tool.is_guess(finding))).or_default().push(tool);
                }
            }
            for ((finding, _), tools) in alike {
                add_explanation(&mut document, finding, &tools);
            }
        }
        for note in self.notes() {
            document.note(note);
        }
        let mut classes = Vec::new();
        for class in SideEffects::ALL.iter().copied().map(Some).chain([None]) {
            let tools = self.tools().filter(|tool| tool.side_effects == class).count();
            if tools > 0 {
                classes.push(vec![Cell::text(class_name(class)), Cell::number(tools)]);
            }
        }
        document.table(["Side effects", "Tools"], classes);
        document.assumes(&assumes(self.tools()));
        let total = |level: Level| {
            count(self.findings().filter(|finding| finding.level() == level).count() as u64, level.name())
        };
        document.paragraph(format!("{}, {}.", total(Level::Error), total(Level::Warning)));
        document
    }

    fn json(&self) -> impl Serialize {
        let describe = |tool: &Tool, finding: &Finding| FindingJson {
            guess: tool.is_guess(finding),
            pattern: if let Finding::UnstableKey(wording) = finding { Some(wording.pattern) } else { None },
            rule: finding.rule(),
            level: finding.level(),
            advice: advice(finding),
        };
        let mut tools = Vec::new();
        for linted in &self.files {
            for tool in &linted.tools {
                tools.push(ToolJson {
                    name: &tool.name,
                    file: &linted.list.source,
                    side_effects: class_name(tool.side_effects),
                    looks_like_write: tool.is_guessed_write,
                    findings: tool.findings.iter().map(|finding| describe(tool, finding)).collect(),
                });
            }
        }
        LintJson { tools, notes: self.notes(), assumes: assumes(self.tools()) }
    }

    fn suites(&self) -> Vec<Suite> {
        let mut suites = Vec::new();
        for linted in &self.files {
            let cases = linted.tools.iter().map(|tool| case(tool, self.strict)).collect();
            suites.push(Suite { name: linted.list.source.clone(), cases, assumes: assumes(&linted.tools) });
        }
        suites
    }
}

fn case(tool: &Tool, strict: bool) -> Case {
    let mut details = Document::default();
    let mut failed_rules = Vec::new();
    for finding in &tool.findings {
        add_explanation(&mut details, finding, &[tool]);
        if finding.fails(strict) {
            failed_rules.push(finding.rule());
        }
    }
    let problem =
        if failed_rules.is_empty() { None } else { Some((Problem::Failure, failed_rules.join(", "))) };
    Case { name: tool.name.clone(), problem, details }
}

#[derive(Serialize)]
struct LintJson<'a> {
    tools: Vec<ToolJson<'a>>,
    notes: Vec<String>,
    assumes: Vec<String>,
}

#[derive(Serialize)]
struct ToolJson<'a> {
    name: &'a str,
    file: &'a str,
    side_effects: &'static str,
    looks_like_write: bool,
    findings: Vec<FindingJson>,
}

#[derive(Serialize)]
struct FindingJson {
    rule: &'static str,
    level: Level,
    guess: bool,
    pattern: Option<&'static str>,
    #[serde(flatten)]
    advice: Advice,
}
