//! `/api/compare`: one scenario, or the visitor's own faults, under several strategies.

use serde::Serialize;

use super::{ForPage, Query, to_json, too_much};
use crate::error::{Error, Result};
use crate::input::word;
use crate::report::Report;
use crate::report::formats::html;
use crate::report::views::phrase::command;
use crate::report::views::scenario::ScenarioReport;
use crate::strategy::{Catalog, Strategy};
use crate::study::scenario::{self, Comparison, DEFAULT_SCENARIO, Scenario, rule};

const MAX_RULES: usize = 50;

#[derive(Serialize)]
struct CompareExtras {
    html: String,
    /// The scenario as a file that expects these results.
    file: String,
    faults: Vec<String>,
}

pub(super) fn answer(query: &Query) -> Result<String> {
    query.allow(&["scenario", "fault", "strategy"])?;
    let catalog = Catalog::standard()?;
    let mut scenario = requested_scenario(query, &catalog)?;
    let usual = scenario.strategies_when_alone().iter().map(Strategy::argument).collect::<Vec<_>>().join(",");
    let names = query.list("strategy", &usual);
    scenario.strategies = catalog.select(&names)?;
    scenario.add_lesson_servers();
    let mut arguments = scenario.arguments();
    let is_plain = names.join(",") == usual && scenario.lesson_strategies.is_empty();
    if query.get("strategy").is_some() && !is_plain {
        arguments.extend(["--strategy".to_owned(), names.join(",")]);
    }

    let comparison = Comparison::simulated(scenario)?;
    let comparisons = std::slice::from_ref(&comparison);
    let report = ScenarioReport { comparisons, with_traces: true, table_last: false, flags: Vec::new() };
    let more = CompareExtras {
        html: html::fragment(&report.sections()),
        file: scenario::to_toml(&comparison.as_scenario(), |file| file.display().to_string()),
        faults: comparison.scenario.rules.iter().map(rule::show).collect(),
    };
    to_json(ForPage { report: report.json(), more, command: command("scenario", arguments) })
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
    Ok(Scenario { strategies: catalog.main().to_vec(), ..Scenario::from_rules(rules) })
}
