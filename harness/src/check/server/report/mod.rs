//! The report of `check-server`: a row for each probe, and the story of each that did not pass.

mod advice;
mod story;

use serde::Serialize;

use self::advice::{ProbeAdvice, about, advice};
use self::story::{request_text, tell};
use super::judge::{EffectSource, Grade, Likeness, Probe, ProbeFinding, Probed, ServerChecked};
use crate::check::secrets::Secrets;
use crate::check::secrets::redact::{redact, redact_log};
use crate::core::input::{Word, word};
use crate::core::report::Report;
use crate::core::report::document::{Block, Card, Case, Cell, Document, Problem, Section, Suite, Tone, Unit};
use crate::core::report::views::phrase::{command, count};
use crate::core::report::views::run::{StepJson, TICKETS, steps_json};
use crate::core::study::Conclusion;

const WEAKER: &str = "effects were judged by the IDs in the replies. That is weaker evidence, since a service can repeat an ID and \
                      still write again. Add --list-url or --count-cmd.";

const FALSE_HINT: &str = "the tool's `idempotentHint` is false: the same call twice wrote twice. A client may retry it on the strength of that hint, \
                          so remove the hint or make it true.";

pub struct ServerReport {
    /// The URL, or with a command its path.
    pub url: String,
    pub checked: ServerChecked,
    pub invocation: ServerInvocation,
}

/// The command line of this check, without its secrets, for repeating one probe.
pub struct ServerInvocation {
    flags: Vec<String>,
    command: Vec<String>,
    secrets: Secrets,
}

impl ServerInvocation {
    pub fn new(flags: &[String], command: &[String], mut secrets: Secrets) -> Self {
        Self { flags: redact(flags, &mut secrets), command: redact(command, &mut secrets), secrets }
    }

    pub fn add_stderr(&self, document: &mut Document, stderr: &str) {
        if !stderr.trim().is_empty() {
            document.push(Block::Excerpt("The end of its stderr", redact_log(stderr, &self.secrets)));
        }
    }

