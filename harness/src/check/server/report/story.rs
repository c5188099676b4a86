//! Shows a probe of `check-server` as lines for a trace and a diagram: client, server and downstream.

use retrylab_mock_service::MILLISECOND;

use crate::check::server::judge::{CountOf, EffectCount, Exchange, ProbeStep, Sent, Story, ToolReply};
use crate::core::input::duration::show;
use crate::core::input::word::clip;
use crate::core::model::trace::{Answer, NoAnswer};
use crate::core::report::document::Actor::{Client, Downstream, Queue, Server, Worker};
use crate::core::report::document::{Actor, Line, Tone};
use crate::core::report::views::phrase::{count, status_line};

/// The longest run of lines that is looked for when a part of a story repeats.
const LONGEST_REPEAT: usize = 10;

pub(super) fn request_text(sent: Sent) -> &'static str {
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

pub(super) fn story_lines(story: &Story) -> Vec<Line> {
    let tenth = 100 * MILLISECOND;
    let mut keys = Vec::new();
    let mut first_is_open = false;
    let mut lines = Vec::new();
    let is_job = story.has(|step| matches!(step, ProbeStep::Enqueued));
    let (asker, program) = if is_job { (Queue, Worker) } else { (Client, Server) };
    for (at, step) in &story.steps {
        let mut line = step_line(step, (asker, program), &mut keys);
        match step {
            ProbeStep::Sent(sent) => first_is_open = *sent == Sent::First,
            ProbeStep::Got(reply) if reply.sent == Sent::First && !first_is_open => {
                line.text += " (the first request)"
            }
            _ => {}
        }
        lines.push(Line { at: at / tenth * tenth, ..line });
    }
    without_repeats(lines)
}

fn step_line<'a>(step: &'a ProbeStep, (asker, program): (Actor, Actor), keys: &mut Vec<&'a str>) -> Line {
    let fault = |actor, label: &str, text: &str| Line::new(actor, "fault", label, text).tone(Tone::Warning);
    match step {
        ProbeStep::Sent(sent) => sent_line(*sent),
        ProbeStep::Volley(copies) => Line::new(
            Client,
            "submit",
            format!("{copies} copies at once"),
            format!("Sent {copies} copies at once, under a new key"),
        )
        .arrow(Client, Server),
        ProbeStep::Got(exchange) => reply_line(exchange),
        ProbeStep::Called { operation, is_write, key, .. } => {
            let with = match key {
                None if *is_write => ", no key",
                None => "",
                Some(key) if keys.contains(&&**key) => ", same key",
                Some(_) => ", new key",
            };
            keys.extend(key.as_deref());
            let operation = clip(operation, 200);
            Line::new(program, "call", format!("{operation}{with}"), format!("Called {operation}{with}"))
                .arrow(program, Downstream)
        }
        ProbeStep::Done { is_duplicate: false } => {
            Line::new(Downstream, "write", "done", "Did the write").tone(Tone::Good)
        }
        ProbeStep::Done { is_duplicate: true } => {
            Line::new(Downstream, "duplicate", "done again", "Did the write again: a duplicate")
                .tone(Tone::Bad)
        }
        ProbeStep::Replayed => {
            Line::new(Downstream, "replay", "knows the key", "Knew the key, and did nothing")
        }
        ProbeStep::ReplyHeld => fault(Downstream, "holds its reply", "Held its reply back"),
        ProbeStep::CallHeld => fault(Downstream, "holds the call", "Held the call, without doing it"),
        ProbeStep::Refused => fault(Downstream, "refuses", "Refused the call, without doing it"),
        ProbeStep::ReplyLost => {
            fault(Downstream, "reply lost", "Closed the connection without a reply").lost(Downstream, program)
        }
        ProbeStep::Answered(code) => {
            Line::new(Downstream, "reply", code.to_string(), format!("Answered {}", status_line(*code)))
                .arrow(Downstream, program)
        }
        ProbeStep::Ran(step) if step.is_unread => {
            Line::new(program, "statement", "exchange", format!("Had {}", step.name))
        }
        ProbeStep::Ran(step) => Line::new(program, "statement", &step.name, format!("Ran `{}`", step.name)),
        ProbeStep::StepHeld(step) => {
            fault(program, "reply held", &format!("Its reply to `{step}` was held back"))
        }
        ProbeStep::StepCut(step) => {
            fault(program, "connection cut", &format!("Its connection was cut before the reply to `{step}`"))
        }
        ProbeStep::LetGo => Line::new(program, "resume", "goes on", "Got the reply that was held"),
        ProbeStep::Enqueued => {
            Line::new(Queue, "submit", "new job", "Was given a new job").arrow(Queue, Worker)
        }
        ProbeStep::SecondWorker => {
            Line::new(Worker, "restart", "a second starts", "A second worker was started")
        }
        ProbeStep::Killed => fault(program, "killed", "Was killed"),
        ProbeStep::Exited => fault(program, "crashed", "Had ended by itself"),
        ProbeStep::Started => {
            Line::new(program, "restart", "starts again", "Started again, with the same STATE_DIR")
        }
        ProbeStep::Counted { tally, is_duplicate } => {
            let (kind, tone) = if *is_duplicate { ("duplicate", Tone::Bad) } else { ("write", Tone::Good) };
            let by = if tally.of == CountOf::Counter { ", by the count" } else { "" };
            Line::new(program, kind, amount(tally), format!("Has {}{by}", amount(tally))).tone(tone)
        }
        ProbeStep::NoEffect(waited) => Line::new(
            asker,
            "wait",
            "no effect came",
            format!("Waited {} for an effect that did not come", show(*waited)),
        )
        .tone(Tone::Bad),
    }
}

