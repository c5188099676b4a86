//! `/api/compare`: one scenario, or the visitor's own faults, under several strategies.

use serde::Serialize;

use super::examples;
use super::query::Query;
use super::reply::{ForPage, to_json, too_much};
use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::core::model::harm::Harm;
use crate::core::model::server::Server;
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
    /// What the scenario does besides its faults. An edit of those keeps it, by way of `from`.
    conduct: Vec<String>,
}

pub(super) fn answer(query: &Query) -> Result<String> {
    query.allow(&["scenario", "fault", "from", "strategy", "server", "view", "shows"])?;
    let is_client_view =
        word::pick("view", query.get("view").unwrap_or("all"), [("all", false), ("client", true)])?;
    let Requested { scenario, mut arguments, lesson_server } = Requested::read(query)?;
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
    let mut sections =
        if is_client_view { ClientSideReport(report()).sections() } else { report().sections() };
    if let Some(server) = lesson_server
        && !is_client_view
        && comparison.scenario.lesson.is_some()
    {
        sections[0].after.note(format!("the lesson is about {server}, and may not hold on another."));
    }
    let more = CompareExtras {
        html: html::fragment(&sections),
        file: scenario::to_toml(&comparison.as_scenario(), |file| file.display().to_string()),
        faults: comparison.scenario.rules.iter().map(rule::show).collect(),
        conduct: comparison.scenario.conduct.peculiarities(),
    };
    to_json(ForPage { report: report().json(), more, command: command("scenario", arguments) })
}

struct Requested {
    /// It has the strategies and the servers that were asked for.
    scenario: Scenario,
    /// They give the same on the command line.
    arguments: Vec<String>,
    /// What the lesson was written for, as in "the server no-keys", if other servers run.
    lesson_server: Option<String>,
}

impl Requested {
    fn read(query: &Query) -> Result<Self> {
        let catalog = Catalog::standard()?;
        let mut scenario = requested_scenario(query, &catalog)?;
        let mut arguments = scenario.arguments();
        let strategy_list = |scenario: &Scenario| {
            scenario.strategies_when_alone().iter().map(Strategy::argument).collect::<Vec<_>>().join(",")
        };
        let names = query.list("strategy", &strategy_list(&scenario));

        scenario.add_lesson_servers();
        let servers = query.servers()?;
        let mut lesson_server = None;
        if !servers.is_empty() {
            lesson_server = change_servers(&mut scenario, &servers);
            arguments.extend(["--server".to_owned(), query.list("server", "").join(",")]);
        }
        // With `from`, the command starts from another scenario, which may have other strategies.
        if names.join(",") != strategy_list(&scenario) || query.get("from").is_some() {
            let list: Vec<&str> = names.iter().map(|name| examples::argument(name)).collect();
            arguments.extend(["--strategy".to_owned(), list.join(",")]);
        }
        scenario.strategies = examples::select(&catalog, &names)?;
        Ok(Self { scenario, arguments, lesson_server })
    }
}

/// A learner picks a server to hold it against the lesson, so the lesson stays. Returns the servers that
/// it was written for, unless just those run.
fn change_servers(scenario: &mut Scenario, servers: &[Server]) -> Option<String> {
    let own = if scenario.servers.is_empty() { vec![Server::default()] } else { scenario.servers.clone() };
    let lesson = scenario.lesson.clone();
    scenario.run_against(servers);
    scenario.lesson = lesson;
    let noun = if own.len() == 1 { "server" } else { "servers" };
    (own != servers).then(|| format!("the {noun} {}", word::list(own.iter().map(|it| &it.name), "and")))
}

fn requested_scenario(query: &Query, catalog: &Catalog) -> Result<Scenario> {
    let rules = query.all("fault").map(rule::parse).collect::<Result<Vec<_>>>()?;
    if rules.len() > MAX_RULES {
        return Err(too_much(&format!("{MAX_RULES} faults")));
    }
    let base = query.get("from").map(|name| built_in(name, catalog)).transpose()?;
    if rules.is_empty() && base.is_none() {
        return built_in(query.get("scenario").unwrap_or(DEFAULT_SCENARIO), catalog);
    }
    if query.get("scenario").is_some() {
        return Err(Error::new("give a scenario or faults, not both"));
    }
    let (story, strategies) = (Some(faults_story(&rules)), catalog.main().to_vec());
    let mut scenario = Scenario { story, strategies, ..Scenario::from_rules(rules) };
    if let Some(base) = base.filter(|base| !base.conduct.is_usual()) {
        keep_conduct(&mut scenario, &base);
    }
    Ok(scenario)
}

fn built_in(name: &str, catalog: &Catalog) -> Result<Scenario> {
    let scenarios = scenario::built_in(catalog)?;
    word::pick("scenario", name, scenarios.iter().map(|scenario| (&*scenario.name, scenario))).cloned()
}

fn keep_conduct(scenario: &mut Scenario, base: &Scenario) {
    scenario.conduct = base.conduct;
    let kept = word::list(base.conduct.peculiarities(), "and");
    scenario.story = Some(format!("The client runs with {kept}. {}", faults_story(&scenario.rules)));
    // Flags can add faults to a scenario, but take none away. The downloaded file can say it all.
    scenario.extended_by = Some(if base.rules.is_empty() {
        base.clone().with_rules(&scenario.rules).arguments()
    } else {
        vec![format!("{}.toml", scenario.name)]
    });
}

/// Anyone can write a link, so the title names the harm only if a run has really done it.
fn retitle_as_counterexample(Comparison { scenario, rows }: &mut Comparison, harm: Harm) {
    if let Some(row) = rows.iter().find(|row| harm.is_done_by(&row.run.tally)) {
        scenario.title = harm_title(&row.strategy.label, harm, scenario.rules.len());
        scenario.story = Some(faults_story(&scenario.rules));
        scenario.lesson = None;
    }
}
