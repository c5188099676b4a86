//! `retrylab check-client` runs a user's command through scenarios, or searches its schedules.

use std::path::PathBuf;
use std::time::Duration;

use retrylab_mock_service::Micros;

use super::asking::{Asking, built_in_names, left_out_note};
use super::judge::plan::{self, Asked, PlannedRun};
use super::judge::result::{ClientChecked, ClientExplored, ScenarioTrial};
use super::report::recorded::{self, EXPLORE};
use super::report::{ClientExploreReport, ClientReport, ServiceBehind, Wording};
use super::run::{self, ClientCheck, Turns, UpstreamCount};
use crate::check::effects::flags::Counting;
use crate::check::job::Aim;
use crate::check::job::{CallFlag, Reader};
use crate::check::mcp::flags::McpFlags;
use crate::check::outcome::{CheckOutcome, RunFinding};
use crate::check::secrets::Invocation;
use crate::check::stand_in::flags::JobFlags;
use crate::check::stand_in::unchanged_flags::{ModelFlags, RouteFlags};
use crate::check::wire::http::Upstream;
use crate::check::wire::interrupt;
use crate::check::wire::process::variable;
use crate::check::wire::upstream_flags::UpstreamFlags;
use crate::core::error::{Error, Result};
use crate::core::input::printable;
use crate::core::model::harm::Harm;
use crate::core::report::Report;
use crate::core::strategy::{Catalog, Policy};
use crate::core::study::explore::{Bounds, Kinds};
use crate::core::study::scenario::rule::{self, ErrorStatuses};
use crate::core::study::scenario::{self, COMMAND};
use crate::core::study::snapshot::Accepted;
use crate::system::exit::Exit;
use crate::system::files::Saver;
use crate::system::flags::{positive_duration, whole};
use crate::system::output::{Format, Output, offer, say, say_document};
use crate::system::progress::TerminalMeter;

/// These say which runs are made, so the command that repeats one run leaves them out.
const RUN_OPTIONS: &[&str] =
    &["--scenario", "--fault", "--explore", "--kinds", "--max-schedules", "--save", "--jobs", "-j"];

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::TRACES)))]
pub struct Arguments {
    /// A name, file, folder, `default`, `restarts` or `all`; NAME@N runs it for call N alone; repeatable
    #[arg(long = "scenario", value_name = "SCENARIO", value_delimiter = ',')]
    scenarios: Vec<String>,
    /// A fault such as submit:1:lose-response, on its own or added to the scenarios; repeatable
    #[arg(long = "fault", value_name = "ON:CALL:FAULT")]
    faults: Vec<String>,
    /// Try every schedule of up to N faults instead of scenarios
    #[arg(long, value_name = "N", value_parser = whole(0..=1_000), conflicts_with_all = ["scenarios", "faults"])]
    explore: Option<u64>,
    /// The faults for --explore
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "explore")]
    #[arg(
        default_value = "lose-request,lose-response,error-before-commit,error-after-commit,error-after-commit=504"
    )]
    kinds: Vec<String>,
    /// The most runs for --explore
    #[arg(long, value_name = "N", default_value = "500", value_parser = whole(1..=100_000), requires = "explore")]
    max_schedules: u64,
    /// Write each counterexample of --explore into this folder as a scenario file
    #[arg(long, value_name = "DIR", requires = "explore")]
    save: Option<PathBuf>,
    /// Exit 1 on any of these verdicts, or on `undone`
    #[arg(long, value_name = "VERDICTS", value_delimiter = ',', value_parser = Harm::parse, default_value = "duplicate,false-success,wrong-write")]
    fail_on: Vec<Harm>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Kill a run that takes longer
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = positive_duration)]
    timeout: Micros,
    /// The longest wait for a timeout, a background process or a lagging count
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = positive_duration)]
    patience: Micros,
    /// In a job with more calls than this, give faults to about this many
    #[arg(long, value_name = "N", default_value = "10", value_parser = whole(2..=10_000))]
    sample: u64,
    /// How many runs go on at once
    #[arg(long, short, value_name = "N", default_value = "20", value_parser = whole(1..=64))]
    jobs: u64,
    /// Another environment variable that gets the service's URL; repeatable
    #[arg(long = "url-env", value_name = "NAME", value_parser = variable)]
    url_variables: Vec<String>,
    #[command(flatten)]
    route: RouteFlags,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    mcp: McpFlags,
    /// Show the steps of the runs that went well too
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    upstream_flags: UpstreamFlags,
    #[command(flatten)]
    counting: Counting,
    #[command(flatten)]
    output: Output,
    /// Your client. It gets BASE_URL, INTENT_ID and STATE_DIR, which also replace {url}, {intent_id} and {state_dir}. With --mcp also MCP_URL, MCP_COMMAND and MCP_CONFIG
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<String>,
    #[command(flatten)]
    job: JobFlags,
}

