//! The search of `explore`, with a real command in place of a strategy.
//!
//! A run costs a process, so this walks the same tree breadth first and keeps each run.

use retrylab_mock_service::{CallId, Rule};

use super::{ClientCheck, Trial};
use crate::error::Result;
use crate::study::explore::{Bounds, Choice, Counterexample, Found, Harm, Menu, Searched, harms_to_show};
use crate::study::meter::Meter;

pub struct Explored {
    pub searched: Searched,
    pub counterexamples: Vec<(Counterexample, Trial)>,
    /// The runs that tested nothing, which leave holes in the search.
    pub doubtful: Vec<(Vec<Rule>, Trial)>,
    /// The first schedule under which the command did not behave as it had before.
    pub unsteady: Option<Vec<Rule>>,
    /// None of the faults applies to a call that the command makes.
    pub met_no_fault: bool,
}

type Node = (Vec<Choice>, Trial);

pub async fn explore(
    check: &ClientCheck,
    control: Trial,
    menu: &Menu,
    bounds: Bounds,
    also: &[Harm],
    meter: &dyn Meter,
) -> Result<Explored> {
    let met_no_fault = bounds.faults > 0 && menu.extensions(&[], &control.calls).next().is_none();
    let mut found = Found::default();
    found.add(&[], &control.run.tally);
    let mut nodes: Vec<Node> = vec![(Vec::new(), control)];
    let (mut doubtful, mut unsteady) = (Vec::new(), None);
    let mut complete_to = bounds.faults;
    for depth in 1..=bounds.faults {
        let budget = (bounds.schedules as usize).saturating_sub(nodes.len() + doubtful.len());
        let parents = nodes.iter().filter(|(schedule, _)| schedule.len() + 1 == depth);
        let children = parents.flat_map(|(schedule, trial)| {
            menu.extensions(schedule, &trial.calls)
                .map(|choice| ([&schedule[..], &[choice]].concat(), trial.calls[..=choice.position].to_vec()))
        });
        let mut children: Vec<(Vec<Choice>, Vec<CallId>)> = children.take(budget + 1).collect();
        let is_cut_short = children.len() > budget;
        children.truncate(budget);
        let scripts: Vec<Vec<Rule>> = children.iter().map(|(schedule, _)| menu.rules(schedule)).collect();
        let trials = check.trials(&format!("depth {depth}"), &scripts, meter).await?;
        for (((schedule, shared_calls), rules), trial) in children.into_iter().zip(scripts).zip(trials) {
            // Up to the new fault, nothing was different for the command.
            if !trial.calls.starts_with(&shared_calls) {
                unsteady.get_or_insert(rules.clone());
            }
            if trial.doubt.is_some() {
                doubtful.push((rules, trial));
            } else {
                found.add(&schedule, &trial.run.tally);
                nodes.push((schedule, trial));
            }
        }
        if is_cut_short || !doubtful.is_empty() {
            complete_to = depth - 1;
            break;
        }
    }

    let node_of = |harm| {
        nodes
            .iter()
            .find(|(schedule, _)| Some(&schedule[..]) == found.shortest(harm))
            .map(|node| (harm, node))
    };
    let shortest: Vec<(Harm, &Node)> = harms_to_show(also).into_iter().filter_map(node_of).collect();
    let repeated: Vec<&Node> =
        nodes.iter().take(1 + menu.faults.len()).chain(shortest.iter().map(|(_, node)| *node)).collect();
    let scripts: Vec<Vec<Rule>> = repeated.iter().map(|(schedule, _)| menu.rules(schedule)).collect();
    let again = check.trials("second runs", &scripts, meter).await?;
    let differs = repeated.iter().zip(again).position(|((_, first), second)| {
        (&first.calls, first.run.tally) != (&second.calls, second.run.tally)
    });
    let unsteady = unsteady.or(differs.map(|place| scripts[place].clone()));

    let counterexamples = shortest.into_iter().map(|(harm, (schedule, trial))| {
        (
            Counterexample { harm, rules: menu.rules(schedule), run: trial.run.clone(), file: None },
            trial.clone(),
        )
    });
    let counterexamples = counterexamples.collect();
    // The tree is only whole if the command always takes the same way through it.
    let complete = complete_to == bounds.faults && unsteady.is_none() && !met_no_fault;
    let complete_to = if unsteady.is_some() { 0 } else { complete_to };
    Ok(Explored {
        searched: Searched { found, complete_to, complete },
        counterexamples,
        doubtful,
        unsteady,
        met_no_fault,
    })
}
