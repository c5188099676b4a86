//! What `check-server` finds out about a user's server, and what makes the check fail.

use super::clean_steps::CleanSteps;
use super::count::EffectCount;
use super::finding::{Grade, ProbeFinding};
use super::probe::{EffectSource, Probe};
use super::step::Disturbance;
use super::story::{Exchange, Story};
use super::terms::ProbeTerms;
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
    /// Of a probe at each step. Its finding, its effects and its story are those of the worst.
    pub steps: Vec<StepResult>,
}

/// What came of one fault at one step.
pub struct StepResult {
    pub disturbance: Disturbance,
    /// `None` if the step never came.
    pub trial: Option<usize>,
    /// Until the probe is concluded, it holds only what no count or reply can show.
    pub finding: ProbeFinding,
    /// `None` for a job.
    pub replies: Option<KeyReplies>,
    pub effects: Option<u64>,
    pub counts: Vec<EffectCount>,
    pub story: Story,
}

pub struct KeyReplies {
    pub first: Exchange,
    /// The reply to the last retry, or the first one if there was none.
    pub last: Exchange,
    pub last_says_done: bool,
}

impl StepResult {
    pub fn new(disturbance: Disturbance, trial: Option<usize>, finding: ProbeFinding) -> Self {
        Self {
            disturbance,
            trial,
            finding,
            replies: None,
            effects: None,
            counts: Vec::new(),
            story: Story::default(),
        }
    }
}

impl Probed {
    /// A probe that sent nothing.
    pub fn without_story(probe: Probe, finding: ProbeFinding) -> Self {
        Self {
            probe,
            finding,
            effects: None,
            story: Story::default(),
            volleys: None,
            stderr: String::new(),
            steps: Vec::new(),
        }
    }
}

pub struct ServerChecked {
    pub probed: Vec<Probed>,
    pub source: EffectSource,
    pub terms: ProbeTerms,
    pub is_worker: bool,
    /// retrylab has started the program, and stood in for what it calls.
    pub is_started: bool,
    /// The variables that `--database` names.
    pub databases: Vec<String>,
    pub steps: CleanSteps,
    /// What a plain request comes to in each of the user's own counts.
    pub counted: Vec<EffectCount>,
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
            terms: ProbeTerms::default(),
            is_worker: false,
            is_started: false,
            databases: Vec::new(),
            steps: CleanSteps::default(),
            counted: Vec::new(),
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

    /// The databases in which no step of a plain request was seen.
    pub fn unused_databases(&self) -> Vec<&String> {
        self.databases.iter().filter(|database| !self.steps.uses(database)).collect()
    }

    /// Whether the probe fails the check, unless that is accepted.
    pub fn is_failure(&self, probed: &Probed) -> bool {
        let grade = probed.finding.grade();
        grade == Grade::Fail || (grade == Grade::Warn && self.terms.is_strict)
    }

    pub fn failed(&self) -> Vec<&Probed> {
        let fails = |probed: &&Probed| self.is_failure(probed) && !self.accepted.contains(&probed.probe);
        self.probed.iter().filter(fails).collect()
    }

    /// `has_warnings` says that the report warns of something that belongs to no probe.
    pub fn conclusion(&self, has_warnings: bool) -> Conclusion {
        let all_skipped = self.with(Grade::Skipped).len() == self.probed.len();
        let has_failed = !self.failed().is_empty() || (has_warnings && self.terms.is_strict);
        Conclusion::of(has_failed, all_skipped || !self.with(Grade::Inconclusive).is_empty())
    }
}
