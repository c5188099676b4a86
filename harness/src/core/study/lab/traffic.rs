//! Many agents at once against one service. They arrive at random, and each does one action.

use std::cell::RefCell;

use retrylab_mock_service::{Limits, Micros, SECOND};

use super::agent::{self, Shared};
use super::figures::Figures;
use super::load::Load;
use super::memory::{Held, MemoryWatch, check_unforeseeable};
use super::random_faults::FaultRates;
use super::settings::{BURST_AT, REPLAY_DELAY, STALL, Settings};
use crate::core::error::Result;
use crate::core::model::random::{Dice, Purpose};
use crate::core::sim::{ClientId, Mailbox, Stalled, World};
use crate::core::strategy::{Fleet, Policy, RetryBudget, SharedBreaker, Strategy};
use crate::core::study::meter::{Meter, NoMeter};

/// When the world names this client, the next action is due to arrive.
const ARRIVAL: ClientId = ClientId::MAX;
/// This one stands for an action of the burst.
const BURST_ARRIVAL: ClientId = ARRIVAL - 1;
/// And this one for the end of a stretch of the timeline.
const STRETCH_END: ClientId = ARRIVAL - 2;
const ARRIVALS_PER_METER_STEP: u32 = 1 << 16;
const EVENTS_PER_SIZE_CHECK: u64 = 1 << 12;

pub(super) fn run(settings: &Settings, strategy: &Strategy, meter: &dyn Meter) -> Result<Figures> {
    check_fits(settings, strategy)?;
    simulate(settings, strategy, MemoryWatch::new(strategy.timeout()), meter)
}

/// Refuses a run that will not fit into memory, in a hundredth of its time at most.
pub(super) fn check_fits(settings: &Settings, strategy: &Strategy) -> Result<()> {
    strategy.policy().map_or(Ok(()), Policy::check_size)?;
    check_unforeseeable(settings)?;
    if let Some((pilot, watch)) = MemoryWatch::pilot(settings, strategy.timeout()) {
        simulate(&pilot, strategy, watch, &NoMeter)?;
    }
    Ok(())
}

fn simulate(
    settings: &Settings,
    strategy: &Strategy,
    watch: MemoryWatch,
    meter: &dyn Meter,
) -> Result<Figures> {
    let mailbox = Mailbox::default();
    let mut world = World::new(limits(settings, strategy), settings.server.design, &mailbox);
    let mut figures = Figures::default();
    if settings.has_load() {
        world.limit(settings.capacity());
        // A stretch ends in its last instant, so that what happens on the second belongs to the next.
        world.wake_after(SECOND - 1, STRETCH_END);
        let last_arrival = last_arrival(settings);
        figures.load = Some(Load::new(last_arrival, event_end(settings, last_arrival)));
    }
    let fleet = Fleet {
        budget: strategy.retry_budget.map(RetryBudget::new),
        breaker: settings.shared_breaker.map(|limit| SharedBreaker::new(limit, settings.breaker_pause)),
    };
    figures.is_coupled = settings.has_load() || fleet.budget.is_some() || fleet.breaker.is_some();
    let (rates, figures) = (FaultRates::new(settings), RefCell::new(figures));
    let shared = Shared { settings, strategy, fleet, rates, mailbox: &mailbox, figures };
    run_agents(&mut world, &shared, watch, meter)?;
    Ok(shared.figures.into_inner().finished(settings, &world))
}

fn limits(settings: &Settings, strategy: &Strategy) -> Limits {
    let mut limits = Limits::default();
    limits.key_retention = settings.retention;
    limits.max_keys = usize::MAX;
    // A ticket is only ever read straight after its key was found, and only by a client with a profile.
    limits.ticket_retention = settings.retention + settings.answer_time;
    limits.max_tickets = if strategy.action().is_some() { usize::MAX } else { 0 };
    // A takeover searches the tickets, and may do so for an action that is being replayed.
    if settings.server.design.looks_for_tickets() {
        limits.ticket_retention += 2 * REPLAY_DELAY.end();
        limits.max_tickets = usize::MAX;
    }
    // A search finds a ticket however old it is.
    if searches(strategy) {
        limits.ticket_retention = Micros::MAX;
        limits.max_tickets = usize::MAX;
    }
    limits
}

fn searches(strategy: &Strategy) -> bool {
    strategy.policy().is_some_and(|policy| policy.searches)
}

