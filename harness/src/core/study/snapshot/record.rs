//! The content of one snapshot, and its text.
//!
//! ```text
//! Faults: submit:1:lose-response
//!
//! idempotent: 1 ticket, 2 calls, reported: ok
//!   client   Submit 1: POST /tickets with new key demo-request-0001
//!   …
//! ```
//!
//! Every run stands in full, so a change to one never touches a line of another. A line such as
//! `Server: lease` holds for the runs after it. Before any, the server is the default.
//!
//! The file of a real program opens with `Check: NAME`, and its runs bear the names of scenarios or
//! probes. It also has a [`Listing`] of waits, as the summary has one of settings for each strategy.

use super::file::{CHECK, FAULTS, SnapshotFile};
use crate::core::input::Word;
use crate::core::model::harm::Harm;
use crate::core::model::outcome::Verdict;
use crate::core::model::server::Server;

/// The verdict of a real program's run that tested nothing.
pub const NOT_TESTED: &str = "not-tested";
/// The verdict of a run that cannot fail its check. In place of figures, it has the name of the harm that it did.
pub const ONLY_WARNS: &str = "only-warns";
/// The verdict of a probe that a server has failed, other than by a duplicate.
pub const PROBE_FAILED: &str = "fail";
pub const SETTINGS_OF: &str = "Settings of ";
pub const WAITS_OF: &str = "Waits of ";
pub const INDENT: &str = "  ";
const SERVER: &str = "Server: ";
/// In format 1, a run with the steps of an earlier one says only this, and then lists its own waits.
const SAME_STEPS: &str = ": same steps as ";
/// How the steps that wait begin. The length of the wait comes next.
const WAITS: [&str; 2] = ["client   Waiting ", "client   No answer: timed out after "];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// The name of the check, in the file of a real program.
    pub check: Option<String>,
    pub faults: String,
    pub listings: Vec<Listing>,
    pub runs: Vec<RecordedRun>,
}

/// Lines that belong to a strategy or a program, and to no one run of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// [`SETTINGS_OF`] or [`WAITS_OF`].
    pub kind: &'static str,
    pub owner: String,
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RecordedRun {
    /// A strategy. For a real program it is a probe or a scenario, which may go on with `@` and a call.
    pub name: String,
    pub server: String,
    /// As in "1 ticket, 2 calls, reported".
    pub figures: String,
    pub verdict: String,
    pub steps: Vec<String>,
}

impl Snapshot {
    pub fn to_file(&self, name: &str) -> SnapshotFile {
        SnapshotFile::new(name, &self.text())
    }

    pub fn text(&self) -> String {
        let mut text = match &self.check {
            Some(check) => format!("{CHECK}{check}\n"),
            None => format!("{FAULTS}{}\n", self.faults),
        };
        text.extend(self.listings.iter().map(Listing::text));
        let mut server = Server::default().name;
        for run in &self.runs {
            if run.server != server {
                server.clone_from(&run.server);
                text += &format!("\n{SERVER}{server}\n");
            }
            text += &block(&format!("{}: {}: {}", run.name, run.figures, run.verdict), &run.steps);
        }
        text
    }

    /// A line that is no part of a run is passed over. So a note or the marks of a merge conflict
    /// cannot hide a changed verdict.
    pub fn parse(text: &str) -> Self {
        let mut snapshot = Self::default();
        let mut server = Server::default().name;
        for (heading, lines) in blocks(text) {
            if let Some(run) = snapshot.parse_run(heading, &server, &lines) {
                snapshot.runs.push(run);
            } else if let Some(listing) = Listing::parse(heading, lines) {
                snapshot.listings.push(listing);
            } else if let Some(faults) = heading.strip_prefix(FAULTS) {
                snapshot.faults = faults.to_owned();
            } else if let Some(name) = heading.strip_prefix(SERVER) {
                server = name.to_owned();
            } else if let Some(name) = heading.strip_prefix(CHECK) {
                snapshot.check = Some(name.to_owned());
            }
        }
        snapshot
    }

