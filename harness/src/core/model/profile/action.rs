//! One action of a profile, once it is bound to its routes and its input.

use retrylab_mock_service::Micros;

use super::{Evidence, Route};

/// All that the `agentic` strategy knows about a service.
#[derive(Clone, Debug)]
pub struct Action {
    pub version: String,
    pub origin: String,
    pub id: String,
    pub submit: Route,
    pub status: Route,
    pub verify: Route,
    pub evidence: Evidence,
    pub recovery: Recovery,
}

#[derive(Clone, Copy, Debug)]
pub struct Recovery {
    pub retention: Micros,
    pub max_checks: u64,
    pub check_delay: Micros,
    pub timeout: Micros,
}
