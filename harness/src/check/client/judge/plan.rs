//! Decides which runs to make: each scenario for each write, and faults for each call that follows one.

use retrylab_mock_service::{CallId, CallKind, Calls, Fault, FaultKind, Rule};

use crate::check::job::{Aim, CleanRun};
use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::core::study::scenario::{Origin, Scenario};

/// A scenario that only `check-client` has: a harmless call after a write gets 503.
pub const UNAVAILABLE: &str = "unavailable";
/// Another: any call after the first write gets 503 several times in a row. That uses up the retries
/// of most libraries, so that the job around them has to deal with the failure.
pub const KEEPS_FAILING: &str = "keeps-failing";
pub const FAILURES_IN_A_ROW: u64 = 4;
/// The built-in scenarios that are also run for each harmless call after a write.
const FOR_HARMLESS_CALLS: [&str; 4] = ["response-lost", UNAVAILABLE, KEEPS_FAILING, "outage"];
const FIRST_SUBMIT: CallId = CallId { kind: CallKind::Submit, number: 1 };
/// A job with many different operations may get this many times the usual sample.
const MOST_SAMPLES: usize = 5;

/// A scenario that was asked for, and the one call to run it for, if it was given as `NAME@N`.
pub struct Asked {
    pub scenario: Scenario,
    pub call: Option<usize>,
}

pub struct PlannedRun {
    pub scenario: Scenario,
    pub aim: Aim,
    /// The `N` of `NAME@N`. The runs of the first write have none.
    pub call: Option<usize>,
}

pub struct JobPlan {
    pub runs: Vec<PlannedRun>,
    /// If the job is too long to try every call: the numbers of those that are tried, and how many there are to try.
    pub sample: Option<(Vec<usize>, usize)>,
}

impl PlannedRun {
    /// A good client may well give up after that many failures, so only a duplicate counts against it.
    pub fn looks_only_for_duplicates(&self) -> bool {
        self.scenario.origin == Origin::BuiltIn && self.scenario.name == KEEPS_FAILING
    }

    pub fn name(&self) -> String {
        match self.call {
            Some(call) => format!("{}@{call}", self.scenario.name),
            None => self.scenario.name.clone(),
        }
    }

    /// Its name in a snapshot. A call is named by its operation, because its number changes when the
    /// job gains a call, and when its calls overlap.
    pub fn lasting_name(&self, clean: &CleanRun) -> String {
        let name = &self.scenario.name;
        let from_first_write = clean.calls.iter().skip_while(|call| call.write.is_none()).count();
        let Aim::At(index) = self.aim else { return name.clone() };
        let template = &clean.calls[index].template;
        match clean.calls[..index].iter().filter(|call| call.template == *template).count() {
            0 if from_first_write == 1 && self.call.is_none() => name.clone(),
            0 => format!("{name}@{template}"),
            earlier => format!("{name}@{template} #{}", earlier + 1),
        }
    }
}

/// The scenario with this name, if it is one that only `check-client` has.
pub fn own_scenario(name: &str) -> Option<Scenario> {
    let (name, title, failures) = if word::same(name, UNAVAILABLE) {
        (UNAVAILABLE, "A call after the write gets 503", 1)
    } else if word::same(name, KEEPS_FAILING) {
        (KEEPS_FAILING, "A call after the write keeps getting 503", FAILURES_IN_A_ROW)
    } else {
        return None;
    };
    let calls = Calls::Numbered((1..=failures).collect());
    Some(Scenario {
        name: name.to_owned(),
        title: title.to_owned(),
        rules: vec![Rule::new(CallKind::Submit, calls, Fault::new(FaultKind::ErrorBeforeCommit))],
        origin: Origin::BuiltIn,
        ..Scenario::default()
    })
}

/// Whether a script has a fault for the write that it is aimed at.
pub(super) fn hits_its_write(rules: &[Rule]) -> bool {
    rules.iter().any(|rule| rule.covers(FIRST_SUBMIT))
}

