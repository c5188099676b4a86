//! The report of `check-server`: a row for each probe, and the story of each that did not pass.
//!
//! It puts what was judged into words, and decides nothing. Each finding has one cause and one fix,
//! which every format shares. What the server printed is quoted only through its `Secrets`.
//!
//! For example, `KeyLostInRestart` becomes the row `restart  2  fail`, the steps of that probe,
//! "the key was forgotten in the restart", and a command that ends in `--probe restart`.

mod advice;
mod assumes;
pub mod recorded;
mod story;

use serde::Serialize;
use serde_json::{Value, json};

use self::advice::{about, advice, tool_fix};
use self::story::{request_text, story_lines};
use super::judge::{EffectSource, Grade, Likeness, Probe, ProbeFinding, Probed, ServerChecked};
use crate::check::job::CallFlag;
use crate::check::secrets::Invocation;
use crate::core::input::{Word, word};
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
    /// The URL, or with a command its path.
    pub url: String,
    pub checked: ServerChecked,
    pub invocation: Invocation,
    /// The stand-in answered writes with 200, because the server failed on 201.
    pub needs_200: bool,
}

fn tone(grade: Grade) -> Tone {
    match grade {
        Grade::Pass => Tone::Good,
        Grade::Fail => Tone::Bad,
        Grade::Warn | Grade::Inconclusive => Tone::Warning,
        Grade::Skipped => Tone::Plain,
    }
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
        let mut warnings: Vec<String> = self.checked.unmatched_flags.iter().map(CallFlag::warning).collect();
        if self.checked.has_false_annotation() {
            warnings.push(FALSE_HINT.to_owned());
        }
        if self.needs_200 {
            warnings.push(NEEDS_200.to_owned());
        }
        warnings.extend(self.stray_output());
        let design = |likeness: Likeness| json!({"design": likeness.design, "command": weakness(&likeness)});
        let probes: Vec<Value> = self.checked.probed.iter().map(|probed| self.probe_json(probed)).collect();
        json!({
            "evidence": if is_guessed { "reply-ids" } else { "counted" },
            "note": is_guessed.then_some(WEAKER),
            "writes": self.checked.writes,
            "warnings": warnings,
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
        "A real server met these probes, once. That is no proof about production."
    }

    fn suites(&self) -> Vec<Suite> {
        let cases = self.checked.probed.iter().map(|probed| self.case(probed)).collect();
        vec![Suite { name: "check-server".to_owned(), cases, assumes: self.assumes() }]
    }
}

fn row(Probed { probe, finding, effects, volleys, story, .. }: &Probed) -> Vec<Cell> {
    let effects = match effects {
        Some(effects) => Cell::number(effects),
        None => Cell::number("-"),
    };
    let grade = finding.grade();
    let verdict = match (finding, volleys) {
        (ProbeFinding::NotRun(why), _) => format!("{grade}, {why}"),
        (_, Some(volleys)) => format!("{grade}, after {}", count((*volleys).into(), "volley")),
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
    fn findings(&self) -> impl Iterator<Item = &Probed> {
        self.checked
            .probed
            .iter()
            .filter(|probed| probed.finding != ProbeFinding::Passed && !probed.story.steps.is_empty())
    }

    fn assumes(&self) -> Vec<String> {
        assumes::sentences(&self.checked, &self.invocation)
    }

    /// The cause and the fix.
    fn advice(&self, finding: &ProbeFinding) -> (Option<String>, Option<&'static str>) {
        let (mut cause, mut fix) = advice(finding, &self.invocation.secrets);
        if let Some(cause) = &mut cause
            && matches!(finding.grade(), Grade::Fail | Grade::Inconclusive)
        {
            *cause += &CallFlag::suspicion(&self.checked.unmatched_flags, finding.is_duplicate());
        }
        if self.invocation.has_flag("--mcp") {
            fix = tool_fix(finding).or(fix);
        }
        (cause, fix)
    }

    fn reproduce(&self, probe: Probe) -> String {
        self.invocation.repeat("check-server", &[], &["--probe".to_owned(), probe.to_string()])
    }

    fn stray_output(&self) -> Option<String> {
        Some(self.invocation.secrets.hide(self.checked.stray_output.as_ref()?))
    }

    fn add_table(&self, document: &mut Document) {
        document.title(format!("Idempotency of {}", self.url));
        if !self.checked.writes.is_empty() {
            document.paragraph(format!(
                "One effect is what a plain request writes downstream: {}.",
                word::list(&self.checked.writes, "and")
            ));
        }
        document.table(["Probe", "Effects", "Verdict"], self.checked.probed.iter().map(row));
    }

    fn add_story(&self, document: &mut Document, probed: &Probed) {
        document.heading(probed.probe.name(), probed.finding.grade().name());
        if !probed.story.steps.is_empty() {
            document.push(Block::Trace(story_lines(&probed.story)));
        }
        self.add_advice(document, probed);
    }

    fn add_advice(&self, document: &mut Document, probed: &Probed) {
        let grade = probed.finding.grade();
        let (cause, fix) = self.advice(&probed.finding);
        if let Some(cause) = cause {
            document.explanation("Cause", tone(grade), cause);
        }
        if let Some(fix) = fix {
            document.explanation("Fix", Tone::Plain, fix);
        }
        self.invocation.secrets.add_stderr(document, &probed.stderr);
        if grade == Grade::Fail {
            document.push(Block::Command("Reproduce", self.reproduce(probed.probe)));
        }
    }

    fn add_notes(&self, document: &mut Document) {
        for flag in &self.checked.unmatched_flags {
            document.labelled("Warning", Tone::Warning, flag.warning());
        }
        if self.needs_200 {
            document.labelled("Warning", Tone::Warning, NEEDS_200);
        }
        if self.checked.source == EffectSource::ReplyIds {
            document.note(WEAKER);
        }
        if self.checked.has_false_annotation() {
            document.labelled("Annotation", Tone::Bad, FALSE_HINT);
        }
        if let Some(problem) = self.stray_output() {
            document.labelled("Warning", Tone::Warning, format!("{problem}."));
        }
        if let [first, _, ..] = &self.checked.writes[..] {
            document.note(format!("every write was counted, but only {first} was held or made to fail. Name another with --submit to test that one."));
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
            document.labelled("Failed", Tone::Bad, format!("{names}."));
            document.push(Block::Command("Start with", self.reproduce(first.probe)));
        } else if let Some(first) = checked.with(Grade::Inconclusive).first()
            && let (Some(cause), _) = self.advice(&first.finding)
        {
            document.labelled("Inconclusive", Tone::Warning, cause);
        } else if checked.conclusion() == Conclusion::Inconclusive {
            document.labelled("Inconclusive", Tone::Warning, "every probe was skipped.");
        } else {
            let ran = count((checked.probed.len() - checked.with(Grade::Skipped).len()) as u64, "probe");
            let warnings = count(checked.with(Grade::Warn).len() as u64, "warning");
            let accepted = match word::list(&checked.accepted, "and") {
                probes if probes.is_empty() => probes,
                probes => format!(", apart from what is accepted in {probes}"),
            };
            document.labelled("Passed", Tone::Good, format!("{ran}, with {warnings}{accepted}."));
        }
    }

    fn card(&self, probed: &Probed) -> Card {
        let grade = probed.finding.grade();
        let mut notes = Document::default();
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
            lines: story_lines(&probed.story),
            receipt: None,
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
        let cause = self.advice(&probed.finding).0.unwrap_or_default();
        let problem = match probed.finding.grade() {
            Grade::Pass | Grade::Warn => None,
            Grade::Fail if self.checked.accepted.contains(&probed.probe) => {
                Some((Problem::Skipped, format!("accepted: {cause}")))
            }
            Grade::Fail => Some((Problem::Failure, cause)),
            Grade::Inconclusive => Some((Problem::Error, cause)),
            Grade::Skipped => Some((Problem::Skipped, cause)),
        };
        Case { name: probed.probe.to_string(), problem, details }
    }

    fn probe_json(&self, probed: &Probed) -> Value {
        let (cause, fix) = self.advice(&probed.finding);
        let mut exchanges = Vec::new();
        for exchange in probed.story.exchanges() {
            let status = exchange.status().filter(|_| exchange.tool_reply.is_none());
            exchanges
                .push(json!({"request": request_text(exchange.sent), "status": status, "id": exchange.id}));
        }
        json!({
            "name": probed.probe,
            "verdict": probed.finding.grade(),
            "effects": probed.effects,
            "volleys": probed.volleys,
            "cause": cause,
            "fix": fix,
            "exchanges": exchanges,
            "trace": steps_json(story_lines(&probed.story)),
        })
    }
}
