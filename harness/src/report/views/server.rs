//! The report of `check-server`.

use serde_json::{Value, json};

use super::narrate::status_line;
use super::phrase::{command, count};
use super::redact::redact;
use crate::error::Exit;
use crate::input::{Word, word};
use crate::live::check::server::{Exchange, Grade, ProbeFinding, Probed, Sent};
use crate::model::trace::{Answer, NoAnswer};
use crate::report::document::{Block, Cell, Document, Tone};
use crate::report::formats::junit::{Case, Problem, Suite};
use crate::report::{JSON_FORMAT, Report};

const WEAKER: &str = "effects were judged by the IDs in the replies. That is weaker evidence, since a service can repeat an ID and \
                      still write again. Add --list-url or --count-cmd.";

pub struct ServerReport {
    pub url: String,
    pub probed: Vec<Probed>,
    /// Effects were counted, not guessed from IDs.
    pub counted: bool,
    /// Those of this invocation, for repeating one probe.
    pub flags: Vec<String>,
}

/// The cause and the fix.
fn advice(finding: &ProbeFinding) -> Option<(String, &'static str)> {
    let (cause, fix) = match finding {
        ProbeFinding::Passed => return None,
        ProbeFinding::NotAsked(flag) => return Some((format!("it needs {flag}."), "")),
        ProbeFinding::Untested(why) => return Some((format!("{why}."), "")),
        ProbeFinding::WroteAgain => (
            "one key made more than one effect.",
            "Record the key before the work starts, and finish the work and store its reply even if the client has gone.",
        ),
        ProbeFinding::RacedIntoDuplicates => (
            "requests that arrived together all found the key unused.",
            "Claim the key in one atomic step, such as an insert under a unique index, and answer 409 while it runs.",
        ),
        ProbeFinding::RanOtherBody => (
            "the same key with another body was run.",
            "Store a hash of the request with the key, and answer 422 when it differs.",
        ),
        ProbeFinding::ReplayedForOtherBody => (
            "another body was answered with the first request's success, and never run.",
            "Store a hash of the request with the key, and answer 422 when it differs.",
        ),
        ProbeFinding::KeyStuck => (
            "the key stayed busy, so the client can never learn the result.",
            "Store an outcome for the key on every way out of the handler, errors and cancellation too. If your lock just takes longer, raise --patience.",
        ),
        ProbeFinding::SecondKeyIgnored => (
            "two keys with the same body made only one effect.",
            "Tell requests apart by their key, not by their content.",
        ),
        ProbeFinding::ReplayedToOtherUser => {
            ("one user's key got another user's reply.", "Look keys up together with the caller's identity.")
        }
        ProbeFinding::RanAgainAfterFailure => (
            "the handler failed after its write, and the retry wrote again.",
            "Commit the write and the key in one transaction, or store the failure and replay it.",
        ),
        ProbeFinding::RepeatNotReplayed => (
            "nothing was written twice, but the retry did not get the first success back.",
            "Store the first reply and return it for a repeat.",
        ),
        ProbeFinding::RefusedWithout422 => (
            "another body under the same key was refused, but not with 422.",
            "Answer 422, so that clients can tell this from an error worth retrying.",
        ),
        ProbeFinding::ErrorsUnderLoad => (
            "there was one effect, but some requests got a server error or no answer.",
            "Answer 409 while the key's first request runs.",
        ),
        ProbeFinding::NoOverlap => (
            "the service was too quick for the requests to be seen overlapping, so a race may have been missed.",
            "Run it again with a handler that takes 100 ms or more.",
        ),
        ProbeFinding::FirstWriteUnseen => (
            "the request that was hung up on has no ID, so a second write would not show.",
            "Add --list-url or --count-cmd.",
        ),
        ProbeFinding::OtherWriteUnseen => (
            "the other user's reply has another ID, but no write of theirs was counted.",
            "Count the items of both users, or check by hand that the reply is their own.",
        ),
        ProbeFinding::KeysSharedByUsers => (
            "no reply leaked, but the other user was refused.",
            "Check that this user may write, and look keys up together with the caller's identity.",
        ),
    };
    Some((cause.to_owned(), fix))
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
        Answer::Status { code, .. } => {
            status_line(code)
                + &exchange.id.as_ref().map(|id| format!(", ID {}", word::clip(id, 60))).unwrap_or_default()
        }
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

impl ServerReport {
    pub fn exit(&self) -> Exit {
        let tested_nothing = self.with(Grade::Skipped).len() == self.probed.len();
        Exit::of(
            !self.with(Grade::Fail).is_empty(),
            tested_nothing || !self.with(Grade::Inconclusive).is_empty(),
        )
    }

    fn with(&self, grade: Grade) -> Vec<&Probed> {
        self.probed.iter().filter(|probed| probed.finding.grade() == grade).collect()
    }

    fn reproduce(&self, probed: &Probed) -> String {
        command(
            [
                vec!["check-server".to_owned()],
                redact(&self.flags),
                vec!["--probe".to_owned(), probed.probe.to_string()],
            ]
            .concat(),
        )
    }

    fn tell(&self, document: &mut Document, probed: &Probed) {
        let grade = probed.finding.grade();
        document.heading(probed.probe.name(), grade.name());
        let lines: Vec<(&str, String)> =
            probed.exchanges.iter().map(|it| (request_text(it.sent), reply_text(it))).collect();
        let rows = lines
            .chunk_by(PartialEq::eq)
            .map(|alike| vec![Cell::text(alike[0].0), Cell::number(alike.len()), Cell::text(&alike[0].1)]);
        document.table(["Request", "Times", "Reply"], rows);
        if let Some((cause, fix)) = advice(&probed.finding) {
            document.labelled("Cause", tone(grade), cause);
            if !fix.is_empty() {
                document.labelled("Fix", Tone::Plain, fix);
            }
        }
        if grade == Grade::Fail {
            document.push(Block::Command("Reproduce", self.reproduce(probed)));
        }
    }
}

impl Report for ServerReport {
    fn document(&self) -> Document {
        let mut document = Document::default();
        document.title(format!("Idempotency of {}", self.url));
        let rows = self.probed.iter().map(|Probed { probe, finding, effects, .. }| {
            let needs = if let ProbeFinding::NotAsked(flag) = finding {
                format!(", needs {flag}")
            } else {
                String::new()
            };
            let verdict = Cell::text(format!("{}{needs}", finding.grade())).tone(tone(finding.grade()));
            vec![
                Cell::text(probe),
                Cell::number(effects.map_or_else(|| "-".to_owned(), |effects| effects.to_string())),
                verdict,
            ]
        });
        document.table(["Probe", "Effects", "Verdict"], rows);
        for probed in
            self.probed.iter().filter(|it| it.finding != ProbeFinding::Passed && !it.exchanges.is_empty())
        {
            self.tell(&mut document, probed);
        }
        if !self.counted {
            document.note(WEAKER);
        }
        let names = |grade| word::list(self.with(grade).iter().map(|it| it.probe), "and");
        match (
            self.with(Grade::Fail).first(),
            self.with(Grade::Inconclusive).first().and_then(|it| advice(&it.finding)),
        ) {
            (Some(first), _) => {
                document.labelled("Failed", Tone::Bad, format!("{}.", names(Grade::Fail)));
                document.push(Block::Command("Start with", self.reproduce(first)));
            }
            (None, Some((cause, _))) => document.labelled("Inconclusive", Tone::Warning, cause),
            (None, None) if self.exit() != Exit::Success => {
                document.labelled("Inconclusive", Tone::Warning, "every probe was skipped.")
            }
            (None, None) => {
                let (ran, warned) =
                    (self.probed.len() - self.with(Grade::Skipped).len(), self.with(Grade::Warn).len());
                document.labelled(
                    "Passed",
                    Tone::Good,
                    format!("{}, with {}.", count(ran as u64, "probe"), count(warned as u64, "warning")),
                );
            }
        }
        document
    }

    fn json(&self) -> Value {
        let probes = self.probed.iter().map(|probed| {
            let (cause, fix) = advice(&probed.finding).unzip();
            let exchanges = probed.exchanges.iter().map(|it| json!({"request": request_text(it.sent), "status": it.status(), "id": it.id}));
            json!({"name": probed.probe, "verdict": probed.finding.grade(), "effects": probed.effects, "cause": cause,
                   "fix": fix.filter(|fix| !fix.is_empty()), "exchanges": exchanges.collect::<Value>()})
        });
        let (evidence, note) = if self.counted { ("counted", None) } else { ("reply-ids", Some(WEAKER)) };
        json!({"format": JSON_FORMAT, "evidence": evidence, "note": note, "probes": probes.collect::<Value>()})
    }

    fn suites(&self) -> Vec<Suite> {
        let case = |probed: &Probed| {
            let mut details = Document::default();
            self.tell(&mut details, probed);
            if !self.counted {
                details.note(WEAKER);
            }
            let problem = match probed.finding.grade() {
                Grade::Pass | Grade::Warn => None,
                Grade::Fail => Some(Problem::Failure),
                Grade::Inconclusive => Some(Problem::Error),
                Grade::Skipped => Some(Problem::Skipped),
            };
            Case {
                name: probed.probe.to_string(),
                problem: problem.zip(advice(&probed.finding).map(|(cause, _)| cause)),
                details,
            }
        };
        vec![Suite { name: "check-server".to_owned(), cases: self.probed.iter().map(case).collect() }]
    }
}
