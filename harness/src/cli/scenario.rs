//! `retrylab scenario` runs scenarios under each strategy, simulated or over real HTTP.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use retrylab_mock_service::Rule;

use super::exit::Exit;
use super::output::{Format, Output, offer, print_styled, say};
use super::{Strategies, files};
use crate::error::{Error, Result};
use crate::input::word;
use crate::live::wire;
use crate::model::profile::{Action, MAX_OPENAPI_BYTES, MAX_PROFILE_BYTES};
use crate::model::trace::Pause;
use crate::report::Report;
use crate::report::document::Document;
use crate::report::formats::{printable, text};
use crate::report::views::phrase::pause_reason;
use crate::report::views::scenario::ScenarioReport;
use crate::strategy::{Approval, Catalog};
use crate::study::scenario::{self, Comparison, DEFAULT_SCENARIO, Scenario, rule};

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::TRACES)))]
pub struct Arguments {
    /// Names, files, folders or `all` [default: response-lost]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    #[command(flatten)]
    strategies: Strategies,
    /// A fault such as submit:1:slow=2s, on its own or added to the scenarios; repeatable
    #[arg(long = "fault", value_name = "ON:CALL:FAULT", value_parser = rule::parse)]
    faults: Vec<Rule>,
    /// Show the steps of every scenario, not only the matrix
    #[arg(long)]
    trace: bool,
    /// Wait for Enter after each step
    #[arg(long)]
    step: bool,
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
        if self.step && self.output.format() != Format::Text {
            return Err(
                Error::new("--step works with text output only").help("leave out --step or the format")
            );
        }
        let scenarios = self.scenarios()?;
        let comparisons = if self.wire {
            wire::compare(scenarios, matches!(self.approve, Some(Approval::Ask(_))))?
        } else {
            scenarios.into_iter().map(Comparison::simulated).collect::<Result<_>>()?
        };
        let report = ScenarioReport {
            comparisons: &comparisons,
            with_traces: self.trace || self.step,
            table_last: self.step,
            wire: self.wire,
        };
        if self.step {
            step_through(&report.document())?
        } else {
            self.output.print(&report)?
        }
        Ok(scenario::conclusion(&comparisons).into())
    }

    fn scenarios(&self) -> Result<Vec<Scenario>> {
        let action = Action::for_demo(
            files::read_if_given(self.profile.as_deref(), MAX_PROFILE_BYTES)?,
            files::read_if_given(self.openapi.as_deref(), MAX_OPENAPI_BYTES)?,
        )?;
        let catalog = Catalog::new(&action, self.approve.unwrap_or(Approval::Withheld));
        let selected = files::select_strategies(&self.strategies.names, &catalog)?;
        let mut scenarios = files::select_scenarios(&self.scenarios, &self.faults, &catalog, &selected)?;
        if scenarios.is_empty() {
            scenarios = scenario::named(DEFAULT_SCENARIO, &catalog)?;
        }
        for scenario in &mut scenarios {
            if scenario.strategies.is_empty() || !self.strategies.names.is_empty() {
                scenario.strategies.clone_from(&selected);
            }
            // The expectations and the lesson were written for the built-in profile, with nobody there to approve.
            if self.profile.is_some() || self.openapi.is_some() || self.approve.is_some() {
                scenario.expectations.clear();
                scenario.lesson = None;
            }
        }
        Ok(scenarios)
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

/// At the end of the input, the rest follows without waiting.
fn step_through(document: &Document) -> Result<()> {
    say("Press Enter for each step.\n\n");
    // The terminal's echo of Enter ends the line.
    let mut echoes = io::stdin().is_terminal() && io::stdout().is_terminal();
    let mut waits = true;
    for piece in text::pieces(document) {
        let leaves_line_open = piece.is_step && echoes;
        if !print_styled(if leaves_line_open { piece.text.trim_end_matches('\n') } else { &piece.text })? {
            break;
        }
        if piece.is_step && waits && read_line().is_none() {
            print_styled(if leaves_line_open { "\n" } else { "" })?;
            waits = false;
            echoes = false;
        }
    }
    Ok(())
}

fn read_line() -> Option<String> {
    io::stdin().lines().next()?.ok()
}