/// As in "2 rows of orders".
pub(super) fn amount(tally: &EffectCount) -> String {
    match &tally.of {
        CountOf::Table(table) => format!("{} of {table}", count(tally.count, "row")),
        CountOf::Counter => count(tally.count, "effect"),
        CountOf::Write(operation) => format!("{} to {operation}", count(tally.count, "write")),
    }
}

fn sent_line(sent: Sent) -> Line {
    let (label, text) = match sent {
        Sent::First | Sent::HungUp | Sent::AtOnce => ("new key", "Sent a request under a new key"),
        Sent::Again | Sent::Later => ("same key", "Sent it again, under the same key"),
        Sent::OtherBody => ("same key, other body", "Sent another body under the same key"),
        Sent::OtherKey => ("other key, same body", "Sent the same body under another key"),
        Sent::OtherUser => ("same key, other user", "Sent it again, as the other user"),
    };
    Line::new(Client, "submit", label, text).arrow(Client, Server)
}

fn reply_line(exchange: &Exchange) -> Line {
    let cause = match exchange.answer {
        Answer::Status { code, .. } => {
            let id = exchange.id.as_ref().map(|id| format!(", ID {}", clip(id, 60))).unwrap_or_default();
            let (label, what) = match exchange.tool_reply {
                Some(ToolReply::Result) => ("result".to_owned(), "the tool's result".to_owned()),
                Some(ToolReply::ToolError) => ("tool error".to_owned(), "a result with isError".to_owned()),
                Some(ToolReply::ProtocolError) => ("error".to_owned(), "a JSON-RPC error".to_owned()),
                None => (code.to_string(), status_line(code)),
            };
            return Line::new(Client, "reply", label, format!("Got {what}{id}")).arrow(Server, Client);
        }
        Answer::Nothing(NoAnswer::TimedOut) if exchange.sent == Sent::HungUp => {
            return Line::new(Client, "fault", "hangs up", "Hung up before the reply").tone(Tone::Warning);
        }
        Answer::Nothing(NoAnswer::TimedOut) => "timed out",
        Answer::Nothing(NoAnswer::Oversized) => "the reply is too large to read",
        Answer::Nothing(NoAnswer::Unreachable) => "could not connect",
        Answer::Nothing(NoAnswer::Closed | NoAnswer::Truncated) => "the connection closed",
    };
    Line::new(Client, "no-answer", "no answer", format!("No answer: {cause}"))
}

/// Shows a line, or a few lines, once where they come three times or more in a row.
fn without_repeats(lines: Vec<Line>) -> Vec<Line> {
    let mut kept = Vec::new();
    let mut rest = &lines[..];
    while !rest.is_empty() {
        let times = |length: usize| {
            let is_alike =
                |part: &&[Line]| part.iter().zip(rest).all(|(left, right)| left.text == right.text);
            rest.chunks_exact(length).take_while(is_alike).count()
        };
        let (length, times) = (1..=LONGEST_REPEAT)
            .map(|length| (length, times(length)))
            .find(|(_, times)| *times >= 3)
            .unwrap_or((1, 1));
        kept.extend_from_slice(&rest[..length]);
        if times > 1 {
            let more = count(times as u64 - 1, "more time");
            let what = if length == 1 { "The same".to_owned() } else { format!("The last {length} steps") };
            let line = Line::new(rest[0].actor, "skipped", &more, format!("({what}, {more})"));
            kept.push(Line { at: rest[length * times - 1].at, ..line });
        }
        rest = &rest[length * times..];
    }
    kept
}
