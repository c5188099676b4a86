//! Plans the second round of runs: faults for the writes that the first round's faults brought about.

use std::collections::HashSet;

use super::extra_writes::can_follow_up;
use super::plan::PlannedRun;
use super::result::ScenarioTrial;
use super::setup::SecondFault;

/// Many faults on one call bring about the same write. The plainest of those runs stands for them all.
pub fn follow_ups(trials: &[ScenarioTrial]) -> Vec<PlannedRun> {
    let mut firsts: Vec<&ScenarioTrial> =
        trials.iter().filter(|tried| can_follow_up(&tried.trial.extra_writes)).collect();
    firsts.sort_by_key(|ScenarioTrial { planned, trial }| {
        let effects: u64 = trial.extra_writes.effects.iter().map(|(_, effects)| effects).sum();
        // A hold makes what follows depend on the clock, and a call that keeps failing does not.
        (planned.call, trial.not_tested.is_some(), effects, !planned.keeps_failing())
    });

    let mut planned_already = HashSet::new();
    let mut runs = Vec::new();
    for ScenarioTrial { planned: first, trial } in firsts {
        for (operation, _) in &trial.extra_writes.effects {
            for (scenario, fault) in &first.faults_for_extra_writes {
                if !planned_already.insert((first.call, operation, scenario)) {
                    continue;
                }
                let mut run = first.clone();
                run.scenario.title += &format!(", and then {scenario} on {operation}");
                run.scenario.expectations.clear();
                run.faults_for_extra_writes.clear();
                run.second_fault = Some(SecondFault {
                    scenario: scenario.clone(),
                    fault: *fault,
                    operation: operation.clone(),
                    expected: trial.extra_writes.clone(),
                });
                runs.push(run);
            }
        }
    }
    runs
}
