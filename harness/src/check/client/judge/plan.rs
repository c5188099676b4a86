//! Decides which runs to make: each scenario for each write, and faults for each call that follows one.

use retrylab_mock_service::{CallId, CallKind, Calls, Fate, Fault, FaultKind, Rule};

use super::own::{KEEPS_FAILING, LASTING, RESTARTS, RUN_AGAIN, TWO_AT_ONCE, UNAVAILABLE};
use super::setup::{SecondFault, Setup, Starts};
use crate::check::job::{Aim, CleanRun};
use crate::core::error::{Error, Result};
use crate::core::study::scenario::{Origin, Scenario};

/// The built-in scenarios that are also run for each harmless call after a write.
const FOR_HARMLESS_CALLS: [&str; 4] = ["response-lost", UNAVAILABLE, KEEPS_FAILING, "outage"];
const FIRST_SUBMIT: CallId = CallId { kind: CallKind::Submit, number: 1 };
/// A job with many different operations may get this many times the usual sample.
const MOST_SAMPLES: usize = 5;

/// A scenario that was asked for, and the one call to run it for, if it was given as `NAME@N`.
pub struct Asked {
    pub scenario: Scenario,
    pub call: Option<usize>,
    /// It comes along with the default scenarios, and cannot fail the check.
    pub only_warns: bool,
    /// The scenario after the `+` of `NAME+NAME`, with its fault.
    pub second: Option<(String, Fault)>,
}

#[derive(Clone)]
pub struct PlannedRun {
    pub scenario: Scenario,
    pub aim: Aim,
    /// The `N` of `NAME@N`. The runs of the first write have none.
    pub call: Option<usize>,
    pub only_warns: bool,
    /// What a write gets if this run brings it about: each a scenario's name and its fault.
    pub faults_for_extra_writes: Vec<(String, Fault)>,
    /// If it is one of the runs that try such a write.
    pub second_fault: Option<SecondFault>,
}

pub struct JobPlan {
    pub runs: Vec<PlannedRun>,
    /// If the job is too long to try every call: the numbers of those that are tried, and how many there are to try.
    pub sample: Option<(Vec<usize>, usize)>,
}

impl PlannedRun {
    /// One that no other run follows up.
    pub fn new(scenario: Scenario, aim: Aim, call: Option<usize>) -> Self {
        Self {
            scenario,
            aim,
            call,
            only_warns: false,
            faults_for_extra_writes: Vec::new(),
            second_fault: None,
        }
    }

    pub fn keeps_failing(&self) -> bool {
        LASTING.iter().any(|name| is(&self.scenario, name))
    }

    pub fn is_restart(&self) -> bool {
        RESTARTS.iter().any(|name| is(&self.scenario, name))
    }

    pub fn setup(&self) -> Setup {
        let starts = if is(&self.scenario, RUN_AGAIN) {
            Starts::OneAfterTheOther
        } else if is(&self.scenario, TWO_AT_ONCE) {
            Starts::TwoAtOnce
        } else {
            Starts::Once
        };
        Setup {
            rules: self.scenario.rules.clone(),
            aim: self.aim,
            starts,
            keeps_failing: self.keeps_failing(),
            is_followed_up: !self.faults_for_extra_writes.is_empty(),
            second_fault: self.second_fault.clone(),
        }
    }

    /// What follows the scenario in `--scenario` to make this run, as in `@2+response-lost`.
    pub fn suffix(&self) -> String {
        let call = self.call.map(|call| format!("@{call}")).unwrap_or_default();
        match &self.second_fault {
            Some(second) => format!("{call}+{}", second.scenario),
            None => call,
        }
    }

    pub fn name(&self) -> String {
        let name = self.scenario.name.clone() + &self.suffix();
        match &self.second_fault {
            Some(second) if second.expected.effects.len() > 1 => format!("{name} ({})", second.operation),
            _ => name,
        }
    }

    /// Its name in a snapshot. A call is named by its operation, because its number changes when the
    /// job gains a call, and when its calls overlap.
    pub fn lasting_name(&self, clean: &CleanRun) -> String {
        let first = self.lasting_name_of_first_fault(clean);
        match &self.second_fault {
            Some(second) => format!("{}@{} after {first}", second.scenario, second.operation),
            None => first,
        }
    }

