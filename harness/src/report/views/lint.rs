//! The report of `lint`: each finding with its cause, its fix, and a command that shows the harm.

use serde::Serialize;

use super::phrase::count;
use crate::input::{Word, word};
use crate::report::Report;
use crate::report::document::{Block, Case, Cell, Document, Problem, Suite, Tone};
use crate::strategy::SideEffects;
use crate::study::lint::{Finding, Instability, Level, Linted, Tool};

pub struct LintReport {
    pub files: Vec<Linted>,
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
        Finding::Undeclared(value) => (
            match value {
                Some(value) => format!("`side_effects` is {}, which is not a class.", word::clip(value, 80)),
                None => "Nothing says whether a call changes anything, so a runtime cannot tell if a retry is safe.".to_owned(),
            },
            format!(
                "Set `side_effects` to {}, or add the MCP annotations `readOnlyHint` and `idempotentHint`.",
                word::list(SideEffects::ALL, "or")
            ),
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
        Finding::UnstableKey { instability, quote } => {
            let (what, strategies) = match instability {
                Instability::AttemptNumber => ("the attempt number in the key", "numbered-key,intent-key"),
                Instability::Time => ("the time in the key", "blind,intent-key"),
                Instability::NewEachRetry => ("a new key on each retry", "blind,intent-key"),
            };
            let cause = format!("\"{quote}\" seems to ask for {what}, so a retry looks like a new request.");
            (cause, format!("Reword it: {stable}."), strategies)
        }
    };
    Advice { cause, fix, command: format!("retrylab scenario response-lost --strategy {strategies}") }
}

fn add_explanation(document: &mut Document, finding: &Finding, tools: &[&str]) {
    let Advice { cause, fix, command } = advice(finding);
    let tone = if finding.level() == Level::Error { Tone::Bad } else { Tone::Warning };
    document.heading(format!("{} [{}]", finding.level(), finding.rule()), tools.join(", "));
    document.labelled("Cause", tone, cause);
    document.labelled("Fix", Tone::Plain, fix);
    document.push(Block::Command("See the harm", command));
}

fn class_name(class: Option<SideEffects>) -> &'static str {
    class.map_or("undeclared", Word::name)
}

impl LintReport {
    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.tools().flat_map(|tool| &tool.findings)
    }

    fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.files.iter().flat_map(|file| &file.tools)
    }
}

impl Report for LintReport {
    fn document(&self) -> Document {
        let mut document = Document::default();
        for Linted { file, tools, hosted } in &self.files {
            document.title(format!("{file}: {}", count(tools.len() as u64, "tool")));
            // Tools with the very same finding share one explanation.
            let mut findings: Vec<(&Finding, &str)> = tools
                .iter()
                .flat_map(|tool| tool.findings.iter().map(|finding| (finding, &*tool.name)))
                .collect();
            findings.sort_by_key(|(finding, _)| *finding);
            for alike in findings.chunk_by(|left, right| left.0 == right.0) {
                add_explanation(
                    &mut document,
                    alike[0].0,
                    &alike.iter().map(|(_, name)| *name).collect::<Vec<_>>(),
                );
            }
            if !hosted.is_empty() {
                document.note(format!(
                    "these tools have no definition in the file, so they were not checked: {}.",
                    hosted.join(", ")
                ));
            }
        }
        let mut classes = Vec::new();
        for class in SideEffects::ALL.iter().copied().map(Some).chain([None]) {
            let tools = self.tools().filter(|tool| tool.side_effects == class).count();
            if tools > 0 {
                classes.push(vec![Cell::text(class_name(class)), Cell::number(tools)]);
            }
        }
        document.table(["Side effects", "Tools"], classes);
        let total = |level: Level| {
            count(self.findings().filter(|finding| finding.level() == level).count() as u64, level.name())
        };
        document.paragraph(format!("{}, {}.", total(Level::Error), total(Level::Warning)));
        document
    }

    fn json(&self) -> impl Serialize {
        let describe = |finding: &Finding| FindingJson {
            rule: finding.rule(),
            level: finding.level(),
            advice: advice(finding),
        };
        let mut tools = Vec::new();
        for linted in &self.files {
            for tool in &linted.tools {
                tools.push(ToolJson {
                    name: &tool.name,
                    file: &linted.file,
                    side_effects: class_name(tool.side_effects),
                    findings: tool.findings.iter().map(describe).collect(),
                });
            }
        }
        LintJson { tools }
    }

    fn suites(&self) -> Vec<Suite> {
        let mut suites = Vec::new();
        for linted in &self.files {
            let cases = linted.tools.iter().map(|tool| case(tool, self.strict)).collect();
            suites.push(Suite { name: linted.file.clone(), cases });
        }
        suites
    }
}

fn case(tool: &Tool, strict: bool) -> Case {
    let mut details = Document::default();
    let mut failed_rules = Vec::new();
    for finding in &tool.findings {
        add_explanation(&mut details, finding, &[&tool.name]);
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
}

#[derive(Serialize)]
struct ToolJson<'a> {
    name: &'a str,
    file: &'a str,
    side_effects: &'static str,
    findings: Vec<FindingJson>,
}

#[derive(Serialize)]
struct FindingJson {
    rule: &'static str,
    level: Level,
    #[serde(flatten)]
    advice: Advice,
}
