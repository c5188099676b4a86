//! Turns what the gateway saw into steps of a trace.

use retrylab_mock_service::CallId;
use retrylab_mock_service::http::{Arrival, Observation};

use crate::core::model::trace::Step;

/// What the gateway saw, as a step in the trace of a client that keeps none of its own.
pub fn observed_step(call: CallId, observation: Observation) -> Option<Step> {
    match observation {
        Observation::Arrived(Arrival { method, path, key, .. }) => {
            Some(Step::Sent { call, method, path, key, key_location: None })
        }
        Observation::Happened(event) => Some(Step::Unseen(call, event)),
        Observation::Answered(code, retry_after) => Some(Step::Answered { call, code, retry_after }),
        _ => None,
    }
}
