//! What `check-server` finds out about a user's server, and what makes the check fail.
//!
//! `live::check::server` sends the requests. This module says what they mean.

mod downstream;
mod finding;
pub mod identity;
mod likeness;
mod recovery;
mod story;

pub use downstream::{DownstreamCall, DownstreamCalls, IDLE};
pub use finding::{Grade, ProbeFinding};
pub use likeness::Likeness;
pub use recovery::{KeyRecovery, why_repeated};
pub use story::{Exchange, ProbeStep, Sent, Story, ToolReply, Trap};

use crate::core::input::words;
use crate::core::study::Conclusion;

words! {
    Probe "probe" {
        Repeat = "repeat",
        Concurrent = "concurrent",
        OtherBody = "other-body",
        Disconnect = "disconnect",
        TwoKeys = "two-keys",
        OtherUser = "other-user",
        CrashAfterWrite = "crash-after-write",
        FailBeforeWrite = "fail-before-write",
        HeldEffect = "held-effect",
        Restart = "restart",
        KilledBeforeEffect = "killed-before-effect",
        KilledAfterEffect = "killed-after-effect",
        DownstreamError = "downstream-error",
        DownstreamReplyLost = "downstream-reply-lost",
    }
}

impl Probe {
    /// Whether retrylab has to start the server, and stand in for the service that it calls.
    pub fn needs_command(self) -> bool {
        self >= Self::HeldEffect
    }

    /// The most effects that a correct server makes for one of its keys and bodies.
    pub fn effects_allowed(self) -> u64 {
        if matches!(self, Self::TwoKeys | Self::OtherUser) { 2 } else { 1 }
    }
}

/// The result of one probe.
pub struct Probed {
    pub probe: Probe,
    pub finding: ProbeFinding,
    pub effects: Option<u64>,
    pub story: Story,
    /// How many volleys `concurrent` sent. Its story is that of the most telling one.
    pub volleys: Option<u32>,
    /// The end of the server's stderr, where that may explain the finding.
    pub stderr: String,
}

impl Probed {
    /// A probe that sent nothing.
    pub fn without_story(probe: Probe, finding: ProbeFinding) -> Self {
        Self { probe, finding, effects: None, story: Story::default(), volleys: None, stderr: String::new() }
    }
}

/// How effects were counted.
#[derive(Clone, Copy, PartialEq)]
pub enum EffectSource {
    /// The different IDs in the replies.
    ReplyIds,
    /// `--list-url` or `--count-cmd`.
    Counter,
    StandIn,
}

pub struct ServerChecked {
    pub probed: Vec<Probed>,
    pub source: EffectSource,
    /// The writes to the stand-in that one plain request makes, in their order.
    pub writes: Vec<String>,
    /// It is an MCP tool with `idempotentHint`.
    pub claims_idempotence: bool,
    /// What is wrong with the stdout of a stdio server.
    pub stray_output: Option<String>,
}

impl ServerChecked {
    pub fn untested(probes: &[Probe], source: EffectSource, why: &str) -> Self {
        let probed =
            probes.iter().map(|probe| Probed::without_story(*probe, ProbeFinding::Untested(why.to_owned())));
        Self {
            probed: probed.collect(),
            source,
            writes: Vec::new(),
            claims_idempotence: false,
            stray_output: None,
        }
    }

    pub fn has_false_annotation(&self) -> bool {
        self.claims_idempotence && self.with(Grade::Fail).iter().any(|probed| probed.probe == Probe::Repeat)
    }

    pub fn with(&self, grade: Grade) -> Vec<&Probed> {
        self.probed.iter().filter(|probed| probed.finding.grade() == grade).collect()
    }

    pub fn conclusion(&self) -> Conclusion {
        let all_skipped = self.with(Grade::Skipped).len() == self.probed.len();
        Conclusion::of(
            !self.with(Grade::Fail).is_empty(),
            all_skipped || !self.with(Grade::Inconclusive).is_empty(),
        )
    }
}
