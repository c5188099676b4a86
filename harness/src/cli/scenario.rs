//! `retrylab scenario` runs scenarios under each strategy, simulated or over real HTTP.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use retrylab_mock_service::Rule;

use super::step::{read_line, step_through};
use crate::check::serve::strategies;
use crate::core::error::{Error, Result};
use crate::core::input::{Word, printable, word, words};
use crate::core::model::harm::Harm;
use crate::core::model::profile::{Action, MAX_OPENAPI_BYTES, MAX_PROFILE_BYTES, warnings};
use crate::core::model::trace::Pause;
use crate::core::report::Report;
use crate::core::report::formats::diagnostic;
use crate::core::report::views::phrase::pause_reason;
use crate::core::report::views::scenario::{ClientSideReport, GradesReport, ScenarioReport, TableAlone};
use crate::core::strategy::{Approval, Catalog, Strategy};
use crate::core::study::scenario::{self, Comparison, DEFAULT_SCENARIO, Grading, Origin, Scenario, rule};
use crate::system::exit::Exit;
use crate::system::files::{self, Selection};
use crate::system::flags::{Servers, Strategies};
use crate::system::output::{Format, Output, offer, say};

const EXAMPLES: &str = "\
Examples:
  retrylab scenario slow-timeout
  retrylab scenario all --strategy idempotent,mine.toml --fail-on duplicate
  retrylab scenario --fault submit:1:lose-response --fault submit:2:slow=2s
`retrylab list` shows the names.";

words! {
    View "view" {
        All = "all",
        Client = "client",
    }
}

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::ALL)), after_help = EXAMPLES)]
pub struct Arguments {
    /// Names, files, folders or `all` [default: response-lost]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    #[command(flatten)]
    strategies: Strategies,
    #[command(flatten)]
    servers: Servers,
    /// A fault such as submit:1:slow=2s, on its own or added to the scenarios; repeatable
    #[arg(long = "fault", value_name = "ON:CALL:FAULT", value_parser = rule::parse)]
    faults: Vec<Rule>,
    /// Show the steps of every scenario, not only the matrix
    #[arg(long)]
    trace: bool,
    /// Show only the table, as for a slide
    #[arg(long, conflicts_with_all = ["trace", "step"])]
    table: bool,
    /// Pause after each step
    #[arg(long)]
    step: bool,
    /// `client` shows only what the client can see
    #[arg(long, default_value = "all", value_parser = View::parse)]
    view: View,
    /// Exit 1 on any of these verdicts, or on `undone`: no ticket at all
    #[arg(long, value_name = "VERDICTS", value_delimiter = ',', value_parser = Harm::parse)]
    fail_on: Vec<Harm>,
    /// Use real HTTP over loopback, on the real clock
    #[arg(long)]
    wire: bool,
    /// Approve the retries that a guardrail or a breaker stops; --approve=ask asks each time
    #[arg(long, value_name = "ask", num_args = 0..=1, require_equals = true, default_missing_value = "yes", value_parser = approval)]
    approve: Option<Approval>,
    /// An agentic.json in place of the built-in one
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// An OpenAPI document in place of the built-in one
    #[arg(long, value_name = "FILE")]
    openapi: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        self.check_format()?;
        let catalog = self.catalog()?;
        let mut selection = Selection::read_with_subfolders(&self.strategies.names, &catalog)?;
        // When a class is graded, one broken file must not stop the rest.
        let is_grading =
            (selection.has_folder && self.view == View::All) || self.output.format() == Format::Csv;
        if !is_grading && !selection.broken.is_empty() {
            return Err(selection.broken.remove(0).error);
        }

        let scenarios = self.scenarios(&catalog, &selection.strategies)?;
        let mut comparisons = if self.wire {
            strategies::compare(scenarios, matches!(self.approve, Some(Approval::Ask(_))))?
        } else {
            scenarios.into_iter().map(Comparison::simulated).collect::<Result<_>>()?
        };
        if self.view == View::Client {
            comparisons.iter_mut().for_each(Comparison::hide_unseen_steps);
        }

