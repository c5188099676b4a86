//! The command line. It parses arguments, opens the user's files, prints reports and picks the exit
//! status. Each subcommand has a file of its name.

mod act;
mod check_client;
mod check_server;
mod completions;
mod exit;
mod explore;
mod files;
mod help;
mod interrupt;
mod job;
mod knobs;
mod lab;
mod lint;
mod list;
mod live_trace;
mod mcp;
mod mission;
mod output;
mod page_server;
mod progress;
mod scenario;
mod serve;
mod service;
mod snapshot;
mod step;
mod ui;

use std::ops::RangeInclusive;
use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use retrylab_mock_service::Micros;

use self::exit::Exit;
use crate::error::{Error, Result};
use crate::input::{duration, word};
use crate::report::formats::diagnostic;

/// Run one failure through several retry strategies, and see which of them write twice.
#[derive(Parser)]
#[command(
    version,
    arg_required_else_help = true,
    max_term_width = 80,
    after_help = "Start with: retrylab scenario response-lost"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run scenarios under each strategy, side by side
    Scenario(scenario::Arguments),
    /// Keep traces as files, and report what has changed
    Snapshot(snapshot::Arguments),
    /// Show what is built in
    List(list::Arguments),
    /// Find the fewest faults that break a strategy
    Explore(explore::Arguments),
    /// See how often things go wrong under random faults
    Lab(lab::Arguments),
    /// Fix the settings of a lab, as a graded exercise
    Mission(mission::Arguments),
    /// Run your own client through the scenarios, over real HTTP
    CheckClient(Box<check_client::Arguments>),
    /// Serve a faulty ticket service, or a faulty proxy to yours
    Serve(serve::Arguments),
    /// Probe your own server for idempotency faults
    CheckServer(Box<check_server::Arguments>),
    /// Run the Agentic client against a real service
    Act(act::Arguments),
    /// Check agent tool definitions for unsafe retries
    Lint(lint::Arguments),
    /// Compare, explore and run the lab in a browser
    Ui(ui::Arguments),
    /// Print a script that completes commands in your shell
    Completions(completions::Arguments),
    /// The stdio server in the MCP_COMMAND of check-client
    #[command(hide = true)]
    McpRelay(mcp::RelayArguments),
}

#[derive(Args)]
struct Strategies {
    /// Names, strategy files, folders or `all` [default: blind,idempotent,agentic]
    #[arg(id = "strategies", long = "strategy", short = 's', value_name = "A,B")]
    names: Vec<String>,
}

#[derive(Args)]
struct Servers {
    /// Names of server designs, design files or `all` [default: transactional]
    #[arg(id = "servers", long = "server", value_name = "A,B")]
    designs: Vec<String>,
}

/// A parser for a whole number, whose error gives the valid range.
fn whole(range: RangeInclusive<u64>) -> impl Fn(&str) -> Result<u64> + Clone {
    move |text| word::whole("it", text, range.clone())
}

fn positive_duration(text: &str) -> Result<Micros> {
    match duration::parse(text)? {
        0 => Err(Error::new("it must be longer than 0s")),
        span => Ok(span),
    }
}

pub fn main() -> ExitCode {
    let matches = help::grouped(Cli::command()).get_matches();
    let result = match Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command {
        Command::Completions(arguments) => arguments.run(&Cli::command()),
        Command::Scenario(arguments) => arguments.run(),
        Command::Snapshot(arguments) => arguments.run(),
        Command::List(arguments) => arguments.run(),
        Command::Ui(arguments) => arguments.run(),
        Command::CheckServer(arguments) => arguments.run(),
        Command::Act(arguments) => arguments.run(),
        Command::CheckClient(arguments) => arguments.run(),
        Command::Serve(arguments) => arguments.run(),
        Command::Lab(arguments) => arguments.run(),
        Command::Mission(arguments) => arguments.run(),
        Command::Explore(arguments) => arguments.run(),
        Command::McpRelay(arguments) => arguments.run(),
        Command::Lint(arguments) => arguments.run(),
    };
    let exit = result.unwrap_or_else(|error| {
        output::say(&diagnostic::render(&error));
        Exit::from(error.kind)
    });
    ExitCode::from(exit as u8)
}
