//! Runs the search on a simulated client, with each round spread over the cores.

use retrylab_mock_service::design::Design;
use retrylab_mock_service::{CallId, Limits, Plan};

use super::{Bounds, Choice, ClientUnderTest, Menu, Search, Searched, SearchedRun};
use crate::core::error::Result;
use crate::core::sim::{self, Faults, Mailbox, World};
use crate::core::strategy::Behaviour;
use crate::core::study::meter::Meter;
use crate::core::study::parallel;

/// `name` labels the meter.
pub(super) fn search(
    behaviour: &(impl Behaviour + Sync),
    design: Design,
    name: &str,
    menu: &Menu,
    bounds: Bounds,
    meter: &dyn Meter,
) -> Result<Searched> {
    let mut search = Search::new(menu, bounds);
    while let Some(round) = search.next_round() {
        meter.begin(&format!("{name}, depth {}", round.depth), round.size);
        let parts = round.parts(&mut Simulation::new(behaviour, design, menu, &Mailbox::default()))?;
        let found = parallel::map(&parts, |prefix| {
            round.run(prefix, &mut Simulation::new(behaviour, design, menu, &Mailbox::default()), meter)
        })?;
        search.finish_round(found);
    }
    Ok(search.finish())
}

/// A strategy and a world, which is used again for every schedule.
struct Simulation<'a, B> {
    behaviour: &'a B,
    menu: &'a Menu,
    world: World<'a>,
    calls: Vec<CallId>,
}

impl<'a, B> Simulation<'a, B> {
    fn new(behaviour: &'a B, design: Design, menu: &'a Menu, mailbox: &'a Mailbox) -> Self {
        Self { behaviour, menu, world: World::new(Limits::default(), design, mailbox), calls: Vec::new() }
    }
}

impl<B: Behaviour> ClientUnderTest for Simulation<'_, B> {
    fn run(&mut self, schedule: &[Choice]) -> Result<SearchedRun<'_>> {
        self.calls.clear();
        let faults = ScheduledFaults { menu: self.menu, remaining: schedule, calls: &mut self.calls };
        let tally = sim::run(&mut self.world, self.behaviour, faults)?.tally;
        Ok(SearchedRun { calls: &self.calls, tally: Some(tally) })
    }
}

/// Gives each call the fault that the schedule has for it, and lists the calls.
struct ScheduledFaults<'a> {
    menu: &'a Menu,
    remaining: &'a [Choice],
    calls: &'a mut Vec<CallId>,
}

impl Faults for ScheduledFaults<'_> {
    fn plan(&mut self, call: CallId) -> Plan {
        let position = self.calls.len();
        self.calls.push(call);
        match self.remaining {
            [next, later @ ..] if next.position == position => {
                self.remaining = later;
                self.menu.plan(next)
            }
            _ => Plan::HEALTHY,
        }
    }
}