        let report = ScenarioReport {
            comparisons: &comparisons,
            with_traces: self.trace || self.step,
            table_last: self.step,
            flags: self.flags(),
        };
        if is_grading {
            let grading = Grading::new(&comparisons, &selection.broken);
            self.show(&GradesReport { grading: &grading, scenarios: report })?;
            return Ok(grading.conclusion().into());
        }
        match self.view {
            View::All => self.show(&report)?,
            View::Client => self.show(&ClientSideReport(report))?,
        }
        Ok(scenario::conclusion(&comparisons).into())
    }

    fn check_format(&self) -> Result<()> {
        let format = self.output.format();
        if self.step && format != Format::Text {
            return Err(
                Error::new("--step works with text output only").help("leave out --step or the format")
            );
        }
        if self.table && matches!(format, Format::Json | Format::Junit | Format::Csv) {
            return Err(
                Error::new(format!("--table has no {format} format")).help("use text, markdown or html")
            );
        }
        if self.view == View::Client && matches!(format, Format::Junit | Format::Csv) {
            let error = Error::new(format!("--view client has no {format} format"));
            return Err(error.help("use text, markdown, html or json"));
        }
        Ok(())
    }

    fn catalog(&self) -> Result<Catalog> {
        let profile = files::read_if_given(self.profile.as_deref(), MAX_PROFILE_BYTES)?;
        let openapi = files::read_if_given(self.openapi.as_deref(), MAX_OPENAPI_BYTES)?;
        let action = Action::for_demo(profile.clone(), openapi)?;
        if let Some(profile) = &profile {
            for warning in warnings(&profile.json()?)? {
                say(&diagnostic::render_warning(&warning));
            }
        }
        Ok(Catalog::new(&action, self.approve.unwrap_or(Approval::Withheld)))
    }

    fn scenarios(&self, catalog: &Catalog, selected: &[Strategy]) -> Result<Vec<Scenario>> {
        let mut scenarios = files::select_scenarios(&self.scenarios, &self.faults, catalog, selected)?;
        if scenarios.is_empty() {
            scenarios = scenario::named(DEFAULT_SCENARIO, catalog)?;
        }
        let servers = files::select_servers(&self.servers.designs)?;
        if !servers.is_empty() && self.fail_on.is_empty() && self.output.format() == Format::Csv {
            say("CSV holds grades, and with --server only --fail-on gives any. --json has the results.\n");
        }
        let is_alone = scenarios.len() == 1;
        for scenario in &mut scenarios {
            scenario.fail_on.clone_from(&self.fail_on);
            // The expectations and the lesson were written for the built-in profile, with nobody there to approve.
            let changes_client = self.profile.is_some() || self.openapi.is_some() || self.approve.is_some();
            let has_own_expectations =
                matches!(scenario.origin, Origin::File(_)) && !scenario.expectations.is_empty();
            if has_own_expectations && (changes_client || !servers.is_empty()) {
                let flags = if changes_client { "--approve, --profile or --openapi" } else { "--server" };
                say(&format!("{}: [expect] is not checked with {flags}.\n", printable(&scenario.name)));
            }
            if !servers.is_empty() {
                scenario.run_against(&servers);
            }
            if changes_client {
                scenario.expectations.clear();
                scenario.lesson = None;
                scenario.lesson_strategies.clear();
                scenario.lesson_servers.clear();
            } else if is_alone && self.fail_on.is_empty() {
                // A gate has to give the same answer whether or not other scenarios run with this one.
                scenario.add_lesson_servers();
            }
            if !self.strategies.names.is_empty() {
                scenario.strategies = selected.to_vec();
            } else if is_alone {
                scenario.strategies = scenario.strategies_when_alone();
            }
        }
        Ok(scenarios)
    }

    /// The flags that a run needs, besides its scenario and its strategy, to fail in the same way again.
    fn flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if !self.fail_on.is_empty() {
            let harms: Vec<&str> = self.fail_on.iter().map(|harm| harm.name()).collect();
            flags.extend(["--fail-on".to_owned(), harms.join(",")]);
        }
        for (flag, file) in [("--profile", &self.profile), ("--openapi", &self.openapi)] {
            if let Some(file) = file {
                flags.extend([flag.to_owned(), file.display().to_string()]);
            }
        }
        match self.approve {
            Some(Approval::Given) => flags.push("--approve".to_owned()),
            Some(Approval::Ask(_)) => flags.push("--approve=ask".to_owned()),
            Some(Approval::Withheld) | None => {}
        }
        if self.wire {
            flags.push("--wire".to_owned());
        }
        flags
    }

    fn show(&self, report: &impl Report) -> Result<()> {
        if self.step {
            step_through(&report.document())
        } else if self.table {
            self.output.print(&TableAlone(report))
        } else {
            self.output.print(report)
        }
    }
}

fn approval(text: &str) -> Result<Approval> {
    word::pick("value", text, [("yes", Approval::Given), ("ask", Approval::Ask(ask))])
}

fn ask(strategy: &str, pause: Pause) -> bool {
    say(&format!("{} needs approval: {}. Retry? [y/N] ", printable(strategy), pause_reason(pause)));
    let answer = read_line().unwrap_or_default();
    if !io::stdin().is_terminal() {
        say("\n");
    }
    word::same(&answer, "y") || word::same(&answer, "yes")
}
