//! What any check hands to `retrylab check` and `retrylab snapshot`, which run several of them.

use retrylab_mock_service::Micros;
use serde_json::Value;

use crate::core::report::Report;
use crate::core::report::document::{Document, Suite};
use crate::core::study::Conclusion;
use crate::core::study::snapshot::RecordedRun;

pub struct CheckOutcome {
    pub conclusion: Conclusion,
    pub document: Document,
    pub json: Value,
    pub suites: Vec<Suite>,
    /// Its runs as a snapshot keeps them, with nothing that changes from one time to the next.
    /// There are none if the program did not work well enough to be tried.
    pub runs: Vec<RecordedRun>,
    /// Each timeout and wait that was measured, under a name that says which it is.
    pub waits: Vec<(String, Micros)>,
    pub findings: Vec<RunFinding>,
}

/// A run that fails its check, or would if it were not accepted.
#[derive(serde::Serialize)]
pub struct RunFinding {
    /// A scenario or a probe.
    pub scenario: String,
    pub verdict: &'static str,
    pub accepted: bool,
}

impl RunFinding {
    /// In place of a verdict: the run is not as its scenario's `[expect]` says.
    pub const MISSED: &str = "missed-expectation";
}

impl CheckOutcome {
    /// One with no runs yet.
    pub fn new(report: &impl Report, conclusion: Conclusion) -> Self {
        Self {
            conclusion,
            document: report.document(),
            json: serde_json::json!(report.json()),
            suites: report.suites(),
            runs: Vec::new(),
            waits: Vec::new(),
            findings: Vec::new(),
        }
    }

    /// What its result rests on, in sentences.
    pub fn assumes(&self) -> Vec<String> {
        self.suites.iter().flat_map(|suite| suite.assumes.clone()).collect()
    }
}
