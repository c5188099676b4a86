//! Many agents at once against one service.

use std::cell::RefCell;

use retrylab_mock_service::{Limits, MILLISECOND, Micros, SECOND};

use super::figures::{DuplicateSource, Figures};
use super::random_faults::{FaultRates, RandomFaults};
use super::settings::{REPLAY_DELAY, Settings};
use crate::error::{Error, Result};
use crate::model::outcome::Outcome;
use crate::model::random::{Dice, Purpose};
use crate::sim::{SimClient, World, resume};
use crate::strategy::{Behaviour, Client, Strategy};
use crate::study::meter::Meter;

/// The slot under which the next action's arrival is booked.
const ARRIVAL: u32 = u32::MAX;
const METER_STEP: u32 = 1 << 16;
const CHECK_STEP: u64 = 1 << 12;
/// About 2 GB each.
const MAX_IN_FLIGHT: usize = 2_000_000;
const MAX_KEYS: usize = 32_000_000;

struct Traffic<'a> {
    settings: &'a Settings,
    strategy: &'a Strategy,
    rates: FaultRates,
    crash_share: f64,
    world: RefCell<World>,
    figures: RefCell<Figures>,
}

pub(super) fn run(settings: &Settings, strategy: &Strategy, meter: &dyn Meter) -> Result<Figures> {
    let mut limits = Limits::default();
    (limits.key_retention, limits.max_keys) = (settings.retention, usize::MAX);
    // A ticket is only ever read straight after its key was found, and only by a client with a profile.
    limits.ticket_retention = settings.retention + settings.answer_time;
    limits.max_tickets = if strategy.action().is_some() { usize::MAX } else { 0 };
    let traffic = Traffic {
        settings,
        strategy,
        rates: FaultRates::new(settings),
        crash_share: settings.crash_share(),
        world: RefCell::new(World::new(limits, false)),
        figures: RefCell::default(),
    };
    traffic.flow(meter)?;
    Ok(traffic.figures.into_inner().finished(settings, &traffic.world.into_inner().service))
}

impl Traffic<'_> {
    fn flow(&self, meter: &dyn Meter) -> Result<()> {
        let (mut agents, mut idle_slots) = (Vec::new(), Vec::new());
        let mut arrived = 0;
        let mut dice = self.book_arrival(0);
        for wakes in 1_u64.. {
            let Some(mut slot) = self.world.borrow_mut().next_wake() else { break };
            if slot == ARRIVAL {
                slot = idle_slots.pop().unwrap_or(agents.len() as u32);
                if slot as usize == agents.len() {
                    agents.push(Box::pin(self.agent(slot, arrived, dice)));
                } else {
                    agents[slot as usize].set(self.agent(slot, arrived, dice));
                }
                arrived += 1;
                if arrived < self.settings.actions {
                    dice = self.book_arrival(arrived);
                }
                if arrived.is_multiple_of(METER_STEP) {
                    meter.advance(METER_STEP.into());
                }
            }
            if wakes.is_multiple_of(CHECK_STEP) {
                self.check_size(agents.len())?;
                if meter.is_abandoned() {
                    return Err(Error::new("the run was abandoned"));
                }
            }
            if resume(agents[slot as usize].as_mut()).is_some() {
                idle_slots.push(slot);
            }
        }
        meter.advance((arrived % METER_STEP).into());
        Ok(())
    }

    /// Returns the action's dice.
    fn book_arrival(&self, action: u32) -> Dice {
        let dice = Dice::new(self.settings.seed, action);
        let gap = -libm::log(dice.roll(0, Purpose::Gap)) * SECOND as f64 / self.settings.rate;
        self.world.borrow_mut().wake_after((gap + 0.5) as i64 as Micros, ARRIVAL);
        dice
    }

    fn check_size(&self, in_flight: usize) -> Result<()> {
        if in_flight <= MAX_IN_FLIGHT && self.world.borrow().service.peak_keys() <= MAX_KEYS {
            return Ok(());
        }
        let message =
            format!("this run would hold over {MAX_IN_FLIGHT} actions or {MAX_KEYS} keys in memory at once");
        Err(Error::new(message).help("lower --actions, --rate or --retention, or shorten the waits"))
    }

    /// One action: the tool call, perhaps a re-issue, perhaps a replay after a crash.
    async fn agent(&self, slot: u32, action: u32, dice: Dice) {
        let mut client =
            SimClient::new(&self.world, slot, action, dice, RandomFaults::new(&self.rates, dice));
        let started = client.now();
        let mut run = DuplicateSource::Retry;
        loop {
            let outcome =
                self.strategy.run(&mut client).await.map_or(Outcome::Unknown, |ending| ending.outcome());
            let succeeded = matches!(outcome, Outcome::Verified | Outcome::Reported);
            let may_reissue =
                run == DuplicateSource::Retry && !succeeded && outcome != Outcome::NeedsApproval;
            let pause;
            if run == DuplicateSource::Replay {
                break;
            } else if may_reissue && dice.roll(0, Purpose::Reissue) < self.settings.reissue_share {
                (run, pause) = (DuplicateSource::Reissue, self.settings.model_step);
            } else {
                self.figures.borrow_mut().answered((client.now() - started) / MILLISECOND, succeeded);
                if dice.roll(0, Purpose::Crash) >= self.crash_share {
                    break;
                }
                let spread =
                    (REPLAY_DELAY.end() - REPLAY_DELAY.start()) as f64 * dice.roll(0, Purpose::ReplayDelay);
                (run, pause) = (DuplicateSource::Replay, REPLAY_DELAY.start() + spread as Micros);
            }
            client.sleep(pause).await;
            client.faults.start_again(run);
        }
        self.figures.borrow_mut().ended(client.calls(), client.faults.wrote(), client.faults.duplicates());
    }
}
