//! Tells a trace as lines that text, JSON and diagrams all share.

use std::collections::VecDeque;

use retrylab_mock_service::{CallId, CallKind, Event, Fate, Micros, Progress, TicketId};

use super::narrate_design;
use super::narrate_model::model_said;
use super::phrase::{capitalised, count, fault_line, outcome_label, pause_reason, status_line};
use crate::core::input::duration::show;
use crate::core::input::word::{clip, list};
use crate::core::model::outcome::{Matched, Outcome};
use crate::core::model::profile::{Mismatch, Part};
use crate::core::model::trace::{Answer, Before, NoAnswer, Step};
use crate::core::report::document::{Actor, Line, Tone};

pub fn narrate(trace: &[(Micros, Step)]) -> Vec<Line> {
    let mut narrator = Narrator::default();
    let mut lines = Vec::new();
    for (index, (at, step)) in trace.iter().enumerate() {
        let line = narrator.narrate(*at, step);
        // Each line of a copy says whose it is, so a change of turn needs none.
        if matches!(step, Step::TurnOf(_)) {
            continue;
        }
        // The arrow of a request that the network stops, holds or doubles ends at the network.
        lines.push(match (step, trace.get(index + 1)) {
            (
                Step::Sent { .. },
                Some((
                    _,
                    Step::Unseen(_, Event::RequestStopped(_) | Event::RequestHeld | Event::CopiesOverlap),
                )),
            ) => line.arrow(Actor::Client, Actor::Network),
            _ => line,
        });
    }
    lines
}

fn wrote(id: TicketId, duplicate_of: Option<TicketId>) -> Line {
    match duplicate_of {
        None => {
            Line::new(Actor::Service, "write", format!("wrote {id}"), format!("Wrote {id}")).tone(Tone::Good)
        }
        Some(first) => Line::new(
            Actor::Service,
            "duplicate",
            format!("duplicate {id}"),
            format!("Wrote {id}, a duplicate of {first}"),
        )
        .tone(Tone::Bad),
    }
}

fn matches(matched: Matched) -> String {
    let parts = [
        ("ID", matched.resource_id),
        ("request ID", matched.request_id),
        ("state", matched.state.is_some()),
        ("input", matched.inputs > 0),
    ];
    let names: Vec<&str> = parts.iter().filter(|(_, is_match)| *is_match).map(|(name, _)| *name).collect();
    match names.len() {
        0 => "nothing was found to match".to_owned(),
        4 => format!("{} all match", list(names, "and")),
        _ => format!("a match of {} only", list(names, "and")),
    }
}

/// Says which call a line is about, unless it is the one that the client is waiting for.
fn naming_call(mut line: Line, call: CallId, open_call: Option<CallId>) -> Line {
    if open_call != Some(call) {
        line.text += &format!(" ({call})");
    }
    line
}

/// Remembers enough of a run to say "the same key" and "a duplicate".
#[derive(Default)]
pub struct Narrator {
    keys: VecDeque<String>,
    /// The steps belong to many actions, so a second ticket need not be a duplicate.
    many_actions: bool,
    first_ticket: Option<TicketId>,
    /// The call that the client is waiting for.
    open_call: Option<CallId>,
    /// The reply that comes next was made by the network, not by the service.
    error_injected: bool,
    /// The latest call was to an MCP tool, whose client sees a result or an error and no status.
    calls_a_tool: bool,
    /// Whose turn it is, if the client has several copies.
    copy: Option<u8>,
}

impl Narrator {
    const KEYS_REMEMBERED: usize = 2_000;

    pub fn for_many_actions() -> Self {
        Self { many_actions: true, ..Self::default() }
    }

