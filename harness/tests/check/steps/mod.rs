//! The probes at each step, on programs that need only Python. Real Postgres and Redis are in `.ci/run stores`.

mod server;
mod worker;

use serde_json::Value;

use crate::answers::python::python_or_skip;
use crate::support::{ROOT, Ran, items};

/// The start of a command line that runs one of the programs.
fn programs_or_skip() -> Option<String> {
    Some(format!("{} '{ROOT}/harness/tests/check/steps/programs.py'", python_or_skip()?))
}

/// Each step that did not pass, as in `killed before POST /charges: fail, lost`.
fn findings(ran: &Ran) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut findings = Vec::new();
    for probe in items(&ran.json()["probes"]) {
        let fault = word(&probe["name"]).replace("-at-each-step", "");
        for step in items(&probe["steps"]).iter().filter(|step| step["verdict"] != "pass") {
            findings.push(format!(
                "{fault} {}: {}, {}",
                word(&step["step"]),
                word(&step["verdict"]),
                word(&step["why"])
            ));
        }
    }
    findings
}
