//! The content of one scenario's snapshot, and its text.
//!
//! ```text
//! Faults: submit:1:lose-response
//!
//! idempotent: 1 ticket, 2 calls, reported: ok
//!   client   Submit 1: POST /tickets with new key demo-request-0001
//!   …
//!
//! mine: same steps as idempotent
//!   client   Waiting 400ms before the next attempt
//! ```
//!
//! A run with the steps of an earlier one takes one line. If it waits for other lengths of time, its
//! waits follow. So a change of backoff only ever touches lines that wait.
//!
//! A line such as `Server: lease` holds for the runs after it. Before any, the server is the default.

use super::file::{FAULTS, SnapshotFile};
use crate::core::input::Word;
use crate::core::model::outcome::Verdict;
use crate::core::model::server::Server;

const SERVER: &str = "Server: ";
const SAME_STEPS: &str = ": same steps as ";
const INDENT: &str = "  ";
/// How the steps that wait begin. The length of the wait comes next.
const WAITS: [&str; 2] = ["client   Waiting ", "client   No answer: timed out after "];

#[derive(Debug, Default, PartialEq)]
pub struct Snapshot {
    pub faults: String,
    pub runs: Vec<RecordedRun>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RecordedRun {
    pub strategy: String,
    pub server: String,
    /// As in "1 ticket, 2 calls, reported".
    pub figures: String,
    pub verdict: Verdict,
    pub steps: Vec<String>,
}

impl Snapshot {
    pub fn to_file(&self, name: &str) -> SnapshotFile {
        let mut text = format!("{FAULTS}{}\n", self.faults);
        let mut server = Server::default().name;
        for (index, run) in self.runs.iter().enumerate() {
            if run.server != server {
                server.clone_from(&run.server);
                text += &format!("\n{SERVER}{server}\n");
            }
            let is_alike =
                |earlier: &&RecordedRun| earlier.server == server && earlier.same_but_for_waits(run);
            let steps = match self.runs[..index].iter().find(is_alike) {
                Some(earlier) => {
                    text += &format!("\n{}{SAME_STEPS}{}\n", run.strategy, earlier.strategy);
                    let differs = earlier.steps != run.steps;
                    run.steps.iter().filter(|step| differs && is_wait(step)).collect()
                }
                None => {
                    text += &format!("\n{}: {}: {}\n", run.strategy, run.figures, run.verdict);
                    run.steps.iter().collect::<Vec<_>>()
                }
            };
            text.extend(steps.iter().map(|step| format!("{INDENT}{step}\n")));
        }
        SnapshotFile::new(name, &text)
    }

    /// A line that is no part of a run is passed over. So a note or the marks of a merge conflict
    /// cannot hide a changed verdict.
    pub(super) fn parse(text: &str) -> Self {
        let mut snapshot = Self::default();
        let mut server = Server::default().name;
        let mut lines = text.lines().peekable();
        while let Some(heading) = lines.next() {
            let mut steps = Vec::new();
            while let Some(step) = lines.next_if(|line| line.starts_with(INDENT)) {
                steps.push(step.trim_start().to_owned());
            }
            if let Some(run) = snapshot.parse_run(heading, &server, steps) {
                snapshot.runs.push(run);
            } else if let Some(faults) = heading.strip_prefix(FAULTS) {
                snapshot.faults = faults.to_owned();
            } else if let Some(name) = heading.strip_prefix(SERVER) {
                server = name.to_owned();
            }
        }
        snapshot
    }

    fn parse_run(&self, heading: &str, server: &str, steps: Vec<String>) -> Option<RecordedRun> {
        for earlier in self.runs.iter().filter(|earlier| earlier.server == server) {
            if let Some(strategy) = heading.strip_suffix(&format!("{SAME_STEPS}{}", earlier.strategy)) {
                let mut run = RecordedRun { strategy: strategy.to_owned(), ..earlier.clone() };
                for (step, own_wait) in run.steps.iter_mut().filter(|step| is_wait(step)).zip(steps) {
                    *step = own_wait;
                }
                return Some(run);
            }
        }
        // A strategy's name may hold a colon, so the heading is taken apart from its end.
        let (rest, verdict) = heading.rsplit_once(": ")?;
        let (strategy, figures) = rest.rsplit_once(": ")?;
        let verdict = Verdict::parse(verdict).ok()?;
        // The mark at the end of the file could read like this too, but has no steps.
        if steps.is_empty() {
            return None;
        }
        Some(RecordedRun {
            strategy: strategy.to_owned(),
            server: server.to_owned(),
            figures: figures.to_owned(),
            verdict,
            steps,
        })
    }
}

impl RecordedRun {
    pub(super) fn is_same_pair(&self, other: &Self) -> bool {
        self.strategy == other.strategy && self.server == other.server
    }

    pub(super) fn same_but_for_waits(&self, other: &Self) -> bool {
        (&self.figures, self.verdict) == (&other.figures, other.verdict)
            && self.steps.len() == other.steps.len()
            && self
                .steps
                .iter()
                .zip(&other.steps)
                .all(|(ours, theirs)| without_length(ours) == without_length(theirs))
    }
}

fn is_wait(step: &str) -> bool {
    WAITS.iter().any(|start| step.starts_with(start))
}

/// The words of a step before and after the length of its wait, if it has one.
pub(super) fn without_length(step: &str) -> (&str, &str) {
    for start in WAITS {
        if let Some(rest) = step.strip_prefix(start) {
            return (start, rest.split_once(' ').map_or("", |(_length, after)| after));
        }
    }
    (step, "")
}
