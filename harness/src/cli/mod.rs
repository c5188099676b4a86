//! Arguments in, a report and an exit status out.

mod lint;
mod list;
mod output;
mod scenario;

use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::report::diagnostic;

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
    /// Show what is built in
    List(list::Arguments),
    /// Check agent tool definitions for unsafe retries
    Lint(lint::Arguments),
}

#[derive(Args)]
struct Strategies {
    /// Names, strategy files or `all` [default: blind,idempotent,agentic]
    #[arg(long = "strategy", short = 's', value_name = "A,B", value_delimiter = ',')]
    names: Vec<String>,
}

pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Scenario(arguments) => arguments.run(),
        Command::List(arguments) => arguments.run(),
        Command::Lint(arguments) => arguments.run(),
    };
    let exit = result.unwrap_or_else(|error| {
        output::say(&diagnostic::render(&error));
        error.exit
    });
    ExitCode::from(exit as u8)
}
