//! `/api/compare`: one scenario, or the visitor's own faults, under several strategies.

use serde::Serialize;

use super::query::Query;
use super::reply::{ForPage, to_json, too_much};
use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::core::model::harm::Harm;
use crate::core::report::Report;
use crate::core::report::formats::html;
use crate::core::report::views::fault_words::{faults_story, harm_title};
use crate::core::report::views::phrase::command;
use crate::core::report::views::scenario::{ClientSideReport, ScenarioReport};
use crate::core::strategy::{Catalog, Strategy};
use crate::core::study::scenario::{self, Comparison, DEFAULT_SCENARIO, Scenario, rule};

const MAX_RULES: usize = 50;

#[derive(Serialize)]
struct CompareExtras {
    html: String,
    /// The scenario as a file that expects these results.
    file: String,
    faults: Vec<String>,
}

pub(super) fn answer(query: &Query) -> Result<String> {
    query.allow(&["scenario", "fault", "strategy", "server", "view", "shows"])?;
    let is_client_view =
        word::pick("view", query.get("view").unwrap_or("all"), [("all", false), ("client", true)])?;
    let (scenario, mut arguments) = scenario_to_run(query)?;
    let mut comparison = Comparison::simulated(scenario)?;
    if let Some(harm) = query.get("shows") {
        retitle_as_counterexample(&mut comparison, Harm::parse(harm)?);
    }
    if is_client_view {
        comparison.hide_unseen_steps();
        arguments.extend(["--view".to_owned(), "client".to_owned()]);
    }

    let comparisons = std::slice::from_ref(&comparison);
    let report = || ScenarioReport { comparisons, with_traces: true, table_last: false, flags: Vec::new() };
    let sections = if is_client_view { ClientSideReport(report()).sections() } else { report().sections() };
    let more = CompareExtras {
        html: html::fragment(&sections),
        file: scenario::to_toml(&comparison.as_scenario(), |file| file.display().to_string()),
        faults: comparison.scenario.rules.iter().map(rule::show).collect(),
    };
    to_json(ForPage { report: report().json(), more, command: command("scenario", arguments) })
}

/// The scenario with its strategies and servers, and the arguments that give the same on the command line.
fn scenario_to_run(query: &Query) -> Result<(Scenario, Vec<String>)> {
    let catalog = Catalog::standard()?;
    let mut scenario = requested_scenario(query, &catalog)?;
    let mut arguments = scenario.arguments();
    let servers = query.servers()?;
    if servers.is_empty() {
        scenario.add_lesson_servers();
    } else {
        scenario.run_against(&servers);
        arguments.extend(["--server".to_owned(), query.list("server", "").join(",")]);
    }
    let usual = scenario.strategies_when_alone().iter().map(Strategy::argument).collect::<Vec<_>>().join(",");
    let names = query.list("strategy", &usual);
    scenario.strategies = catalog.select(&names)?;
    let is_plain = names.join(",") == usual && scenario.lesson_strategies.is_empty();
    if query.get("strategy").is_some() && !is_plain {
        arguments.extend(["--strategy".to_owned(), names.join(",")]);
    }
    Ok((scenario, arguments))
}

fn requested_scenario(query: &Query, catalog: &Catalog) -> Result<Scenario> {
    let rules = query.all("fault").map(rule::parse).collect::<Result<Vec<_>>>()?;
    if rules.len() > MAX_RULES {
        return Err(too_much(&format!("{MAX_RULES} faults")));
    }
    if rules.is_empty() {
        let name = query.get("scenario").unwrap_or(DEFAULT_SCENARIO);
        let built_in = scenario::built_in(catalog)?;
        return word::pick("scenario", name, built_in.iter().map(|scenario| (&*scenario.name, scenario)))
            .cloned();
    }
    if query.get("scenario").is_some() {
        return Err(Error::new("give a scenario or faults, not both"));
    }
    let (story, strategies) = (Some(faults_story(&rules)), catalog.main().to_vec());
    Ok(Scenario { story, strategies, ..Scenario::from_rules(rules) })
}

/// Anyone can write a link, so the title names the harm only if a run has really done it.
fn retitle_as_counterexample(Comparison { scenario, rows }: &mut Comparison, harm: Harm) {
    if let Some(row) = rows.iter().find(|row| harm.is_done_by(&row.run.tally)) {
        scenario.title = harm_title(&row.strategy.label, harm, scenario.rules.len());
        scenario.story = Some(faults_story(&scenario.rules));
        scenario.lesson = None;
    }
}