/// What the check comes to: its scenarios, or with `--explore` its search.
enum ClientResult {
    Scenarios(Box<ClientChecked>),
    Search(Box<ClientExplored>),
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let wording = self.wording(Invocation::current(RUN_OPTIONS));
        match self.result(&wording)? {
            ClientResult::Scenarios(checked) => self.report(&checked, &wording),
            ClientResult::Search(explored) => {
                self.output.print(&ClientExploreReport { explored: &explored, wording: &wording })?;
                Ok(explored.conclusion().into())
            }
        }
    }

    /// Runs it as a check of `retrylab.toml`. `words` are those that it was parsed from.
    pub(in crate::check) fn outcome(&self, words: &[String], accepted: &[Accepted]) -> Result<CheckOutcome> {
        let wording = self.wording(Invocation::of(words, RUN_OPTIONS));
        let secrets = &wording.invocation.secrets;
        match self.result(&wording)? {
            ClientResult::Scenarios(mut checked) => {
                checked.accepted = accepted.to_vec();
                let report = ClientReport { checked: &checked, wording: &wording, with_traces: self.trace };
                Ok(CheckOutcome {
                    runs: recorded::runs(&checked, secrets),
                    waits: recorded::waits(&checked, secrets),
                    findings: recorded::findings(&checked, secrets),
                    ..CheckOutcome::new(&report, checked.conclusion())
                })
            }
            ClientResult::Search(mut explored) => {
                let is_accepted =
                    |harm: Harm| accepted.iter().any(|entry| entry.allows(EXPLORE, COMMAND, harm.name()));
                let mut findings = Vec::new();
                for (found, _) in
                    explored.counterexamples.iter().filter(|(found, _)| self.fail_on.contains(&found.harm))
                {
                    let (verdict, accepted) = (found.harm.name(), is_accepted(found.harm));
                    findings.push(RunFinding { scenario: EXPLORE.to_owned(), verdict, accepted });
                }
                explored.fail_on.retain(|harm| !is_accepted(*harm));
                let report = ClientExploreReport { explored: &explored, wording: &wording };
                let runs = recorded::search_runs(&explored, secrets);
                Ok(CheckOutcome { runs, findings, ..CheckOutcome::new(&report, explored.conclusion()) })
            }
        }
    }

    /// The names that `accept` may have: those of its own scenarios, and of all that are built in.
    pub(in crate::check) fn scenario_names(&self) -> Result<Vec<String>> {
        let catalog = Catalog::standard()?;
        let mut names = built_in_names(&catalog)?;
        names.extend(self.scenarios(&catalog, self.statuses())?.into_iter().map(|asked| asked.scenario.name));
        names.push(EXPLORE.to_owned());
        Ok(names)
    }

    pub(in crate::check) fn fail_on(&self) -> &[Harm] {
        &self.fail_on
    }

    fn wording(&self, invocation: Invocation) -> Wording {
        let service = if invocation.has_flag("--upstream") {
            ServiceBehind::UsersOwn
        } else if self.job.ignores_keys() {
            ServiceBehind::IgnoresKeys
        } else {
            ServiceBehind::HonoursKeys
        };
        let shows_values = self.output.format() != Format::Markdown;
        let mut assumed_by_flags = self.route.assumptions();
        assumed_by_flags.extend(self.model.assumptions(self.job.success_text.is_some()));
        Wording { invocation, service, shows_values, assumed_by_flags }
    }

    fn statuses(&self) -> ErrorStatuses {
        if self.job.error_reply.is_some() { ErrorStatuses::Also2xx } else { ErrorStatuses::Usual }
    }

    fn result(&self, wording: &Wording) -> Result<ClientResult> {
        let catalog = Catalog::standard()?;
        let asked = self.scenarios(&catalog, self.statuses())?;
        if let Some(note) = left_out_note(&self.scenarios, &catalog)? {
            say(&note);
        }
        for Asked { scenario, .. } in &asked {
            if scenario.servers.iter().any(|server| !server.is_default()) {
                say(&format!(
                    "{}: `servers` is left out, so that a design's fault is not blamed on your client. `serve --server` serves one.\n",
                    printable(&scenario.name)
                ));
            }
        }
        let mut check = self.check(&asked)?;
        // The command's own timeout is unknown. The gateway stretches each hold up to --patience instead.
        let menu = Kinds::parse_with(&self.kinds, self.statuses())?.menu(Policy::USUAL_TIMEOUT);
        if check.upstream.is_some() {
            menu.faults.iter().try_for_each(|fault| Upstream::check(fault, self.mcp.mcp))?;
        }
        let saver = self.save.as_deref().map(Saver::new).transpose()?;
        let result = interrupt::block_on(async {
            let control = check.control_with_either_status(&TerminalMeter::also_in_logs()).await?;
            let fail_on = self.fail_on.clone();
            if !control.is_usable() {
                let scenario = scenario::named("normal", &catalog)?.remove(0);
                let planned = PlannedRun::new(scenario, Aim::AsNumbered, None);
                let trials = vec![ScenarioTrial { planned, trial: control.trial.clone() }];
                return Ok(ClientResult::Scenarios(Box::new(ClientChecked::new(
                    control, trials, None, fail_on,
                ))));
            }
            let Some(faults) = self.explore else {
                let plan = plan::plan(&asked, &control.clean, self.sample as usize)?;
                let trials = check.scenarios(plan.runs, &control, &TerminalMeter::also_in_logs()).await?;
                return Ok(ClientResult::Scenarios(Box::new(ClientChecked::new(
                    control,
                    trials,
                    plan.sample,
                    fail_on,
                ))));
            };
            let bounds = Bounds { faults: faults as usize, schedules: self.max_schedules };
            let mut explored =
                run::explore(&check, control, menu, bounds, fail_on, &TerminalMeter::also_in_logs()).await?;
            if let Some(mut saver) = saver {
                for (found, _) in &mut explored.counterexamples {
                    found.file = Some(saver.save(&found.scenario(COMMAND))?);
                }
            }
            Ok(ClientResult::Search(Box::new(explored)))
        });
        let mut result = result.map_err(|error| wording.invocation.secrets.hide_in_error(error))?;
        let (control, strict) = match &mut result {
            ClientResult::Scenarios(checked) => (&mut checked.control, &mut checked.strict),
            ClientResult::Search(explored) => (&mut explored.control, &mut explored.strict),
        };
        *strict = self.strict;
        control.unmatched_flags = check.unmatched_flags.take();
        Ok(result)
    }

    fn scenarios(&self, catalog: &Catalog, statuses: ErrorStatuses) -> Result<Vec<Asked>> {
        let rules =
            self.faults.iter().map(|text| rule::parse_with(text, statuses)).collect::<Result<Vec<_>>>()?;
        Asking { catalog, statuses, rules, is_mcp: self.mcp.mcp }.asked(&self.scenarios)
    }

    fn check(&self, asked: &[Asked]) -> Result<ClientCheck> {
        let mut upstream = None;
        if let Some(endpoint) =
            self.upstream_flags.endpoint(asked.iter().map(|asked| &asked.scenario), self.mcp.mcp)?
        {
            let Some(effects) =
                self.counting.effects(&endpoint, self.upstream_flags.allow_remote, self.timeout)?
            else {
                let error = Error::new("--upstream needs a way to count what your service writes");
                return Err(error.help("add --list-url or --count-cmd"));
            };
            upstream = Some((endpoint, UpstreamCount::new(effects, Duration::from_micros(self.patience))));
        } else if self.counting.is_given() {
            return Err(Error::new("--list-url, --count-cmd and --header go with --upstream"));
        }
        let tools =
            self.mcp.tools(upstream.as_ref().map(|(endpoint, _)| endpoint), self.counting.headers()?)?;
        let keeps_batches_whole = upstream.is_some();
        let (reader, replies) =
            (Reader { tools, keeps_batches_whole, ..self.job.calls.reader() }, self.job.replies()?);
        Ok(ClientCheck {
            unmatched_flags: CallFlag::all(&reader, &replies, ["--key-header", "--key-field"]).into(),
            model_script: self.model.script()?,
            interception: self.route.interception(&reader, &replies)?,
            command: self.command.clone(),
            url_variables: self.url_variables.clone(),
            timeout: self.timeout,
            patience: self.patience,
            success_text: self.job.success_text.clone(),
            reader,
            replies,
            jobs: self.jobs as usize,
            turns: Turns::default(),
            upstream,
        })
    }

    fn report(&self, checked: &ClientChecked, wording: &Wording) -> Result<Exit> {
        let is_text = self.output.format() == Format::Text;
        let report = ClientReport { checked, wording, with_traces: self.trace || !is_text };
        // A check that could not start says why on stderr. A program that reads stdout still gets its report.
        let could_not_start = checked.stopped && checked.failed().is_empty();
        if could_not_start {
            say_document(&report.document());
        }
        if !could_not_start || !is_text {
            self.output.print(&report)?;
        }
        Ok(checked.conclusion().into())
    }
}
