//! Learns the steps from the two plain requests.
//!
//! The steps are those that both took. What only one of them did, such as the questions that a driver
//! asks on a new connection, is none.

use std::collections::HashSet;

use super::downstream::DownstreamCalls;
use super::probe::Probe;
use super::step::{Disturbance, StepAction, StepFault, StepId, WorkStep};
use super::story::{ProbeStep, Story};
use crate::core::error::{Error, Result};

/// Each step may take `--patience`, and a restart.
const MAX_STEPS: usize = 100;
/// A loop is disturbed in this many of its first turns, and in its last.
const FIRST_TURNS: usize = 2;

#[derive(Clone, Default)]
pub struct CleanSteps {
    pub all: Vec<WorkStep>,
    /// The names of those that come so often that their middle turns were left out.
    pub loops: Vec<String>,
}

impl CleanSteps {
    /// `stories` are those of the two plain requests, and `idle` the shapes that also come while nothing is asked.
    pub fn learn(stories: [&Story; 2], calls: &DownstreamCalls, idle: &HashSet<u64>) -> Result<Self> {
        let [first, mut steps] = stories.map(|story| steps_in(story, calls));
        steps.retain(|step| match step.id.action {
            StepAction::Statement { shape, is_marked: false } if idle.contains(&shape) => false,
            _ => first.iter().any(|other| other.id == step.id),
        });

        let mut clean = Self::default();
        for (index, step) in steps.iter().enumerate() {
            let is_last = steps[index + 1..].iter().all(|later| later.id.action != step.id.action);
            if step.id.turn < FIRST_TURNS || step.is_unread || (is_last && step.writes) {
                let mut step = step.clone();
                step.is_after_reply |= first.iter().any(|other| other.id == step.id && other.is_after_reply);
                let namesakes = steps[..index].iter().filter(|earlier| earlier.name == step.name).count();
                if step.is_unread {
                    step.name = format!("exchange {}", clean.all.len() + 1);
                } else if namesakes > 0 {
                    step.name += &format!(" ({})", namesakes + 1);
                }
                clean.all.push(step);
            } else if !clean.loops.contains(&step.name) {
                clean.loops.push(step.name.clone());
            }
        }
        if clean.all.len() > MAX_STEPS {
            let error = Error::new(format!(
                "a plain request takes {} steps, and the limit is {MAX_STEPS}",
                clean.all.len()
            ));
            return Err(error.help("send one that does less, or leave out a --database").inconclusive());
        }
        Ok(clean)
    }

    /// All that a probe does, in the order of the steps.
    pub fn disturbances(&self, probe: Probe) -> Vec<Disturbance> {
        let mut all = Vec::new();
        for (index, step) in self.all.iter().enumerate() {
            let is_downstream = step.database.is_none();
            let faults = [
                (StepFault::KillBefore, probe == Probe::KilledAtEachStep && is_downstream),
                (StepFault::Kill, probe == Probe::KilledAtEachStep),
                (StepFault::Cut, probe == Probe::CutAtEachStep),
                (StepFault::Race, probe == Probe::RacedAtEachStep),
                (StepFault::Refuse, probe == Probe::RefusedAtEachStep && is_downstream),
            ];
            for (fault, _) in faults.into_iter().filter(|(_, applies)| *applies) {
                all.push(Disturbance { step: index, fault });
            }
        }
        all
    }

    /// As in `commit` or `before POST /emails`.
    pub fn name_of(&self, disturbance: Disturbance) -> String {
        let name = &self.all[disturbance.step].name;
        if disturbance.fault == StepFault::KillBefore { format!("before {name}") } else { name.clone() }
    }

    /// Whether the step may be one of a driver's questions on a new connection. Where a server has several
    /// processes, both plain requests may have met those, and later ones will not.
    pub fn may_be_warm_up(&self, index: usize) -> bool {
        let step = &self.all[index];
        let is_before_marker =
            self.all.iter().position(WorkStep::is_marked_statement).is_some_and(|first| index < first);
        // `select version()` counts as a write, because any function may be one.
        let may_only_ask = step.is_unread || step.name.starts_with("select");
        let is_harmless = !step.writes || (may_only_ask && is_before_marker);
        is_harmless && !step.is_marked_statement() && !step.is_after_reply
    }

    pub fn uses(&self, database: &str) -> bool {
        self.all.iter().any(|step| step.database.as_deref() == Some(database))
    }
}

fn steps_in(story: &Story, calls: &DownstreamCalls) -> Vec<WorkStep> {
    let mut steps: Vec<WorkStep> = Vec::new();
    let mut is_after_reply = false;
    for (_, told) in &story.steps {
        match told {
            ProbeStep::Got(_) => is_after_reply = true,
            ProbeStep::Ran(step) => steps.push(WorkStep { is_after_reply, ..step.clone() }),
            ProbeStep::Called { call, operation, .. } => {
                let Some(usual) = calls.usual_index(&calls.all[*call]) else { continue };
                let action = StepAction::Write(usual);
                steps.push(WorkStep {
                    id: StepId { action, turn: steps.iter().filter(|step| step.id.action == action).count() },
                    name: operation.clone(),
                    database: None,
                    is_unread: false,
                    writes: true,
                    in_transaction: steps.last().is_some_and(|step| step.in_transaction),
                    is_after_reply,
                });
            }
            _ => {}
        }
    }
    steps
}
