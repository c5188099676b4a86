//! One step of a trace in words, with what a sequence diagram needs to draw it.

use retrylab_mock_service::{HOUR, MILLISECOND, MINUTE, Micros, SECOND};

use super::Tone;
use crate::core::input::words;

words! {
    Actor "actor" {
        Client = "client",
        Network = "network",
        Service = "service",
        /// A user's own server, and the service that it calls.
        Server = "server",
        Downstream = "downstream",
        /// A user's own queue, and the worker that takes its jobs.
        Queue = "queue",
        Worker = "worker",
    }
}

impl Actor {
    /// The heading of its lane in a diagram.
    pub fn title(self) -> &'static str {
        match self {
            Self::Client => "Client",
            Self::Network => "Network",
            Self::Service => "Service",
            Self::Server => "Server",
            Self::Downstream => "Downstream",
            Self::Queue => "Queue",
            Self::Worker => "Worker",
        }
    }

    /// The lanes of a diagram of these lines, from left to right.
    pub fn lanes(lines: &[Line]) -> &'static [Self] {
        let has = |actor| {
            lines.iter().any(|line| line.actor == actor || line.arrow.is_some_and(|arrow| arrow.to == actor))
        };
        if has(Self::Queue) && has(Self::Downstream) {
            &[Self::Queue, Self::Worker, Self::Downstream]
        } else if has(Self::Queue) {
            &[Self::Queue, Self::Worker]
        } else if has(Self::Downstream) {
            &[Self::Client, Self::Server, Self::Downstream]
        } else if has(Self::Server) {
            &[Self::Client, Self::Server]
        } else {
            &[Self::Client, Self::Network, Self::Service]
        }
    }
}

#[derive(Clone, Debug)]
pub struct Line {
    pub at: Micros,
    pub actor: Actor,
    /// A stable word for programs.
    pub kind: &'static str,
    pub text: String,
    /// A few words for a diagram.
    pub label: String,
    /// Without one, a diagram shows a note on the actor.
    pub arrow: Option<Arrow>,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug)]
pub struct Arrow {
    pub from: Actor,
    pub to: Actor,
    pub lost: bool,
}

impl Arrow {
    pub fn is_reply(self) -> bool {
        self.to == Actor::Client || self.from == Actor::Downstream
    }
}

impl Line {
    pub fn new(actor: Actor, kind: &'static str, label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { at: 0, actor, kind, text: text.into(), label: label.into(), arrow: None, tone: Tone::Plain }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub fn arrow(self, from: Actor, to: Actor) -> Self {
        Self { arrow: Some(Arrow { from, to, lost: false }), ..self }
    }

    pub fn lost(self, from: Actor, to: Actor) -> Self {
        Self { arrow: Some(Arrow { from, to, lost: true }), ..self }
    }

    /// Its time, as in `0.5s`, `5m01.5s` or `25h00m00.0s`.
    pub fn time(&self) -> String {
        let at = self.at;
        let (hours, minutes, seconds) = (at / HOUR, at % HOUR / MINUTE, at % MINUTE / SECOND);
        let millis = format!("{:03}", at % SECOND / MILLISECOND);
        let fraction = format!("{:0<1}", millis.trim_end_matches('0'));
        match (hours, minutes) {
            (0, 0) => format!("{seconds}.{fraction}s"),
            (0, _) => format!("{minutes}m{seconds:02}.{fraction}s"),
            _ => format!("{hours}h{minutes:02}m{seconds:02}.{fraction}s"),
        }
    }
}
