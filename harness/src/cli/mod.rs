//! The command line: the list of commands, and those of the core, each in a file of its name. The
//! checker's commands keep their flags in their own folders of `check/`.
//!
//! Every command is an `Arguments` with a `run` that returns an exit status or an error. Only [`main`]
//! prints that error. A command decides nothing about results: `scenario.rs`, for example, has `system`
//! open the files, has `core` run the scenarios and word the report, and has `system` print it.

mod completions;
mod explore;
mod help;
mod knobs;
mod lab;
mod list;
mod mission;
mod page_server;
mod scenario;
mod snapshot;
mod step;
mod ui;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::check;
use crate::core::report::formats::diagnostic;
use crate::system::exit::Exit;
use crate::system::output;

/// Run one failure through several retry strategies, and see which write twice.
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
    /// Run the checks in retrylab.toml as one gate
    Check(check::project::Arguments),
    /// Write a starter retrylab.toml
    Init(check::project::InitArguments),
    /// Run your own client through the scenarios, over real HTTP
    CheckClient(Box<check::client::Arguments>),
    /// Serve a faulty ticket service, or a faulty proxy to yours
    Serve(check::serve::Arguments),
    /// Probe your own server for idempotency faults
    CheckServer(Box<check::server::Arguments>),
    /// Probe your own queue worker for repeated and lost jobs
    CheckWorker(Box<check::worker::Arguments>),
    /// Run the Agentic client against a real service
    Act(check::act::Arguments),
    /// Check agent tool definitions for unsafe retries
    Lint(check::lint::Arguments),
    /// Compare, explore and run the lab in a browser
    Ui(ui::Arguments),
    /// Print a script that completes commands in your shell
    Completions(completions::Arguments),
    /// The stdio server in the MCP_COMMAND of check-client
    #[command(hide = true)]
    McpRelay(check::mcp::RelayArguments),
}

pub fn main() -> ExitCode {
    let matches = help::grouped(Cli::command()).get_matches();
    let result = match Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command {
        Command::Completions(arguments) => arguments.run(&Cli::command()),
        Command::Scenario(arguments) => arguments.run(),
        Command::Snapshot(arguments) => arguments.run(),
        Command::List(arguments) => arguments.run(),
        Command::Ui(arguments) => arguments.run(),
        Command::Check(arguments) => arguments.run(),
        Command::Init(arguments) => arguments.run(),
        Command::CheckServer(arguments) => arguments.run(),
        Command::CheckWorker(arguments) => arguments.run(),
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