    pub fn narrate(&mut self, at: Micros, step: &Step) -> Line {
        let client = |kind, label: &str, text: String| Line::new(Actor::Client, kind, label, text);
        let line = match step {
            Step::Unseen(call, event) => naming_call(self.unseen(*event), *call, self.open_call),
            Step::Answered { call, code, retry_after } => {
                let open_call = self.open_call.take();
                let line = self.got(Answer::Status { code: *code, retry_after: *retry_after });
                // A reply to an earlier call leaves the client waiting for its latest one.
                if open_call != Some(*call) {
                    self.open_call = open_call;
                }
                naming_call(line, *call, open_call)
            }
            Step::Exited { code, outcome } => {
                self.open_call = None;
                let how = match code {
                    Some(code) => format!("exit status {code}"),
                    None => "ended by a signal".to_owned(),
                };
                client("end", outcome_label(*outcome), format!("{}: {how}", outcome_label(*outcome)))
            }
            Step::StartedAgain { overlaps: false } => {
                client("restart", "runs again", "Was run again for the same action".to_owned())
            }
            Step::StartedAgain { overlaps: true } => {
                client("restart", "second copy", "A second copy started for the same action".to_owned())
            }
            Step::Killed => client("end", "killed", "Was killed at the time limit".to_owned()),
            Step::Sent { call, method, path, key, key_location } => self.sent(
                *call,
                &format!("{method} {}", clip(path, 200)),
                key.as_deref(),
                key_location.as_deref(),
            ),
            Step::Stored { call, ticket, duplicate_of } => {
                naming_call(wrote(*ticket, *duplicate_of), *call, self.open_call)
            }
            Step::PathKnown { call, overwrote } => {
                let text = if *overwrote {
                    "Knew the path, and replaced what was there"
                } else {
                    "Knew the path, and changed nothing"
                };
                naming_call(Line::new(Actor::Service, "replay", "same path", text), *call, self.open_call)
            }
            Step::Model { call, said } => naming_call(model_said(said), *call, self.open_call),
            Step::Skipped { calls } => {
                let calls = count(*calls as u64, "call");
                client("skipped", &calls, format!("({calls} not shown)"))
            }
            Step::Got(answer) => self.got(*answer),
            Step::TimedOut(timeout) => {
                let line = self.got(Answer::Nothing(NoAnswer::TimedOut));
                Line { text: format!("{} after {}", line.text, show(*timeout)), ..line }
            }
            Step::GotStatus(progress) => {
                let detail = match progress {
                    Progress::Succeeded(id) => format!(", as {}", clip(id, 200)),
                    Progress::Unknown => ", so no record of the request".to_owned(),
                    Progress::Pending | Progress::Failed => String::new(),
                };
                self.reply(
                    format!("200 {}", progress.name()),
                    format!("Got 200: {}{detail}", progress.name()),
                )
            }
            Step::GotForeignStatus => self.reply("200 other request", "Got 200, but about another request"),
            Step::GotMatch(matched) => self.reply("200 matches", format!("Got 200: {}", matches(*matched))),
            Step::GotMismatch(Mismatch { part, pointer }) => {
                let wanted = match part {
                    Part::ResourceId => "the ID that the status gave",
                    Part::RequestId => "this request's ID",
                    Part::State => "a success state",
                    Part::Input => "what was submitted",
                };
                self.reply("200 no match", format!("Got 200, but {pointer} is not {wanted}"))
                    .tone(Tone::Warning)
            }
            Step::GotSearchResult(Some(id)) => {
                let id = clip(id, 200);
                self.reply(format!("200 found {id}"), format!("Got 200: {id} has that subject"))
            }
            Step::GotSearchResult(None) => {
                self.reply("200 none found", "Got 200: no ticket has that subject")
            }
            Step::Reworded(subject) => {
                client("reword", "rewords it", format!("Reworded the subject as \"{subject}\""))
                    .tone(Tone::Warning)
            }
            Step::CopyStarted(copy) => {
                let memory = if *copy > 1 { " too, with the same ledger and no memory" } else { "" };
                let text = format!("Copy {copy} started the action{memory}");
                return Line { at, ..client("copy", &format!("copy {copy} starts"), text) };
            }
            Step::TurnOf(copy) => {
                self.copy = Some(*copy);
                client("copy", "goes on", "Went on".to_owned())
            }
            Step::Waited(span, before) => {
                let next = match before {
                    Before::Attempt => "the next attempt",
                    Before::Layer(layer) => &format!("layer {layer} starts it all again"),
                    Before::Check => "the next check",
                    Before::Resubmit => "submitting again",
                };
                client(
                    "wait",
                    &format!("waits {}", show(*span)),
                    format!("Waiting {} before {next}", show(*span)),
                )
            }
            Step::Saved { request_id } => {
                client("save", "saves its key", format!("Saved {request_id} in its ledger"))
            }
            Step::Counted { submits } => {
                client("save", "counts the submit", format!("Counted submit {submits} in its ledger"))
            }
            Step::Resumed { request_id } => {
                client("resume", "finds its key", format!("Found {request_id} in its ledger"))
            }
            Step::Paused { pause, approved } => {
                let (label, answer) = if *approved {
                    ("approved", "Got approval")
                } else {
                    ("asks a person", "Needs approval")
                };
                client("approval", label, format!("{answer} to retry: {}", pause_reason(*pause)))
            }
            Step::Restarted { downtime } => client(
                "restart",
                "starts again",
                format!("Started again after {}, with its memory gone", show(*downtime)),
            ),
            Step::Claimed(outcome) => {
                client("end", outcome_label(*outcome), outcome_label(*outcome).to_owned())
            }
            Step::Ended(reason) => {
                let label = outcome_label(reason.outcome());
                let tone = if reason.outcome() == Outcome::Verified { Tone::Good } else { Tone::Plain };
                client("end", label, format!("{label}: {}", reason.text())).tone(tone)
            }
        };
        match self.copy {
            Some(copy) if !matches!(step, Step::Unseen(..)) => {
                Line { at, text: format!("{} (copy {copy})", line.text), ..line }
            }
            _ => Line { at, ..line },
        }
    }

