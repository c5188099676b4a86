//! A flag for each of the lab's knobs.

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::core::error::Result;
use crate::core::input::{Word, word};
use crate::core::study::lab::{Knob, Settings};
use crate::system::output::say;

/// The knobs that were turned. Without `WORLD`, only the design and the seed can be.
pub struct Knobs<const WORLD: bool>(Vec<(Knob, String)>);

impl<const WORLD: bool> Knobs<WORLD> {
    fn offered() -> impl Iterator<Item = Knob> {
        Knob::ALL.iter().copied().filter(|knob| WORLD || Knob::DESIGN.contains(knob) || *knob == Knob::Seed)
    }

    pub fn has(&self, knob: Knob) -> bool {
        self.0.iter().any(|(turned, _)| *turned == knob)
    }

    pub fn apply(&self, mut settings: Settings) -> Result<Settings> {
        for (knob, text) in &self.0 {
            settings.set(*knob, text)?;
            if *knob == Knob::Seed && word::same(text, "random") {
                say(&format!("Chose --seed {}\n", settings.seed));
            }
        }
        Ok(settings)
    }
}

fn help(knob: Knob) -> (&'static str, &'static str) {
    match knob {
        Knob::KeyScope => {
            ("SCOPE", "Which submits share a key: none, per-attempt, numbered, per-call, intent or content")
        }
        Knob::Retries => ("N", "Attempts after the first"),
        Knob::Timeout => ("DURATION", "How long the client waits for a reply"),
        Knob::Backoff => ("DURATION", "The first wait between attempts; it doubles"),
        Knob::Retention => ("DURATION", "How long the service keeps a key"),
        Knob::Event => ("EVENT", "slow-downstream, lossy-network, crashes, stall or burst; repeatable"),
        Knob::Actions => ("N", "How many actions to simulate"),
        Knob::Seed => ("N", "A number, or `random`"),
        Knob::Rate => ("N", "Actions a second"),
        Knob::Latency => ("DURATION", "The median time of a write"),
        Knob::Sigma => ("N", "The spread of the lognormal write time"),
        Knob::AnswerTime => ("DURATION", "The time of every other answer"),
        Knob::RequestLoss => ("SHARE", "Requests lost, as 0.01 or 1%"),
        Knob::ReplyLoss => ("SHARE", "Replies lost"),
        Knob::ReissueShare => ("SHARE", "Unsuccessful actions that the agent issues once more"),
        Knob::ModelStep => ("DURATION", "The time before that re-issue"),
        Knob::CrashShare => ("SHARE", "Runs that replay their last call 2 to 20 minutes later"),
        Knob::Workers => ("N", "How many writes run at once"),
        Knob::Queue => ("N", "How many more may wait; the next gets 503"),
        Knob::Jitter => ("KIND", "Makes the backoff random: none, full, equal or decorrelated"),
        Knob::RetryBudget => ("SHARE", "The retries that each new action earns for all, as in 0.1"),
        Knob::SharedBreaker => ("N", "After N failures in a row, all actions stop calling"),
        Knob::BreakerPause => ("DURATION", "The time until that breaker lets one call through"),
    }
}

fn heading(knob: Knob) -> &'static str {
    if knob <= Knob::Seed {
        "Knobs"
    } else if knob < Knob::Workers {
        "The model's own numbers"
    } else {
        "Load"
    }
}

impl<const WORLD: bool> clap::Args for Knobs<WORLD> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::offered().map(|knob| {
            let (value_name, about) = help(knob);
            let default =
                if WORLD { format!(" [default: {}]", Settings::default().show(knob)) } else { String::new() };
            Arg::new(knob.name())
                .long(knob.name())
                .value_name(value_name)
                .help(format!("{about}{default}"))
                .help_heading(heading(knob))
                .allow_hyphen_values(true)
                .action(ArgAction::Append)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const WORLD: bool> clap::FromArgMatches for Knobs<WORLD> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let turned = Self::offered().filter_map(|knob| {
            let mut values: Vec<String> = matches.get_many(knob.name())?.cloned().collect();
            Some((knob, if knob == Knob::Event { values.join("+") } else { values.pop()? }))
        });
        Ok(Self(turned.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
