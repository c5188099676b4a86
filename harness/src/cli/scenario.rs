//! `retrylab scenario`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use retrylab_mock_service::Rule;

use super::Strategies;
use super::output::{Format, Output, offer, print_styled, say};
use crate::error::{Error, Exit, Result};
use crate::input::{Source, word};
use crate::model::profile::{Action, MAX_OPENAPI_BYTES, MAX_PROFILE_BYTES};
use crate::model::trace::Pause;
use crate::report::views::scenario::ScenarioReport;
use crate::report::{
    Report,
    document::Document,
    formats::text,
    views::phrase::{pause_reason, printable},
};
use crate::strategy::{Approval, Catalog};
use crate::study::scenario::{self, Row, Scenario, Transport, rule};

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
        let attended = matches!(self.approve, Some(Approval::Ask(_)));
        let transport = if self.wire { Transport::Wire { attended } } else { Transport::Simulated };
        let report = ScenarioReport {
            comparisons: scenario::compare(self.scenarios()?, transport)?,
            with_traces: self.trace || self.step,
            table_last: self.step,
            wire: self.wire,
        };
        if self.step {
            step_through(&report.document())?
        } else {
            self.output.print(&report)?
        }
        Ok(Exit::of(
            report.comparisons.iter().flat_map(|comparison| &comparison.rows).any(Row::missed),
            false,
        ))
    }

    fn scenarios(&self) -> Result<Vec<Scenario>> {
        let read =
            |path: &Option<PathBuf>, limit| path.as_ref().map(|path| Source::read(path, limit)).transpose();
        let action = Action::for_demo(
            read(&self.profile, MAX_PROFILE_BYTES)?,
            read(&self.openapi, MAX_OPENAPI_BYTES)?,
        )?;
        let catalog = Catalog::new(&action, self.approve.unwrap_or(Approval::Withheld));
        let selected = catalog.select(&self.strategies.names)?;
        let mut scenarios = scenario::select(&self.scenarios, &self.faults, &catalog, &selected)?;
        if scenarios.is_empty() {
            scenarios = scenario::find("response-lost", &catalog, &selected)?;
        }
        for scenario in &mut scenarios {
            if scenario.strategies.is_empty() || !self.strategies.names.is_empty() {
                scenario.strategies.clone_from(&selected);
            }
            // Both were written for the built-in profile, with nobody there to approve.
            if self.profile.is_some() || self.openapi.is_some() || self.approve.is_some() {
                (scenario.expectations, scenario.lesson) = (Vec::new(), None);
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
            (waits, echoes) = (false, false);
        }
    }
    Ok(())
}

fn read_line() -> Option<String> {
    io::stdin().lines().next()?.ok()
}
