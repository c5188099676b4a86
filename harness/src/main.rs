//! retrylab runs one failure through several retry strategies and counts what really happened.

mod api;
mod cli;
mod error;
mod input;
mod live;
mod model;
mod report;
mod sim;
mod strategy;
mod study;

fn main() -> std::process::ExitCode {
    cli::main()
}
