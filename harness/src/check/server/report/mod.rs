//! The report of `check-server` and `check-worker`: a row for each probe, and the story of each that did not pass.
//!
//! It puts what was judged into words, and decides nothing. Each finding has one cause and one fix,
//! which every format shares. What the server printed is quoted only through its `Secrets`.
//!
//! For example, `KeyLostInRestart` becomes the row `restart  2  fail`, the steps of that probe,
//! "the key was forgotten in the restart", and a command that ends in `--probe restart`.

mod advice;
mod assumes;
pub mod recorded;
mod steps;
mod story;

use serde::Serialize;
use serde_json::{Value, json};

use self::advice::{about, advice, tone, tool_fix};
use self::story::{amount, request_text, story_lines};
use super::judge::{
    CountOf, EffectSource, Grade, Likeness, Probe, ProbeFinding, Probed, ServerChecked, StepResult,
};
use crate::check::job::CallFlag;
use crate::check::secrets::Invocation;
use crate::core::input::{Word, duration, word};
use crate::core::report::Report;
use crate::core::report::document::{Block, Card, Case, Cell, Document, Problem, Section, Suite, Tone, Unit};
use crate::core::report::views::phrase::{command, count};
use crate::core::report::views::run::{TICKETS, steps_json};
use crate::core::study::Conclusion;

const WEAKER: &str = "effects were judged by the IDs in the replies. That is weaker evidence, since a service can repeat an ID and \
                      still write again. Add --list-url or --count-cmd.";

const FALSE_HINT: &str = "the tool's `idempotentHint` is false: the same call twice wrote twice. A client may retry it on the strength of that hint, \
                          so remove the hint or make it true.";

const NEEDS_200: &str = "a plain request failed when the stand-in answered 201, so it answered 200. If your real service answers 201, the server takes that success for an error.";

pub struct ServerReport {
    /// The URL, with a command its path, or words such as "the worker".
    pub subject: String,
    pub checked: ServerChecked,
    pub invocation: Invocation,
    /// The stand-in answered writes with 200, because the server failed on 201.
    pub needs_200: bool,
    /// What the result rests on because of a flag, whatever the program did.
    pub assumed_by_flags: Vec<String>,
}

impl Report for ServerReport {
    fn document(&self) -> Document {
        let mut document = Document { hides_times: true, ..Document::default() };
        self.add_table(&mut document);
        for probed in self.findings() {
            self.add_story(&mut document, probed);
        }
        document.repeat_table_here();
        self.add_notes(&mut document);
        self.add_conclusion(&mut document);
        document
    }

    fn json(&self) -> impl Serialize {
        let is_guessed = self.checked.source == EffectSource::ReplyIds;
        let design = |likeness: Likeness| json!({"design": likeness.design, "command": weakness(&likeness)});
        let probes: Vec<Value> = self.checked.probed.iter().map(|probed| self.probe_json(probed)).collect();
        json!({
            "evidence": if is_guessed { "reply-ids" } else { "counted" },
            "note": is_guessed.then_some(WEAKER),
            "writes": self.checked.writes,
            "steps": self.checked.steps.all.iter().map(|step| &step.name).collect::<Vec<_>>(),
            "warnings": self.warnings(),
            "assumes": self.assumes(),
            "behaves_like": self.checked.likeness().map(design),
            "probes": probes,
        })
    }

    fn sections(&self) -> Vec<Section> {
        let mut overview = Section::default();
        self.add_table(&mut overview.before);
        self.add_notes(&mut overview.before);
        self.add_conclusion(&mut overview.before);
        let mut sections = vec![overview];
        for probed in self.findings().chain(self.checked.with(Grade::Pass)) {
            sections.push(Section { cards: vec![self.card(probed)], ..Section::default() });
        }
        sections
    }

    fn caveat(&self) -> &'static str {
        if self.checked.is_worker {
            "A real worker met these probes, once. That is no proof about production."
        } else {
            "A real server met these probes, once. That is no proof about production."
        }
    }

    fn suites(&self) -> Vec<Suite> {
        let mut cases: Vec<Case> = self.checked.probed.iter().map(|probed| self.case(probed)).collect();
        if self.checked.terms.is_strict && !self.warnings().is_empty() {
            let problem = Some((Problem::Failure, self.warnings().join(" ")));
            cases.push(Case { name: "warnings".to_owned(), problem, details: Document::default() });
        }
        vec![Suite { name: self.command_name().to_owned(), cases, assumes: self.assumes() }]
    }
}

fn row(probed: &Probed) -> Vec<Cell> {
    let Probed { probe, finding, effects, volleys, story, .. } = probed;
    let effects = match effects {
        Some(effects) => Cell::number(effects),
        None => Cell::number("-"),
    };
    let grade = finding.grade();
    let verdict = match (finding, volleys) {
        (ProbeFinding::NotRun(why), _) => format!("{grade}, {why}"),
        (_, Some(volleys)) => format!("{grade}, after {}", count((*volleys).into(), "volley")),
        _ if !probed.steps.is_empty() => format!("{grade}, {}", steps::extent(probed)),
        _ => grade.to_string(),
    };
    // A probe that had nothing to tell has no card to lead to.
    let name = if story.steps.is_empty() { Cell::text(probe) } else { Cell::text(probe).link(probe) };
    vec![name, effects, Cell::text(verdict).tone(tone(grade))]
}