    fn sent(&mut self, call: CallId, request: &str, key: Option<&str>, key_location: Option<&str>) -> Line {
        self.open_call = Some(call);
        self.error_injected = false;
        self.calls_a_tool = request.starts_with("tools/call ") || request.contains(" tools/call ");
        let short = request.trim_start_matches("tools/call ");
        let text = format!("{}: {request}", capitalised(&call.to_string()));
        let (label, text) = match (call.kind, key) {
            (CallKind::Status | CallKind::Read, _) if self.calls_a_tool => (short.to_owned(), text),
            (CallKind::Status, _) => ("GET status".to_owned(), text),
            (CallKind::Read, _) if request.starts_with("GET /tickets/search?") => {
                ("GET search".to_owned(), text)
            }
            (CallKind::Read, _) if request.starts_with("GET /tickets/") => ("GET ticket".to_owned(), text),
            (CallKind::Read, _) => (request.to_owned(), text),
            (CallKind::Submit, None) => (format!("{short}, no key"), format!("{text} with no key")),
            (CallKind::Submit, Some(key)) => {
                let which = if self.remember(key) { "same" } else { "new" };
                let location = match key_location {
                    Some(location) if which == "new" => format!(" ({})", clip(location, 80)),
                    _ => String::new(),
                };
                (
                    format!("{short}, {which} key"),
                    format!("{text} with {which} key {}{location}", clip(key, 80)),
                )
            }
        };
        Line::new(Actor::Client, call.kind.name(), label, text).arrow(Actor::Client, Actor::Service)
    }

    /// Returns whether the key was known already.
    fn remember(&mut self, key: &str) -> bool {
        let key = clip(key, 300);
        if self.keys.contains(&key) {
            return true;
        }
        if self.keys.len() == Self::KEYS_REMEMBERED {
            self.keys.pop_front();
        }
        self.keys.push_back(key);
        false
    }

    fn got(&mut self, answer: Answer) -> Line {
        let (label, cause) = match answer {
            Answer::Status { code, .. } if self.calls_a_tool && !self.error_injected => {
                return match code {
                    ..400 => self.reply("result", "Got the tool's result"),
                    _ => {
                        self.reply("tool error", format!("Got a result with isError: {}", status_line(code)))
                    }
                };
            }
            Answer::Status { code, retry_after } => {
                let wait =
                    retry_after.map(|span| format!(", Retry-After {}", show(span))).unwrap_or_default();
                let is_useless =
                    code == 200 && self.open_call.is_some_and(|call| call.kind != CallKind::Submit);
                let detail = if is_useless { ", but not the document it needs" } else { &wait };
                return self.reply(code.to_string(), format!("Got {}{detail}", status_line(code)));
            }
            Answer::Nothing(NoAnswer::TimedOut) => ("timed out", "timed out"),
            Answer::Nothing(NoAnswer::Closed) => ("no answer", "the connection closed"),
            Answer::Nothing(NoAnswer::Truncated) => ("no answer", "the reply broke off"),
            Answer::Nothing(NoAnswer::Oversized) => ("no answer", "the reply is too large to read"),
            Answer::Nothing(NoAnswer::Unreachable) => ("no answer", "could not connect"),
        };
        self.open_call = None;
        Line::new(Actor::Client, "no-answer", label, format!("No answer: {cause}"))
    }

    fn reply(&mut self, label: impl Into<String>, text: impl Into<String>) -> Line {
        self.open_call = None;
        let from = if self.error_injected { Actor::Network } else { Actor::Service };
        Line::new(Actor::Client, "reply", label, text).arrow(from, Actor::Client)
    }

