//! One action of the lab: a tool call, perhaps a re-issue by the agent, perhaps a replay after a crash.

use std::cell::RefCell;

use retrylab_mock_service::Micros;

use super::figures::Figures;
use super::random_faults::{FaultRates, RandomFaults, Start};
use super::settings::{REPLAY_DELAY, Settings};
use crate::core::model::outcome::Outcome;
use crate::core::model::random::{Dice, Purpose};
use crate::core::sim::{Lasting, Mailbox, SimClient};
use crate::core::strategy::restart::{Restartable, Stopped, supervise};
use crate::core::strategy::{ClientIo, Fleet, Strategy};

/// What all the agents of one run share.
pub(super) struct Shared<'a> {
    pub settings: &'a Settings,
    pub strategy: &'a Strategy,
    pub fleet: Fleet,
    pub rates: FaultRates,
    pub mailbox: &'a Mailbox,
    pub figures: RefCell<Figures>,
}

/// Runs the action with this number to its end, and adds it to the figures.
pub(super) async fn act(shared: &Shared<'_>, action: u32, dice: Dice) {
    if let Some(budget) = &shared.fleet.budget {
        budget.add_action();
    }
    let client =
        SimClient::new(shared.mailbox, action, dice, Lasting::new(RandomFaults::new(&shared.rates, dice)));
    let mut agent = Agent { shared, dice, started: client.now(), client, start: Start::First };
    supervise(&mut agent).await;
    let Lasting { faults, action } = &agent.client.lasting;
    shared.figures.borrow_mut().ended(action.calls(), faults.wrote(), faults.duplicates());
}

struct Agent<'a> {
    shared: &'a Shared<'a>,
    dice: Dice,
    started: Micros,
    client: SimClient<'a, Lasting<RandomFaults<'a>>>,
    start: Start,
}

impl Restartable for Agent<'_> {
    type End = ();

    async fn run_once(&mut self) -> Stopped<()> {
        let outcome = match self.shared.strategy.run_in(&self.shared.fleet, &mut self.client).await {
            Ok(ending) => ending.outcome(),
            Err(_crash) => Outcome::Unknown,
        };
        self.decide_after(outcome)
    }

    async fn prepare_restart(&mut self, downtime: Micros) {
        self.client.sleep(downtime).await;
        self.client.lasting.faults.start_again(self.start);
    }
}

impl Agent<'_> {
    fn decide_after(&mut self, outcome: Outcome) -> Stopped<()> {
        if self.start == Start::Replay {
            return Stopped::Ended(());
        }
        if self.reissues_after(outcome) {
            self.start = Start::Reissue;
            return Stopped::ToRestart { downtime: self.shared.settings.model_step };
        }

        // The agent has its answer here. A replay comes later, and adds nothing to its wait.
        self.shared.figures.borrow_mut().answered(self.started, self.client.now(), outcome.is_success());
        if self.dice.roll(0, Purpose::Crash) < self.shared.rates.crash_share {
            self.start = Start::Replay;
            return Stopped::ToRestart { downtime: self.replay_delay() };
        }
        Stopped::Ended(())
    }

    fn reissues_after(&self, outcome: Outcome) -> bool {
        self.start == Start::First
            && !outcome.is_success()
            && outcome != Outcome::NeedsApproval
            && self.dice.roll(0, Purpose::Reissue) < self.shared.settings.reissue_share
            && self.shared.fleet.may_retry()
    }

    fn replay_delay(&self) -> Micros {
        let spread = (REPLAY_DELAY.end() - REPLAY_DELAY.start()) as f64;
        REPLAY_DELAY.start() + (spread * self.dice.roll(0, Purpose::ReplayDelay)) as Micros
    }
}
