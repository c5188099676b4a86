//! Says what the observations of `check-server` mean. It does no I/O, so it can be tested on recorded ones.
//!
//! A probe is judged twice. As it ends, its function in [`rules`] or [`volleys`] gives a first finding.
//! Once late effects have had their time, [`Probed::conclude`] gives a duplicate its cause, and takes
//! back what the stand-in cannot vouch for. What cannot be seen is inconclusive, and never a pass.
//! No `match` on a probe has a wildcard arm, so the compiler shows where a new one needs a decision.
//!
//! ```text
//! rules::repeat(201 with ID 7, 201 with ID 8, 2 effects)   ->  WroteAgain
//! conclude(.., a plain repeat writes again at once)        ->  KeysIgnored
//! ```

mod cause;
mod clean_steps;
mod count;
mod downstream;
mod finding;
pub mod identity;
mod likeness;
mod probe;
mod result;
pub mod rules;
mod step;
mod step_log;
mod step_rules;
#[cfg(test)]
mod step_tests;
mod story;
mod terms;
#[cfg(test)]
mod tests;
mod trial;
pub mod volleys;

pub use clean_steps::CleanSteps;
pub use count::{CountOf, EffectCount, effects_of};
pub use downstream::{DownstreamCall, DownstreamCalls, IDLE, PLAIN_TRIALS};
pub use finding::{DuplicateCause, Grade, ProbeFinding};
pub use likeness::Likeness;
pub use probe::{EffectSource, Probe};
pub use result::{KeyReplies, Probed, ServerChecked, StepResult};
pub use step::{Disturbance, StepAction, StepFault, StepId, WorkStep};
pub use step_log::{ConnectionId, StepLog};
pub use step_rules::StepEvidence;
pub use story::{Exchange, ProbeStep, Sent, Story, ToolReply};
pub use terms::ProbeTerms;
pub use trial::KeyTrial;