    fn unseen(&mut self, event: Event) -> Line {
        use Actor::{Network, Service};
        let service = |kind, label: &str, text: &str| Line::new(Service, kind, label, text);
        match event {
            Event::RequestStopped(fate) => self.stopped("request", fate).lost(Network, Service),
            Event::ReplyStopped(fate) => {
                let lost_at = if matches!(fate, Fate::Crash { .. }) { Actor::Client } else { Network };
                self.stopped("reply", fate).lost(Service, lost_at)
            }
            Event::RequestHeld => fault_line(Network, "request held", "Held the request back"),
            Event::RequestReleased => {
                fault_line(Network, "arrives late", "Delivered the held request").arrow(Network, Service)
            }
            Event::RequestRepeated => {
                fault_line(Network, "sent twice", "Delivered the request a second time")
                    .arrow(Network, Service)
            }
            Event::ReplyTooLate => {
                fault_line(Network, "reply too late", "The reply came too late").lost(Service, Network)
            }
            Event::ReplyHeld => fault_line(Service, "slow reply", "Made the reply, and is slow to send it"),
            Event::WriteStarted => fault_line(Service, "slow write", "Began a slow write"),
            Event::KeysForgotten => fault_line(Service, "keys lost", "Lost its key store"),
            Event::KeysExpired(retention) => Line::new(
                Service,
                "expire",
                "key expired",
                format!("Dropped the keys older than {}", show(retention)),
            )
            .tone(Tone::Warning),
            Event::Wrote(id) => {
                let first = *self.first_ticket.get_or_insert(id);
                wrote(id, if first == id || self.many_actions { None } else { Some(first) })
            }
            Event::WriteLost(id) => {
                fault_line(Service, "write lost", format!("Acknowledged {id} without storing it"))
            }
            Event::Replayed(id) => {
                service("replay", &format!("replays {id}"), &format!("Knew the key and replayed {id}"))
            }
            Event::StillRunning => {
                service("conflict", "key is busy", "Knew the key: its write is still running")
            }
            Event::OtherInput => service("conflict", "other input", "Knew the key, but with other input"),
            Event::AnswerRepeated => {
                service("replay", "same answer", "Knew the key and gave the same answer")
            }
            Event::Accepted => fault_line(Service, "queued", "Accepted the request, and will never write it"),
            Event::Rejected => fault_line(Service, "refused", "Refused the request for good"),
            Event::StaleView => {
                fault_line(Service, "stale replica", "Answered from a replica that is behind")
            }
            Event::WrongEvidence => {
                fault_line(Service, "wrong ticket", "Returned a ticket that names another request")
            }
            Event::UpstreamAnswered(code) => {
                service("upstream", &format!("answers {code}"), &format!("Answered {}", status_line(code)))
            }
            Event::UpstreamFailed => {
                fault_line(Service, "no answer", "Could not be reached, or did not answer")
            }
            Event::Cancelled => {
                Line::new(Actor::Client, "cancel", "cancels", "Cancelled the call, which stops no write")
                    .arrow(Actor::Client, Network)
            }
            Event::CopiesOverlap => {
                fault_line(Network, "two copies at once", "Delivered two copies of the request at once")
                    .arrow(Network, Service)
            }
            other => narrate_design::event_line(other),
        }
    }

    /// `what` is "request" or "reply".
    fn stopped(&mut self, what: &str, fate: Fate) -> Line {
        let network = |label: String, text: String| fault_line(Actor::Network, label, text);
        match fate {
            Fate::Closed => {
                network(format!("{what} lost"), format!("Lost the {what} and closed the connection"))
            }
            Fate::Silent | Fate::Answered => {
                network(format!("{what} lost"), format!("Lost the {what} without a sign"))
            }
            Fate::Truncated => network("reply cut off".to_owned(), "Cut the reply off halfway".to_owned()),
            Fate::Error { status, .. } => {
                self.error_injected = true;
                let text = match what {
                    "request" => format!("Answered {status} without passing the request on"),
                    _ => format!("Replaced the reply with a {status}"),
                };
                network(format!("{what} stopped"), text)
            }
            Fate::Crash { .. } if what == "request" => {
                fault_line(Actor::Client, "client crashed", "Crashed just before the request left")
            }
            Fate::Crash { .. } => {
                fault_line(Actor::Client, "client crashed", "Crashed before the reply arrived")
            }
        }
    }
}
