//! Many agents at once against one service. They arrive at random, and each does one action.

use std::cell::RefCell;

use retrylab_mock_service::{Limits, Micros, SECOND};

use super::agent::{self, Shared};
use super::figures::Figures;
use super::random_faults::FaultRates;
use super::settings::{REPLAY_DELAY, Settings};
use crate::error::{Error, Result};
use crate::model::random::{Dice, Purpose};
use crate::sim::{ClientId, Mailbox, Stalled, World};
use crate::strategy::Strategy;
use crate::study::meter::Meter;

/// When the world names this client, the next action is due to arrive.
const ARRIVAL: ClientId = ClientId::MAX;
const ARRIVALS_PER_METER_STEP: u32 = 1 << 16;
const EVENTS_PER_SIZE_CHECK: u64 = 1 << 12;
/// Reaching either of these two limits takes about 2 GB.
const MAX_IN_FLIGHT: usize = 2_000_000;
const MAX_KEYS: usize = 32_000_000;

pub(super) fn run(settings: &Settings, strategy: &Strategy, meter: &dyn Meter) -> Result<Figures> {
    let mailbox = Mailbox::default();
    let mut world = World::new(limits(settings, strategy), settings.server.design, &mailbox);
    let rates = FaultRates::new(settings);
    let shared = Shared { settings, strategy, rates, mailbox: &mailbox, figures: RefCell::default() };
    run_agents(&mut world, &shared, meter)?;
    Ok(shared.figures.into_inner().finished(settings, world.service()))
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
    limits
}

fn run_agents(world: &mut World<'_>, shared: &Shared<'_>, meter: &dyn Meter) -> Result<()> {
    // A client's ID is its place in `agents`. A new agent takes the place of one that has ended.
    let mut agents = Vec::new();
    let mut ended: Vec<ClientId> = Vec::new();
    let mut arrived = 0;
    let mut events = 0_u64;
    let mut next_dice = schedule_arrival(world, shared.settings, 0);
    while let Some(mut client) = world.next_client() {
        if client == ARRIVAL {
            client = ended.pop().unwrap_or(agents.len() as ClientId);
            if client as usize == agents.len() {
                agents.push(Box::pin(agent::act(shared, arrived, next_dice)));
            } else {
                agents[client as usize].set(agent::act(shared, arrived, next_dice));
            }
            arrived += 1;
            if arrived < shared.settings.actions {
                next_dice = schedule_arrival(world, shared.settings, arrived);
            }
            if arrived.is_multiple_of(ARRIVALS_PER_METER_STEP) {
                meter.advance(ARRIVALS_PER_METER_STEP.into());
            }
        }
        events += 1;
        if events.is_multiple_of(EVENTS_PER_SIZE_CHECK) {
            check_size(agents.len(), world.service().peak_keys())?;
            meter.stop_if_abandoned()?;
        }
        if world.resume(client, agents[client as usize].as_mut())?.is_some() {
            ended.push(client);
        }
    }
    if ended.len() < agents.len() {
        return Err(Stalled.into());
    }
    meter.advance((arrived % ARRIVALS_PER_METER_STEP).into());
    Ok(())
}

/// The gaps between arrivals are exponential. Returns the dice of the action.
fn schedule_arrival(world: &mut World<'_>, settings: &Settings, action: u32) -> Dice {
    let dice = Dice::new(settings.seed, action);
    let gap = -libm::log(dice.roll(0, Purpose::Gap)) * SECOND as f64 / settings.rate;
    // A cast through `i64` is one instruction, and a direct one is several.
    world.wake_after((gap + 0.5) as i64 as Micros, ARRIVAL);
    dice
}

fn check_size(in_flight: usize, keys: usize) -> Result<()> {
    if in_flight <= MAX_IN_FLIGHT && keys <= MAX_KEYS {
        return Ok(());
    }
    let message =
        format!("this run would hold over {MAX_IN_FLIGHT} actions or {MAX_KEYS} keys in memory at once");
    Err(Error::new(message).help("lower --actions, --rate or --retention, or shorten the waits"))
}
