//! What the user has said about how to judge: how long is long enough, and what may go wrong.

use retrylab_mock_service::Micros;

use super::finding::{Grade, ProbeFinding};
use crate::core::input::duration;

#[derive(Clone, Copy, Default)]
pub struct ProbeTerms {
    /// How long a busy key is given to come free, a job to come back, and a write to be counted.
    pub patience: Micros,
    /// The user has chosen the patience, and so has said that no lease is longer.
    pub knows_leases: bool,
    pub allows_loss: bool,
    /// Warnings fail.
    pub is_strict: bool,
    /// The server has a poller that finishes its requests, whose lease may be as long as a worker's.
    pub has_own_queue: bool,
}

impl ProbeTerms {
    /// Takes back a failure that may only be a long lease, or that the user has chosen to bear.
    pub fn excuse(&self, finding: ProbeFinding) -> ProbeFinding {
        if finding.is_lost_job() && self.allows_loss {
            return ProbeFinding::Passed;
        }
        if self.knows_leases || (finding.grade() != Grade::Fail && !self.is_strict) {
            return finding;
        }
        let what = if finding.is_stuck_key() {
            "the key was still busy"
        } else if finding.is_lost_job() {
            "the job was still not done"
        } else if finding.is_false_success() && self.has_own_queue {
            "the work that was left for later was still not done"
        } else {
            return finding;
        };
        ProbeFinding::Untested(format!(
            "{what} after {}, which may only be a long lease; set --patience above the lease or the visibility timeout, and this then passes or fails",
            duration::show(self.patience)
        ))
    }
}