/// With more than `sample_size` calls to try, only some are tried.
pub fn plan(asked: Vec<Asked>, clean: &CleanRun, sample_size: usize) -> Result<JobPlan> {
    let first_write = clean.calls.iter().position(|call| call.write.is_some()).unwrap_or(0);
    let to_try: Vec<usize> =
        (first_write..clean.calls.len()).filter(|index| is_worth_trying(clean, *index)).collect();
    let tried = sample(clean, &to_try, sample_size);

    let (mut runs, mut is_sampled) = (Vec::new(), false);
    for Asked { scenario, call } in asked {
        let is_built_in = scenario.origin == Origin::BuiltIn;
        let indices = match call {
            Some(call) if (1..=clean.calls.len()).contains(&call) => vec![call - 1],
            Some(call) => {
                let calls = clean.calls.len();
                let error = Error::new(format!(
                    "there is no call {call} for {}: the clean run has {calls}",
                    scenario.name
                ));
                return Err(error.help("leave out the @ to run it for every call"));
            }
            None if !hits_its_write(&scenario.rules) => vec![first_write],
            None => {
                is_sampled |= tried.len() < to_try.len();
                let suits = |index: &usize| match clean.calls[*index].write {
                    Some(_) if is_built_in && scenario.name == KEEPS_FAILING => *index != first_write,
                    Some(_) => !(is_built_in && scenario.name == UNAVAILABLE),
                    None => is_built_in && FOR_HARMLESS_CALLS.contains(&&*scenario.name),
                };
                tried.iter().copied().filter(suits).collect()
            }
        };
        for index in indices {
            // The user's own faults may name any call, as a counterexample does, so they run once as written.
            let is_as_written = index == first_write && !is_built_in;
            let aim = if is_as_written { Aim::AsNumbered } else { Aim::At(index) };
            let call = if index == first_write { None } else { Some(index + 1) };
            runs.push(PlannedRun { scenario: scenario.clone(), aim, call });
        }
    }
    if runs.is_empty() {
        let error = Error::new(
            "that scenario is for calls after the first write, and the job makes none that it fits",
        );
        return Err(error.help("leave out --scenario").inconclusive());
    }
    // All runs of one call stand together.
    runs.sort_by_key(|run| run.call);
    let numbers = tried.iter().map(|index| index + 1).collect();
    Ok(JobPlan { runs, sample: if is_sampled { Some((numbers, to_try.len())) } else { None } })
}

/// A write that the clean run itself sends again is tried only once. But where a tool first asks for
/// more input, it is the second call that writes.
fn is_worth_trying(clean: &CleanRun, index: usize) -> bool {
    let call = &clean.calls[index];
    let is_continuation = call.request.tool.as_ref().is_some_and(|tool| tool.is_continuation);
    is_continuation || call.write.is_none_or(|write| (call.repeats as u64) < clean.writes[write].expected)
}

/// The first call of each operation, the last call, and then others that are evenly spread.
fn sample(clean: &CleanRun, indices: &[usize], size: usize) -> Vec<usize> {
    if indices.len() <= size {
        return indices.to_vec();
    }
    let mut firsts: Vec<usize> = Vec::new();
    for &index in indices {
        if firsts.iter().all(|first| clean.calls[*first].template != clean.calls[index].template) {
            firsts.push(index);
        }
    }
    let mut chosen = spread(&firsts, size * MOST_SAMPLES);
    let room = size.saturating_sub(chosen.len()) + 1;
    chosen.extend(spread(indices, room.max(2)));
    chosen.sort_unstable();
    chosen.dedup();
    chosen
}

/// At most `size` of `indices`, evenly spread from the first to the last.
fn spread(indices: &[usize], size: usize) -> Vec<usize> {
    if indices.len() <= size {
        return indices.to_vec();
    }
    (0..size).map(|step| indices[step * (indices.len() - 1) / (size - 1)]).collect()
}