    fn lasting_name_of_first_fault(&self, clean: &CleanRun) -> String {
        let name = &self.scenario.name;
        let from_first_write = clean.calls.iter().skip_while(|call| call.write.is_none()).count();
        let Aim::At(index) = self.aim else { return name.clone() };
        if self.scenario.rules.is_empty() {
            return name.clone();
        }
        let template = &clean.calls[index].template;
        match clean.calls[..index].iter().filter(|call| call.template == *template).count() {
            0 if from_first_write == 1 && self.call.is_none() => name.clone(),
            0 => format!("{name}@{template}"),
            earlier => format!("{name}@{template} #{}", earlier + 1),
        }
    }
}

/// A user's file may have the name of a built-in scenario, and is not that scenario.
fn is(scenario: &Scenario, name: &str) -> bool {
    scenario.origin == Origin::BuiltIn && scenario.name == name
}

/// The one fault of a built-in scenario, if it leaves the client in doubt about a write that was made.
/// Only such a fault can make it repeat that write.
pub fn fault_of_doubt(scenario: &Scenario) -> Option<(String, Fault)> {
    let [rule] = &scenario.rules[..] else { return None };
    let plan = rule.fault.plan();
    let is_on_first_submit = rule.on == CallKind::Submit && rule.calls == Calls::Numbered(vec![1]);
    let is_written = plan.deliveries == 1 && plan.internal.is_none();
    let is_crash = matches!(plan.fate, Fate::Crash { .. });
    if scenario.origin == Origin::BuiltIn && is_on_first_submit && is_written && !is_crash {
        Some((scenario.name.clone(), rule.fault))
    } else {
        None
    }
}

/// An extra write gets the faults that were asked for, or else a lost reply. So does one under the user's
/// own faults, since the command that repeats those names no scenario.
fn faults_for_extra_writes(one: &Asked, all: &[Asked]) -> Vec<(String, Fault)> {
    if one.only_warns {
        return Vec::new();
    }
    if let Some(second) = &one.second {
        return vec![second.clone()];
    }
    let faults: Vec<_> = all.iter().filter_map(|asked| fault_of_doubt(&asked.scenario)).collect();
    if faults.is_empty() || one.scenario.origin == Origin::Rules {
        return vec![("response-lost".to_owned(), Fault::new(FaultKind::LoseResponse))];
    }
    faults
}

/// Whether a script has a fault for the write that it is aimed at.
pub(super) fn hits_its_write(rules: &[Rule]) -> bool {
    rules.iter().any(|rule| rule.covers(FIRST_SUBMIT))
}

/// With more than `sample_size` calls to try, only some are tried.
pub fn plan(asked: &[Asked], clean: &CleanRun, sample_size: usize) -> Result<JobPlan> {
    let first_write = clean.calls.iter().position(|call| call.write.is_some()).unwrap_or(0);
    let is_at_stake = |index: &usize| {
        let call = &clean.calls[*index];
        *index >= first_write || call.may_write || call.request.has_remote_tools()
    };
    let to_try: Vec<usize> =
        (0..clean.calls.len()).filter(is_at_stake).filter(|index| is_worth_trying(clean, *index)).collect();
    let tried = sample(clean, &to_try, sample_size);

    let (mut runs, mut is_sampled) = (Vec::new(), false);
    for one @ Asked { scenario, call, .. } in asked {
        let is_built_in = scenario.origin == Origin::BuiltIn;
        let indices = match *call {
            Some(call) if (1..=clean.calls.len()).contains(&call) => vec![call - 1],
            Some(call) => {
                let calls = clean.calls.len();
                let error = Error::new(format!(
                    "there is no call {call} for {}: the clean run has {calls}",
                    scenario.name
                ));
                return Err(error.help("leave out the @ to run it for every call"));
            }
            None if !hits_its_write(&scenario.rules) && !is(scenario, TWO_AT_ONCE) => vec![first_write],
            None => {
                is_sampled |= tried.len() < to_try.len();
                let suits = |index: &usize| match clean.calls[*index].write {
                    Some(_) => !is(scenario, UNAVAILABLE),
                    None => is_built_in && FOR_HARMLESS_CALLS.contains(&&*scenario.name),
                };
                tried.iter().copied().filter(suits).collect()
            }
        };
        for index in indices {
            // The user's own faults may name any call, as a counterexample does, so they run once as written.
            let is_as_written = index == first_write && !is_built_in;
            let aim = if is_as_written || is(scenario, RUN_AGAIN) { Aim::AsNumbered } else { Aim::At(index) };
            let call = if index == first_write { None } else { Some(index + 1) };
            runs.push(PlannedRun {
                only_warns: one.only_warns,
                faults_for_extra_writes: faults_for_extra_writes(one, asked),
                ..PlannedRun::new(scenario.clone(), aim, call)
            });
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