fn run_agents(
    world: &mut World<'_>,
    shared: &Shared<'_>,
    mut watch: MemoryWatch,
    meter: &dyn Meter,
) -> Result<()> {
    // A client's ID is its index in `agents`. A new agent takes the place of one that has ended.
    let mut agents = Vec::new();
    let mut ended: Vec<ClientId> = Vec::new();
    let mut arrivals = Arrivals::begin(world, shared.settings, meter);
    let mut events = 0_u64;
    while let Some(mut client) = world.next_client() {
        if client == STRETCH_END {
            end_stretch(world, shared);
            continue;
        }
        if client >= BURST_ARRIVAL {
            let (action, dice) =
                if client == ARRIVAL { arrivals.next(world) } else { arrivals.next_of_burst() };
            client = ended.pop().unwrap_or(agents.len() as ClientId);
            if client as usize == agents.len() {
                agents.push(Box::pin(agent::act(shared, action, dice)));
            } else {
                agents[client as usize].set(agent::act(shared, action, dice));
            }
        }
        events += 1;
        if events.is_multiple_of(EVENTS_PER_SIZE_CHECK) {
            let (keys, waiting) = (world.service().peak_keys(), world.demand().waiting);
            let (arrived, tickets_written) = (arrivals.arrived, world.service().tickets_written());
            // A ticket that is kept for searches takes no more room than a key.
            let keys = if searches(shared.strategy) { keys + tickets_written as usize } else { keys };
            let held = Held { arrived, in_flight: agents.len(), keys, waiting, tickets_written };
            watch.check(shared.settings, world.now(), held)?;
            meter.stop_if_abandoned()?;
        }
        if world.resume(client, agents[client as usize].as_mut())?.is_some() {
            ended.push(client);
        }
    }
    if ended.len() < agents.len() {
        return Err(Stalled.into());
    }
    meter.advance((arrivals.arrived % ARRIVALS_PER_METER_STEP).into());
    Ok(())
}

/// The timeline goes on until every action has its answer. It leaves out the replays that come after that.
fn end_stretch(world: &mut World<'_>, shared: &Shared<'_>) {
    if let Some(load) = &mut shared.figures.borrow_mut().load {
        let next = load.end_stretch(world.demand());
        if load.answered < u64::from(shared.settings.actions + shared.settings.burst_size()) {
            world.wake_after(next, STRETCH_END);
        }
    }
}

/// Numbers the actions, and has the world say when each is due.
struct Arrivals<'a> {
    settings: &'a Settings,
    meter: &'a dyn Meter,
    arrived: u32,
    arrived_in_burst: u32,
    next_dice: Dice,
}

impl<'a> Arrivals<'a> {
    fn begin(world: &mut World<'_>, settings: &'a Settings, meter: &'a dyn Meter) -> Self {
        for _ in 0..settings.burst_size() {
            world.wake_after(BURST_AT, BURST_ARRIVAL);
        }
        let next_dice = Dice::new(settings.seed, 0);
        world.wake_after(gap_before(next_dice, settings), ARRIVAL);
        Self { settings, meter, arrived: 0, arrived_in_burst: 0, next_dice }
    }

    fn next(&mut self, world: &mut World<'_>) -> (u32, Dice) {
        let due = (self.arrived, self.next_dice);
        self.arrived += 1;
        if self.arrived < self.settings.actions {
            self.next_dice = Dice::new(self.settings.seed, self.arrived);
            world.wake_after(gap_before(self.next_dice, self.settings), ARRIVAL);
        }
        if self.arrived.is_multiple_of(ARRIVALS_PER_METER_STEP) {
            self.meter.advance(ARRIVALS_PER_METER_STEP.into());
        }
        due
    }

    /// These are numbered after all the others, so a burst leaves the draws of the others as they were.
    fn next_of_burst(&mut self) -> (u32, Dice) {
        let action = self.settings.actions + self.arrived_in_burst;
        self.arrived_in_burst += 1;
        (action, Dice::new(self.settings.seed, action))
    }
}

/// The gaps between arrivals are exponential.
fn gap_before(dice: Dice, settings: &Settings) -> Micros {
    let gap = -libm::log(dice.roll(0, Purpose::Gap)) * SECOND as f64 / settings.rate;
    // A cast through `i64` is one instruction, and a direct one is several.
    (gap + 0.5) as i64 as Micros
}

fn event_end(settings: &Settings, last_arrival: Micros) -> Option<Micros> {
    if settings.stalls() && last_arrival >= STALL.start {
        Some(STALL.end)
    } else if settings.burst_size() > 0 {
        Some(BURST_AT)
    } else {
        None
    }
}

fn last_arrival(settings: &Settings) -> Micros {
    let last =
        (0..settings.actions).map(|action| gap_before(Dice::new(settings.seed, action), settings)).sum();
    if settings.burst_size() > 0 { BURST_AT.max(last) } else { last }
}
