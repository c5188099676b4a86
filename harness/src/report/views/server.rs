//! The report of `check-server`: a row for each probe, and the requests of each that did not pass.

use serde::Serialize;

use super::phrase::{command, count, status_line};
use super::redact::redact;
use super::server_advice::{ProbeAdvice, advice};
use crate::input::{Word, word};
use crate::model::secret::Secrets;
use crate::model::trace::{Answer, NoAnswer};
use crate::report::Report;
use crate::report::document::{Block, Case, Cell, Document, Problem, Suite, Tone};
use crate::study::Conclusion;
use crate::study::server_check::{Exchange, Grade, Probe, ProbeFinding, Probed, Sent, ServerChecked};

const WEAKER: &str = "effects were judged by the IDs in the replies. That is weaker evidence, since a service can repeat an ID and \
                      still write again. Add --list-url or --count-cmd.";

pub struct ServerReport {
    pub url: String,
    pub checked: ServerChecked,
    /// Those of this invocation, for repeating one probe.
    pub flags: Vec<String>,
}

fn request_text(sent: Sent) -> &'static str {
    match sent {
        Sent::First => "A new key",
        Sent::Again => "The same again",
        Sent::Later => "The same, later",
        Sent::AtOnce => "One key, at once",
        Sent::HungUp => "A new key, hanging up early",
        Sent::OtherBody => "The same key, another body",
        Sent::OtherKey => "Another key, the same body",
        Sent::OtherUser => "The same, as the other user",
    }
}

fn reply_text(exchange: &Exchange) -> String {
    match exchange.answer {
        Answer::Status { code, .. } => match &exchange.id {
            Some(id) => format!("{}, ID {}", status_line(code), word::clip(id, 60)),
            None => status_line(code),
        },
        Answer::Nothing(NoAnswer::TimedOut) if exchange.sent == Sent::HungUp => "not waited for".to_owned(),
        Answer::Nothing(NoAnswer::Oversized) => "too large to read".to_owned(),
        Answer::Nothing(_) => "no answer".to_owned(),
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
        let mut document = Document::default();
        document.title(format!("Idempotency of {}", self.url));
        document.table(["Probe", "Effects", "Verdict"], self.checked.probed.iter().map(row));
        for probed in &self.checked.probed {
            if probed.finding != ProbeFinding::Passed && !probed.exchanges.is_empty() {
                self.add_story(&mut document, probed);
            }
        }
        document.repeat_table_here();
        if !self.checked.counted {
            document.note(WEAKER);
        }
        self.add_conclusion(&mut document);
        document
    }

    fn json(&self) -> impl Serialize {
        let probes = self.checked.probed.iter().map(ProbeJson::new).collect();
        if self.checked.counted {
            ServerJson { evidence: "counted", note: None, probes }
        } else {
            ServerJson { evidence: "reply-ids", note: Some(WEAKER), probes }
        }
    }

    fn suites(&self) -> Vec<Suite> {
        let cases = self.checked.probed.iter().map(|probed| self.case(probed)).collect();
        vec![Suite { name: "check-server".to_owned(), cases }]
    }
}

fn row(Probed { probe, finding, effects, .. }: &Probed) -> Vec<Cell> {
    let effects = match effects {
        Some(effects) => Cell::number(effects),
        None => Cell::number("-"),
    };
    let verdict = match finding {
        ProbeFinding::NotAsked(flag) => Cell::text(format!("{}, needs {flag}", finding.grade())),
        _ => Cell::text(finding.grade()),
    };
    vec![Cell::text(probe), effects, verdict.tone(tone(finding.grade()))]
}

impl ServerReport {
    fn reproduce(&self, probed: &Probed) -> String {
        let mut arguments = redact(&self.flags, &mut Secrets::default());
        arguments.extend(["--probe".to_owned(), probed.probe.to_string()]);
        command("check-server", arguments)
    }

    fn add_story(&self, document: &mut Document, probed: &Probed) {
        let grade = probed.finding.grade();
        document.heading(probed.probe.name(), grade.name());
        let lines: Vec<(&str, String)> = probed
            .exchanges
            .iter()
            .map(|exchange| (request_text(exchange.sent), reply_text(exchange)))
            .collect();
        let mut rows = Vec::new();
        for alike in lines.chunk_by(PartialEq::eq) {
            let (request, reply) = &alike[0];
            rows.push(vec![Cell::text(request), Cell::number(alike.len()), Cell::text(reply)]);
        }
        document.table(["Request", "Times", "Reply"], rows);
        if let Some(ProbeAdvice { cause, fix }) = advice(&probed.finding) {
            document.labelled("Cause", tone(grade), cause);
            if let Some(fix) = fix {
                document.labelled("Fix", Tone::Plain, fix);
            }
        }
        if grade == Grade::Fail {
            document.push(Block::Command("Reproduce", self.reproduce(probed)));
        }
    }

    fn add_conclusion(&self, document: &mut Document) {
        let checked = &self.checked;
        let failed = checked.with(Grade::Fail);
        if let Some(first) = failed.first() {
            let names = word::list(failed.iter().map(|probed| probed.probe), "and");
            document.labelled("Failed", Tone::Bad, format!("{names}."));
            document.push(Block::Command("Start with", self.reproduce(first)));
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

    fn case(&self, probed: &Probed) -> Case {
        let mut details = Document::default();
        self.add_story(&mut details, probed);
        if !self.checked.counted {
            details.note(WEAKER);
        }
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
    probes: Vec<ProbeJson<'a>>,
}

#[derive(Serialize)]
struct ProbeJson<'a> {
    name: Probe,
    verdict: Grade,
    effects: Option<u64>,
    cause: Option<String>,
    fix: Option<&'static str>,
    exchanges: Vec<ExchangeJson<'a>>,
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
        let exchanges = probed.exchanges.iter().map(|exchange| ExchangeJson {
            request: request_text(exchange.sent),
            status: exchange.status(),
            id: exchange.id.as_deref(),
        });
        let verdict = probed.finding.grade();
        Self {
            name: probed.probe,
            verdict,
            effects: probed.effects,
            cause,
            fix,
            exchanges: exchanges.collect(),
        }
    }
}
