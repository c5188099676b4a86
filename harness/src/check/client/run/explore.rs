//! Drives the search of `explore` with a user's command in place of a strategy.
//!
//! A run costs a process, so each schedule is run once, side by side with the others of its round,
//! and kept. The search then reads the kept runs as it would run a simulated client.

use std::collections::HashMap;

use retrylab_mock_service::Rule;

use super::target::ClientCheck;
use crate::check::client::judge::remarks::Remark;
use crate::check::client::judge::result::{ClientExplored, Control, Trial};
use crate::check::client::judge::setup::Setup;
use crate::core::error::{Error, Result};
use crate::core::model::harm::Harm;
use crate::core::study::explore::{
    Bounds, Choice, ClientUnderTest, Counterexample, Menu, Search, SearchedRun, count_children,
};
use crate::core::study::meter::{Meter, NoMeter};

pub async fn explore(
    check: &ClientCheck,
    control: Control,
    menu: Menu,
    bounds: Bounds,
    fail_on: Vec<Harm>,
    meter: &dyn Meter,
) -> Result<ClientExplored> {
    let met_no_fault = bounds.faults > 0 && count_children(&menu, &[], &control.trial.calls) == 0;
    let mut kept = KeptRuns::default();
    kept.add(Vec::new(), control.trial.clone());

    let mut search = Search::new(&menu, bounds);
    while let Some(round) = search.next_round() {
        if round.depth > 0 {
            let schedules = round.schedules(&mut kept)?;
            let scripts: Vec<_> =
                schedules.iter().map(|schedule| Setup::as_numbered(menu.rules(schedule))).collect();
            let trials = check.trials(&format!("depth {}", round.depth), &control, &scripts, meter).await?;
            for (schedule, trial) in schedules.into_iter().zip(trials) {
                kept.add(schedule, trial);
            }
        }
        search.finish_round([round.run(&[], &mut kept, &NoMeter)?]);
    }
    let mut searched = search.finish();

    // The first few schedules and every counterexample are run again, to see that they repeat.
    let mut to_repeat: Vec<&KeptRun> =
        kept.runs.iter().filter(|run| run.trial.not_tested.is_none()).take(1 + menu.faults.len()).collect();
    let mut counterexamples = Vec::new();
    for harm in Harm::headline_and(&fail_on) {
        if let Some(schedule) = searched.found.shortest(harm) {
            let first = kept.get(schedule)?;
            to_repeat.push(first);
            let found = Counterexample {
                harm,
                rules: menu.rules(schedule),
                run: first.trial.run.clone(),
                file: None,
            };
            counterexamples.push((found, first.trial.clone()));
        }
    }
    let not_repeatable = match kept.first_with_other_calls_than_its_parent()? {
        Some(run) => Some(menu.rules(&run.schedule)),
        None if !control.has_same_calls_twice => Some(Vec::new()),
        None => first_that_does_not_repeat(check, &control, &menu, &to_repeat, meter).await?,
    };

    // The search has seen every schedule only if the command always behaves the same way.
    if not_repeatable.is_some() {
        searched.complete_to = 0;
    }
    if not_repeatable.is_some() || met_no_fault {
        searched.complete = false;
    }
    let mut remarks: Vec<Remark> = Vec::new();
    for remark in kept.runs.iter().flat_map(|run| &run.trial.remarks) {
        if !remarks.iter().any(|known| known.is_like(remark)) {
            remarks.push(remark.clone());
        }
    }
    let trusted = kept.runs.iter().flat_map(|run| run.trial.trusted.clone()).collect();
    let untested = kept.runs.into_iter().filter(|run| run.trial.not_tested.is_some());
    let untested = untested.map(|run| (menu.rules(&run.schedule), run.trial)).collect();
    Ok(ClientExplored {
        control,
        trusted,
        remarks,
        menu,
        bounds,
        fail_on,
        searched,
        counterexamples,
        untested,
        not_repeatable,
        met_no_fault,
        strict: false,
    })
}

/// Runs each schedule again, and returns the first one that now gives other calls or another result.
async fn first_that_does_not_repeat(
    check: &ClientCheck,
    control: &Control,
    menu: &Menu,
    first_runs: &[&KeptRun],
    meter: &dyn Meter,
) -> Result<Option<Vec<Rule>>> {
    let scripts: Vec<_> =
        first_runs.iter().map(|run| Setup::as_numbered(menu.rules(&run.schedule))).collect();
    let second_trials = check.trials("second runs", control, &scripts, meter).await?;
    for (first, second) in first_runs.iter().zip(second_trials) {
        if first.trial.calls != second.calls || first.trial.run.tally != second.run.tally {
            return Ok(Some(menu.rules(&first.schedule)));
        }
    }
    Ok(None)
}

struct KeptRun {
    schedule: Vec<Choice>,
    trial: Trial,
}

#[derive(Default)]
struct KeptRuns {
    /// In the order of the search.
    runs: Vec<KeptRun>,
    indices: HashMap<Vec<Choice>, usize>,
}

impl KeptRuns {
    fn add(&mut self, schedule: Vec<Choice>, trial: Trial) {
        self.indices.insert(schedule.clone(), self.runs.len());
        self.runs.push(KeptRun { schedule, trial });
    }

    fn get(&self, schedule: &[Choice]) -> Result<&KeptRun> {
        match self.indices.get(schedule) {
            Some(&index) => Ok(&self.runs[index]),
            None => Err(Error::new("the search asked for a run that was not made")
                .help("this is a bug in retrylab")
                .inconclusive()),
        }
    }

    /// Until its last fault a run meets what its parent met, so it should make the same calls.
    fn first_with_other_calls_than_its_parent(&self) -> Result<Option<&KeptRun>> {
        for run in &self.runs {
            let Some((last_fault, parent)) = run.schedule.split_last() else { continue };
            let shared_calls = &self.get(parent)?.trial.calls[..=last_fault.position];
            if !run.trial.calls.starts_with(shared_calls) {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }
}

impl ClientUnderTest for KeptRuns {
    fn run(&mut self, schedule: &[Choice]) -> Result<SearchedRun<'_>> {
        let trial = &self.get(schedule)?.trial;
        let tally = if trial.not_tested.is_some() { None } else { Some(trial.run.tally) };
        Ok(SearchedRun { calls: &trial.calls, tally })
    }
}
