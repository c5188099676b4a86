//! What `check-server` finds out about a user's server, and what makes the check fail.

use super::finding::{Grade, ProbeFinding};
use super::probe::{EffectSource, Probe};
use super::story::Story;
use crate::check::job::CallFlag;
use crate::check::job::trust::Trust;
use crate::core::study::Conclusion;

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

pub struct ServerChecked {
    pub probed: Vec<Probed>,
    pub source: EffectSource,
    /// The writes to the stand-in that one plain request makes, in their order.
    pub writes: Vec<String>,
    /// What is taken on trust about its calls to the stand-in, each with its operation.
    pub trusted: Vec<(Trust, String)>,
    /// The flags about those calls that none of them has matched.
    pub unmatched_flags: Vec<CallFlag>,
    /// It is an MCP tool with `idempotentHint`.
    pub claims_idempotence: bool,
    /// What is wrong with the stdout of a stdio server.
    pub stray_output: Option<String>,
    /// The probes whose failure `accept` lets through.
    pub accepted: Vec<Probe>,
}

impl ServerChecked {
    pub fn untested(probes: &[Probe], source: EffectSource, why: &str) -> Self {
        let probed =
            probes.iter().map(|probe| Probed::without_story(*probe, ProbeFinding::Untested(why.to_owned())));
        Self {
            probed: probed.collect(),
            source,
            writes: Vec::new(),
            trusted: Vec::new(),
            unmatched_flags: Vec::new(),
            claims_idempotence: false,
            stray_output: None,
            accepted: Vec::new(),
        }
    }

    pub fn has_false_annotation(&self) -> bool {
        self.claims_idempotence && self.with(Grade::Fail).iter().any(|probed| probed.probe == Probe::Repeat)
    }

    pub fn with(&self, grade: Grade) -> Vec<&Probed> {
        self.probed.iter().filter(|probed| probed.finding.grade() == grade).collect()
    }

    pub fn failed(&self) -> Vec<&Probed> {
        self.with(Grade::Fail).into_iter().filter(|probed| !self.accepted.contains(&probed.probe)).collect()
    }

    pub fn conclusion(&self) -> Conclusion {
        let all_skipped = self.with(Grade::Skipped).len() == self.probed.len();
        Conclusion::of(!self.failed().is_empty(), all_skipped || !self.with(Grade::Inconclusive).is_empty())
    }
}
