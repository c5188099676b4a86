//! One action of the lab: a tool call, perhaps a re-issue by the agent, perhaps a replay after a crash.

use std::cell::RefCell;

use retrylab_mock_service::{MILLISECOND, Micros};

use super::figures::{DuplicateSource, Figures};
use super::random_faults::{FaultRates, RandomFaults};
use super::settings::{REPLAY_DELAY, Settings};
use crate::model::outcome::Outcome;
use crate::model::random::{Dice, Purpose};
use crate::sim::{Mailbox, SimClient};
use crate::strategy::restart::{Restartable, Stopped, supervise};
use crate::strategy::{Behaviour, Client, Strategy};

/// What all the agents of one run share.
pub(super) struct Shared<'a> {
    pub settings: &'a Settings,
    pub strategy: &'a Strategy,
    pub rates: FaultRates,
    pub mailbox: &'a Mailbox,
    pub figures: RefCell<Figures>,
}

/// Runs the action with this number to its end, and adds it to the figures.
pub(super) async fn act(shared: &Shared<'_>, action: u32, dice: Dice) {
    let client = SimClient::new(shared.mailbox, action, dice, RandomFaults::new(&shared.rates, dice));
    let mut agent = Agent { shared, dice, started: client.now(), client, run: DuplicateSource::Retry };
    supervise(&mut agent).await;
    let faults = &agent.client.faults;
    shared.figures.borrow_mut().ended(agent.client.calls(), faults.wrote(), faults.duplicates());
}

struct Agent<'a> {
    shared: &'a Shared<'a>,
    dice: Dice,
    started: Micros,
    client: SimClient<'a, RandomFaults<'a>>,
    /// Why the strategy was started this time. `Retry` stands for its first run.
    run: DuplicateSource,
}

impl Restartable for Agent<'_> {
    type End = ();

    async fn run_once(&mut self) -> Stopped<()> {
        let outcome = match self.shared.strategy.run(&mut self.client).await {
            Ok(ending) => ending.outcome(),
            Err(_crash) => Outcome::Unknown,
        };
        self.decide_after(outcome)
    }

    async fn prepare_restart(&mut self, downtime: Micros) {
        self.client.sleep(downtime).await;
        self.client.faults.start_again(self.run);
    }
}

impl Agent<'_> {
    fn decide_after(&mut self, outcome: Outcome) -> Stopped<()> {
        if self.run == DuplicateSource::Replay {
            return Stopped::Ended(());
        }
        let Shared { settings, rates, figures, .. } = self.shared;
        let succeeded = matches!(outcome, Outcome::Verified | Outcome::Reported);
        let may_reissue =
            self.run == DuplicateSource::Retry && !succeeded && outcome != Outcome::NeedsApproval;
        if may_reissue && self.dice.roll(0, Purpose::Reissue) < settings.reissue_share {
            self.run = DuplicateSource::Reissue;
            return Stopped::ToRestart { downtime: settings.model_step };
        }

        figures.borrow_mut().answered((self.client.now() - self.started) / MILLISECOND, succeeded);
        if self.dice.roll(0, Purpose::Crash) >= rates.crash_share {
            return Stopped::Ended(());
        }
        self.run = DuplicateSource::Replay;
        let spread =
            (REPLAY_DELAY.end() - REPLAY_DELAY.start()) as f64 * self.dice.roll(0, Purpose::ReplayDelay);
        Stopped::ToRestart { downtime: REPLAY_DELAY.start() + spread as Micros }
    }
}