    /// The summary has no runs, whatever the name of a strategy looks like.
    pub(super) fn parse_summary(text: &str) -> Self {
        let listings = blocks(text).into_iter().filter_map(|(heading, lines)| Listing::parse(heading, lines));
        Self { listings: listings.collect(), ..Self::default() }
    }

    fn parse_run(&self, heading: &str, server: &str, steps: &[String]) -> Option<RecordedRun> {
        for earlier in self.runs.iter().filter(|earlier| earlier.server == server) {
            if let Some(name) = heading.strip_suffix(&format!("{SAME_STEPS}{}", earlier.name)) {
                let mut run = RecordedRun { name: name.to_owned(), ..earlier.clone() };
                for (step, own_wait) in run.steps.iter_mut().filter(|step| is_wait(step)).zip(steps) {
                    step.clone_from(own_wait);
                }
                return Some(run);
            }
        }
        // A strategy's name may hold a colon, so the heading is taken apart from its end.
        let (rest, verdict) = heading.rsplit_once(": ")?;
        let (name, figures) = rest.rsplit_once(": ")?;
        // The mark at the end of the file could read like this too, but has no steps.
        if steps.is_empty() {
            return None;
        }
        Some(RecordedRun {
            name: name.to_owned(),
            server: server.to_owned(),
            figures: figures.to_owned(),
            verdict: verdict.to_owned(),
            steps: steps.to_vec(),
        })
    }
}

impl Listing {
    pub fn text(&self) -> String {
        block(&format!("{}{}", self.kind, self.owner), &self.lines)
    }

    fn parse(heading: &str, lines: Vec<String>) -> Option<Self> {
        let kind = [SETTINGS_OF, WAITS_OF].into_iter().find(|kind| heading.starts_with(kind))?;
        Some(Self { kind, owner: heading[kind.len()..].to_owned(), lines })
    }
}

impl RecordedRun {
    pub fn of_a_check(name: &str, figures: &str, verdict: &str, steps: Vec<String>) -> Self {
        let server = Server::default().name;
        Self {
            name: name.to_owned(),
            server,
            figures: figures.to_owned(),
            verdict: verdict.to_owned(),
            steps,
        }
    }

    pub fn is_same_pair(&self, other: &Self) -> bool {
        self.name == other.name && self.server == other.server
    }

    /// `None` for a probe, and for a run that tested nothing.
    pub fn plain_verdict(&self) -> Option<Verdict> {
        Verdict::parse(&self.verdict).ok()
    }

    /// How many writes the job consists of, if this run has made them all and no more.
    pub fn writes_if_ok(&self) -> Option<u64> {
        let number = self.figures.split(' ').next()?.replace(',', "").parse().ok()?;
        if self.plain_verdict() == Some(Verdict::Ok) { Some(number) } else { None }
    }

    pub(super) fn does(&self, harm: Harm) -> bool {
        match harm {
            Harm::Verdict(verdict) => self.plain_verdict() == Some(verdict),
            Harm::Undone => {
                self.verdict == harm.name()
                    || self.figures.starts_with("0 ")
                    || self.figures.contains(" missing")
            }
        }
    }

    pub(super) fn same_but_for_waits(&self, other: &Self) -> bool {
        (&self.figures, &self.verdict) == (&other.figures, &other.verdict)
            && self.steps.len() == other.steps.len()
            && self
                .steps
                .iter()
                .zip(&other.steps)
                .all(|(ours, theirs)| without_length(ours) == without_length(theirs))
    }
}

/// The scenario in the name of a real program's run, which may go on with `@` and a call.
pub fn without_call(name: &str) -> &str {
    name.split('@').next().unwrap_or(name)
}

fn block(heading: &str, lines: &[String]) -> String {
    format!("\n{heading}\n") + &lines.iter().map(|line| format!("{INDENT}{line}\n")).collect::<String>()
}

/// Each line that is not indented, with the indented ones under it.
fn blocks(text: &str) -> Vec<(&str, Vec<String>)> {
    let mut blocks: Vec<(&str, Vec<String>)> = Vec::new();
    for line in text.lines() {
        match blocks.last_mut() {
            Some((_, under)) if line.starts_with(INDENT) => under.push(line.trim_start().to_owned()),
            _ => blocks.push((line, Vec::new())),
        }
    }
    blocks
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
