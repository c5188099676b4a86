//! `retrylab check-client` runs a user's command through scenarios, or searches its schedules.

use std::path::PathBuf;

use retrylab_mock_service::{Micros, Rule};

use super::exit::Exit;
use super::files::{self, Saver};
use super::output::{Format, Output, offer, say};
use super::progress::TerminalMeter;
use super::service::{Counting, ServiceFlags, repeatable_flags};
use super::{interrupt, positive_duration, whole};
use crate::error::{Error, Result};
use crate::live::check::client::{self, ClientCheck};
use crate::live::http::{FaultyServiceOptions, Upstream};
use crate::model::harm::Harm;
use crate::report::Report;
use crate::report::formats::text;
use crate::report::views::client::ClientReport;
use crate::report::views::client_advice::Invocation;
use crate::report::views::client_explore::ClientExploreReport;
use crate::strategy::{Catalog, Policy};
use crate::study::client_check::{ClientChecked, ScenarioTrial};
use crate::study::explore::{Bounds, Kinds};
use crate::study::scenario::{self, COMMAND, Scenario, rule};

/// What `--scenario default` stands for.
const DEFAULT_SCENARIOS: &[&str] = &[
    "normal",
    "response-lost",
    "request-lost",
    "slow-timeout",
    "late-request",
    "error-after-commit",
    "rate-limited",
    "truncated-response",
];

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::TRACES)))]
pub struct Arguments {
    /// A name, file, folder, `default` or `all`; repeatable [default: eight network faults]
    #[arg(long = "scenario", value_name = "SCENARIO", value_delimiter = ',')]
    scenarios: Vec<String>,
    /// A fault such as submit:1:lose-response, on its own or added to the scenarios; repeatable
    #[arg(long = "fault", value_name = "ON:CALL:FAULT", value_parser = rule::parse)]
    faults: Vec<Rule>,
    /// Try every schedule of up to N faults instead of scenarios
    #[arg(long, value_name = "N", value_parser = whole(0..=1_000), conflicts_with_all = ["scenarios", "faults"])]
    explore: Option<u64>,
    /// The faults for --explore
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "explore")]
    #[arg(default_value = "lose-request,lose-response,error-before-commit,error-after-commit")]
    kinds: Vec<String>,
    /// The most runs for --explore
    #[arg(long, value_name = "N", default_value = "500", value_parser = whole(1..=100_000), requires = "explore")]
    max_schedules: u64,
    /// Write each counterexample of --explore into this folder as a scenario file
    #[arg(long, value_name = "DIR", requires = "explore")]
    save: Option<PathBuf>,
    /// Exit 1 on any of these verdicts, or on `undone`
    #[arg(long, value_name = "VERDICTS", value_delimiter = ',', value_parser = Harm::parse, default_value = "duplicate,false-success")]
    fail_on: Vec<Harm>,
    /// Kill a run that takes longer
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = positive_duration)]
    timeout: Micros,
    /// The longest that a slow or late call is held while the client waits
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = positive_duration)]
    patience: Micros,
    /// How many runs go on at once
    #[arg(long, short, value_name = "N", default_value = "8", value_parser = whole(1..=64))]
    jobs: u64,
    /// Another environment variable that gets the service's URL; repeatable
    #[arg(long = "url-env", value_name = "NAME", value_parser = variable)]
    url_variables: Vec<String>,
    /// Show the steps of the runs that went well too
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    counting: Counting,
    #[command(flatten)]
    output: Output,
    /// Your client. It gets BASE_URL, INTENT_ID and STATE_DIR, which also replace {url}, {intent_id} and {state_dir}
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<String>,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let catalog = Catalog::standard()?;
        let scenarios = self.scenarios(&catalog)?;
        let check = self.check(&scenarios)?;
        // The command's own timeout is unknown. The gateway stretches each hold up to --patience instead.
        let menu = Kinds::parse(&self.kinds)?.menu(Policy::USUAL_TIMEOUT);
        if check.service.upstream.is_some() {
            menu.faults.iter().try_for_each(Upstream::check)?;
        }
        let saver = self.save.as_deref().map(Saver::new).transpose()?;
        interrupt::block_on(async {
            let control = check.control().await?;
            if control.not_tested.is_some() {
                let scenario = scenario::named("normal", &catalog)?.remove(0);
                return self.report(vec![ScenarioTrial { scenario, trial: control }], true);
            }
            let Some(faults) = self.explore else {
                let trials = check.scenarios(scenarios, &control, &TerminalMeter::new()).await?;
                return self.report(trials, false);
            };
            let bounds = Bounds { faults: faults as usize, schedules: self.max_schedules };
            let mut explored =
                client::explore(&check, control, menu, bounds, self.fail_on.clone(), &TerminalMeter::new())
                    .await?;
            if let Some(mut saver) = saver {
                for (found, _) in &mut explored.counterexamples {
                    found.file = Some(saver.save(&found.scenario(COMMAND))?);
                }
            }
            self.output.print(&ClientExploreReport { explored: &explored, invocation: self.invocation() })?;
            Ok(explored.conclusion().into())
        })
    }

    fn scenarios(&self, catalog: &Catalog) -> Result<Vec<Scenario>> {
        let defaults = || DEFAULT_SCENARIOS.iter().map(|name| (*name).to_owned());
        let mut arguments = Vec::new();
        if self.scenarios.is_empty() && self.faults.is_empty() {
            arguments.extend(defaults());
        }
        for argument in &self.scenarios {
            if argument == "default" {
                arguments.extend(defaults());
            } else {
                arguments.push(argument.clone());
            }
        }
        files::select_scenarios(&arguments, &self.faults, catalog, &[])
    }

    fn check(&self, scenarios: &[Scenario]) -> Result<ClientCheck> {
        let service =
            FaultyServiceOptions { patience: Some(self.patience), ..self.service.options(scenarios)? };
        let uncounted = || {
            Error::new("--upstream needs a way to count what your service writes")
                .help("add --list-url or --count-cmd")
        };
        let effects = match &service.upstream {
            Some(upstream) => {
                Some(self.counting.effects(upstream, self.service.allow_remote)?.ok_or_else(uncounted)?)
            }
            None if self.counting.is_given() => {
                return Err(Error::new("--list-url, --count-cmd and --header go with --upstream"));
            }
            None => None,
        };
        Ok(ClientCheck {
            command: self.command.clone(),
            url_variables: self.url_variables.clone(),
            timeout: self.timeout,
            jobs: self.jobs as usize,
            used_keys: Default::default(),
            service,
            effects,
        })
    }

    fn report(&self, trials: Vec<ScenarioTrial>, stopped: bool) -> Result<Exit> {
        let is_text = self.output.format() == Format::Text;
        let checked = ClientChecked { trials, fail_on: self.fail_on.clone(), stopped };
        let report = ClientReport {
            checked: &checked,
            invocation: self.invocation(),
            with_traces: self.trace || !is_text,
        };
        // A check that could not start says why on stderr. A program that reads stdout still gets its report.
        if stopped {
            say(&text::render(&report.document()));
        }
        if !stopped || !is_text {
            self.output.print(&report)?;
        }
        Ok(checked.conclusion().into())
    }

    fn invocation(&self) -> Invocation {
        let dropped = [
            "--scenario",
            "--fault",
            "--explore",
            "--kinds",
            "--max-schedules",
            "--save",
            "--jobs",
            "-j",
            "--format",
        ];
        Invocation {
            flags: repeatable_flags(&dropped, &["--json", "--trace"]),
            command: self.command.clone(),
        }
    }
}

fn variable(text: &str) -> Result<String> {
    if text.is_empty() || text.contains('=') {
        Err(Error::new("give the variable's name alone"))
    } else {
        Ok(text.to_owned())
    }
}
