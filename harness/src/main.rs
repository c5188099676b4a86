//! retrylab runs one failure through several retry strategies and counts what really happened.
//!
//! Imports point down this list, never up:
//!
//! 1. [`cli`], [`ui`]
//! 2. [`report`]
//! 3. [`scenario`], [`explore`], [`lab`], [`lint`], [`check`], [`serve`], [`act`]
//! 4. [`sim`], [`wire`]
//! 5. [`strategy`], [`profile`], [`ledger`], [`trace`], [`outcome`]
//! 6. [`input`], [`error`], [`random`], [`meter`]

mod act;
mod check;
mod cli;
mod error;
mod explore;
mod input;
mod lab;
mod ledger;
mod lint;
mod meter;
mod outcome;
mod profile;
mod random;
mod report;
mod scenario;
mod serve;
mod sim;
mod strategy;
mod trace;
mod ui;
mod wire;

fn main() -> std::process::ExitCode {
    cli::main()
}