    fn for_probe(&self, probe: Probe) -> String {
        let mut arguments = self.flags.clone();
        arguments.extend(["--probe".to_owned(), probe.to_string()]);
        if !self.command.is_empty() {
            arguments.push("--".to_owned());
            arguments.extend_from_slice(&self.command);
        }
        command("check-server", arguments)
    }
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
        ServerJson {
            evidence: if is_guessed { "reply-ids" } else { "counted" },
            note: if is_guessed { Some(WEAKER) } else { None },
            writes: &self.checked.writes,
            warnings: self
                .checked
                .has_false_annotation()
                .then_some(FALSE_HINT)
                .into_iter()
                .chain(self.checked.stray_output.as_deref())
                .collect(),
            behaves_like: self
                .checked
                .likeness()
                .map(|likeness| LikenessJson { design: likeness.design, command: weakness(&likeness) }),
            probes: self.checked.probed.iter().map(ProbeJson::new).collect(),
        }
    }

    fn sections(&self) -> Vec<Section> {
        let mut overview = Section::default();
        self.add_table(&mut overview.before);
        self.add_notes(&mut overview.before);
        self.add_conclusion(&mut overview.before);
        let passed = self.checked.with(Grade::Pass);
        let cards = self
            .findings()
            .chain(passed)
            .map(|probed| Section { cards: vec![self.card(probed)], ..Section::default() });
        std::iter::once(overview).chain(cards).collect()
    }

    fn caveat(&self) -> &'static str {
        "A real server met these probes, once. That is no proof about production."
    }

    fn suites(&self) -> Vec<Suite> {
        let cases = self.checked.probed.iter().map(|probed| self.case(probed)).collect();
        vec![Suite { name: "check-server".to_owned(), cases }]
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
            document.push(Block::Trace(tell(&probed.story)));
        }
        self.add_advice(document, probed);
    }

    fn add_advice(&self, document: &mut Document, probed: &Probed) {
        let grade = probed.finding.grade();
        if let Some(ProbeAdvice { cause, fix }) = advice(&probed.finding) {
            document.explanation("Cause", tone(grade), cause);
            if let Some(fix) = fix {
                document.explanation("Fix", Tone::Plain, fix);
            }
        }
        self.invocation.add_stderr(document, &probed.stderr);
        if grade == Grade::Fail {
            document.push(Block::Command("Reproduce", self.invocation.for_probe(probed.probe)));
        }
    }

    fn add_notes(&self, document: &mut Document) {
        if self.checked.source == EffectSource::ReplyIds {
            document.note(WEAKER);
        }
        if self.checked.has_false_annotation() {
            document.labelled("Annotation", Tone::Bad, FALSE_HINT);
        }
        if let Some(problem) = &self.checked.stray_output {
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
        let failed = checked.with(Grade::Fail);
        if let Some(first) = failed.first() {
            let names = word::list(failed.iter().map(|probed| probed.probe), "and");
            document.labelled("Failed", Tone::Bad, format!("{names}."));
            document.push(Block::Command("Start with", self.invocation.for_probe(first.probe)));
        } else if let Some(first) = checked.with(Grade::Inconclusive).first()
            && let Some(advice) = advice(&first.finding)
        {
            document.labelled("Inconclusive", Tone::Warning, advice.cause);
        } else if checked.conclusion() == Conclusion::Inconclusive {
            document.labelled("Inconclusive", Tone::Warning, "every probe was skipped.");
        } else {
            let ran = count((checked.probed.len() - checked.with(Grade::Skipped).len()) as u64, "probe");
            let warnings = count(checked.with(Grade::Warn).len() as u64, "warning");
            document.labelled("Passed", Tone::Good, format!("{ran}, with {warnings}."));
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
            lines: tell(&probed.story),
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
        let cause = advice(&probed.finding).map(|advice| advice.cause).unwrap_or_default();
        let problem = match probed.finding.grade() {
            Grade::Pass | Grade::Warn => None,
            Grade::Fail => Some((Problem::Failure, cause)),
            Grade::Inconclusive => Some((Problem::Error, cause)),
            Grade::Skipped => Some((Problem::Skipped, cause)),
        };
        Case { name: probed.probe.to_string(), problem, details }
    }
}

#[derive(Serialize)]
struct ServerJson<'a> {
    evidence: &'static str,
    note: Option<&'static str>,
    writes: &'a [String],
    warnings: Vec<&'a str>,
    behaves_like: Option<LikenessJson>,
    probes: Vec<ProbeJson<'a>>,
}

#[derive(Serialize)]
struct LikenessJson {
    design: &'static str,
    command: Option<String>,
}

#[derive(Serialize)]
struct ProbeJson<'a> {
    name: Probe,
    verdict: Grade,
    effects: Option<u64>,
    volleys: Option<u32>,
    cause: Option<String>,
    fix: Option<&'static str>,
    exchanges: Vec<ExchangeJson<'a>>,
    trace: Vec<StepJson>,
}

#[derive(Serialize)]
struct ExchangeJson<'a> {
    request: &'static str,
    status: Option<u16>,
    id: Option<&'a str>,
}

impl<'a> ProbeJson<'a> {
    fn new(probed: &'a Probed) -> Self {
        let (cause, fix) = match advice(&probed.finding) {
            Some(ProbeAdvice { cause, fix }) => (Some(cause), fix),
            None => (None, None),
        };
        let exchanges = probed.story.exchanges().map(|exchange| ExchangeJson {
            request: request_text(exchange.sent),
            status: exchange.status().filter(|_| exchange.tool_reply.is_none()),
            id: exchange.id.as_deref(),
        });
        Self {
            name: probed.probe,
            verdict: probed.finding.grade(),
            effects: probed.effects,
            volleys: probed.volleys,
            cause,
            fix,
            exchanges: exchanges.collect(),
            trace: steps_json(tell(&probed.story)),
        }
    }
}