/// The command that shows where the design goes wrong.
fn weakness(likeness: &Likeness) -> Option<String> {
    Some(command("scenario", [likeness.weakness?, "--server", likeness.design]))
}

impl ServerReport {
    pub fn conclusion(&self) -> Conclusion {
        self.checked.conclusion(!self.warnings().is_empty())
    }

    fn command_name(&self) -> &'static str {
        if self.checked.is_worker { "check-worker" } else { "check-server" }
    }

    /// Those that belong to no probe.
    fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<String> = self.checked.unmatched_flags.iter().map(CallFlag::warning).collect();
        if self.checked.has_false_annotation() {
            warnings.push(FALSE_HINT.to_owned());
        }
        if self.needs_200 {
            warnings.push(NEEDS_200.to_owned());
        }
        if let Some(problem) = &self.checked.stray_output {
            warnings.push(self.invocation.secrets.hide(problem));
        }
        for database in self.checked.unused_databases() {
            warnings.push(format!("no step went through {database}, so nothing there was disturbed. If the program does use it, it has to read the URL from that variable."));
        }
        warnings
    }

    fn findings(&self) -> impl Iterator<Item = &Probed> {
        self.checked.probed.iter().filter(|probed| {
            probed.finding != ProbeFinding::Passed
                && !(probed.story.steps.is_empty() && probed.steps.is_empty())
        })
    }

    fn assumes(&self) -> Vec<String> {
        assumes::sentences(&self.checked, &self.invocation, &self.assumed_by_flags)
    }

    /// The cause and the fix.
    fn advice(&self, probed: &Probed) -> (Option<String>, Option<String>) {
        let general = self.general_advice(&probed.finding);
        let Some(worst) = probed.worst_step().filter(|worst| worst.finding == probed.finding) else {
            return general;
        };
        let (cause, fix) = steps::advice(&self.checked, worst, general);
        (cause.map(|cause| cause + &steps::elsewhere(&self.checked.steps, probed, worst)), fix)
    }

    fn general_advice(&self, finding: &ProbeFinding) -> (Option<String>, Option<String>) {
        let (mut cause, mut fix) = advice(finding, &self.invocation.secrets);
        if let Some(cause) = &mut cause
            && matches!(finding.grade(), Grade::Fail | Grade::Inconclusive)
        {
            *cause += &CallFlag::suspicion(&self.checked.unmatched_flags, finding.is_duplicate());
        }
        if self.invocation.has_flag("--mcp") {
            fix = tool_fix(finding).or(fix);
        }
        (cause, fix.map(str::to_owned))
    }

    fn reproduce(&self, probe: Probe) -> String {
        self.invocation.repeat(self.command_name(), &[], &["--probe".to_owned(), probe.to_string()])
    }

    fn add_table(&self, document: &mut Document) {
        document.title(format!("Idempotency of {}", self.subject));
        let checked = &self.checked;
        let plain = if checked.is_worker { "job" } else { "request" };
        let rows = checked.counted.iter().filter(|tally| tally.of != CountOf::Counter).map(amount);
        let effects: Vec<String> = rows.chain(checked.writes.iter().cloned()).collect();
        if !effects.is_empty() {
            let place = if effects.len() == checked.writes.len() { " downstream" } else { "" };
            let effects = word::list(effects, "and");
            document.paragraph(format!("One effect is what a plain {plain} writes{place}: {effects}."));
        }
        if checked.probed.iter().any(|probed| !probed.steps.is_empty()) {
            let names = checked.steps.all.iter().map(|step| format!("`{}`", step.name));
            document.paragraph(format!("The steps of a plain {plain}: {}.", word::list(names, "and")));
        }
        document.table(["Probe", "Effects", "Verdict"], self.checked.probed.iter().map(row));
    }

    fn add_story(&self, document: &mut Document, probed: &Probed) {
        document.heading(probed.probe.name(), probed.finding.grade().name());
        if !probed.steps.is_empty() {
            steps::add_table(document, &self.checked.steps, probed);
        }
        if !probed.story.steps.is_empty() {
            document.push(Block::Trace(story_lines(&probed.story)));
        }
        self.add_advice(document, probed);
    }

    fn add_advice(&self, document: &mut Document, probed: &Probed) {
        let grade = probed.finding.grade();
        let (cause, fix) = self.advice(probed);
        if let Some(cause) = cause {
            document.explanation("Cause", tone(grade), cause);
        }
        if let Some(fix) = fix {
            document.explanation("Fix", Tone::Plain, fix);
        }
        self.invocation.secrets.add_stderr(document, &probed.stderr);
        if self.checked.is_failure(probed) {
            document.push(Block::Command("Reproduce", self.reproduce(probed.probe)));
        }
    }

    fn add_notes(&self, document: &mut Document) {
        for warning in self.warnings() {
            if warning == FALSE_HINT {
                document.labelled("Annotation", Tone::Bad, warning);
            } else {
                document.labelled("Warning", Tone::Warning, format!("{}.", warning.trim_end_matches('.')));
            }
        }
        if self.checked.source == EffectSource::ReplyIds {
            document.note(WEAKER);
        }
        if let Some(likeness) = self.checked.likeness() {
            document.labelled("Design", Tone::Plain, format!("the server behaves like {}.", likeness.design));
            if let Some(command) = weakness(&likeness) {
                document.push(Block::Command("See its weakness", command));
            }
        }
    }

    fn add_conclusion(&self, document: &mut Document) {
        let checked = &self.checked;
        document.assumes(&self.assumes());
        let failed = checked.failed();
        if let Some(first) = failed.first() {
            let names = word::list(failed.iter().map(|probed| probed.probe), "and");
            let has_warned = failed.iter().any(|probed| probed.finding.grade() == Grade::Warn);
            let strictly = if has_warned { " With --strict, a warning fails too." } else { "" };
            document.labelled("Failed", Tone::Bad, format!("{names}.{strictly}"));
            document.push(Block::Command("Start with", self.reproduce(first.probe)));
        } else if self.conclusion() == Conclusion::Failed {
            document.labelled("Failed", Tone::Bad, "with --strict, the warning above fails the check.");
        } else if let Some(first) = checked.with(Grade::Inconclusive).first()
            && let (Some(cause), _) = self.advice(first)
        {
            document.labelled("Inconclusive", Tone::Warning, cause);
        } else if self.conclusion() == Conclusion::Inconclusive {
            document.labelled("Inconclusive", Tone::Warning, "every probe was skipped.");
        } else {
            let ran = count((checked.probed.len() - checked.with(Grade::Skipped).len()) as u64, "probe");
            let warnings = count(checked.with(Grade::Warn).len() as u64, "warning");
            let accepted = match word::list(&checked.accepted, "and") {
                probes if probes.is_empty() => probes,
                probes => format!(", apart from what is accepted in {probes}"),
            };
            let waited = match checked.source {
                EffectSource::ReplyIds => String::new(),
                _ => format!(" It waited {} for late effects.", duration::show(checked.terms.patience)),
            };
            document.labelled("Passed", Tone::Good, format!("{ran}, with {warnings}{accepted}.{waited}"));
        }
    }

    fn card(&self, probed: &Probed) -> Card {
        let grade = probed.finding.grade();
        let mut notes = Document::default();
        if !probed.steps.is_empty() {
            steps::add_table(&mut notes, &self.checked.steps, probed);
        }
        self.add_advice(&mut notes, probed);
        let effects = probed.effects.unwrap_or(0);
        Card {
            anchor: probed.probe.to_string(),
            title: probed.probe.to_string(),
            about: about(probed.probe).to_owned(),
            count: effects,
            unit: Unit { one: "effect", many: "effects", so_far: "so far", ..TICKETS },
            facts: Vec::new(),
            verdict: grade.name(),
            tone: tone(grade),
            failure: None,
            lines: story_lines(&probed.story),
            receipt: None,
            receipt_heading: "Receipt",
            notes,
        }
    }

    fn case(&self, probed: &Probed) -> Case {
        let mut details = Document::default();
        self.add_story(&mut details, probed);
        if self.checked.source == EffectSource::ReplyIds {
            details.note(WEAKER);
        }
        // A report for a CI system gets passed around, and a log may hold secrets.
        details.blocks.retain(|block| !matches!(block, Block::Excerpt(..)));
        let cause = self.advice(probed).0.unwrap_or_default();
        let problem = match probed.finding.grade() {
            Grade::Warn if !self.checked.is_failure(probed) => None,
            Grade::Fail | Grade::Warn if self.checked.accepted.contains(&probed.probe) => {
                Some((Problem::Skipped, format!("accepted: {cause}")))
            }
            Grade::Pass => None,
            Grade::Fail | Grade::Warn => Some((Problem::Failure, cause)),
            Grade::Inconclusive => Some((Problem::Error, cause)),
            Grade::Skipped => Some((Problem::Skipped, cause)),
        };
        Case { name: probed.probe.to_string(), problem, details }
    }

    fn probe_json(&self, probed: &Probed) -> Value {
        let (cause, fix) = self.advice(probed);
        let mut exchanges = Vec::new();
        for exchange in probed.story.exchanges() {
            let status = exchange.status().filter(|_| exchange.tool_reply.is_none());
            exchanges
                .push(json!({"request": request_text(exchange.sent), "status": status, "id": exchange.id}));
        }
        let step_json =
            |result: &StepResult| steps::json(&self.checked, result, self.general_advice(&result.finding));
        json!({
            "name": probed.probe,
            "verdict": probed.finding.grade(),
            "effects": probed.effects,
            "volleys": probed.volleys,
            "cause": cause,
            "fix": fix,
            "steps": probed.steps.iter().map(step_json).collect::<Vec<_>>(),
            "exchanges": exchanges,
            "trace": steps_json(story_lines(&probed.story)),
        })
    }
}
