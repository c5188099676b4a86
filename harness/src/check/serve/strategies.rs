//! `scenario --wire`: each strategy against a service of its own, over loopback TCP and on the real clock.

use std::cell::{Cell, RefCell};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use hyper::HeaderMap;
use retrylab_mock_service::design::Design;
use retrylab_mock_service::http::{Gateway, Observation};
use retrylab_mock_service::{CallKind, FaultKind, MILLISECOND, MINUTE, Micros};
use serde_json::{Value, json};

use super::faulty_service::{FaultyService, FaultyServiceOptions};
use crate::check::job::OperationPattern;
use crate::check::wire::http::{Caller, Endpoint, unix_time};
use crate::core::error::{Error, Result};
use crate::core::input::duration;
use crate::core::model::conduct::{Conduct, Phrasing, worst_ending};
use crate::core::model::outcome::{Ending, Tally};
use crate::core::model::profile::{Action, Receipt, Route};
use crate::core::model::random::{DEFAULT_SEED, Dice, Purpose};
use crate::core::model::trace::{Answer, Run, Step};
use crate::core::strategy::restart::{Crash, run_through_crashes};
use crate::core::strategy::{ClientIo, DemoAction, Entry, Fetched, KeySource, Status, Strategy};
use crate::core::study::scenario::{Comparison, Scenario, rule};
use crate::system::listen::LOOPBACK;
use crate::system::runtime;

/// Each run takes three sockets, and macOS allows 256 open files by default.
const RUNS_AT_ONCE: usize = 60;
/// A pause of the whole process that is long enough to swap events or fake a timeout.
const STALL: Duration = Duration::from_millis(200);
const MAX_TRIES: u32 = 5;

/// Runs each scenario under its own strategies and servers. `attended` runs ask a person for approval, so they
/// go one at a time and are never repeated.
pub fn compare(scenarios: Vec<Scenario>, attended: bool) -> Result<Vec<Comparison>> {
    let mut runs = Vec::new();
    for scenario in &scenarios {
        refuse_crashing_copies(scenario)?;
        for (server, strategy) in scenario.pairs() {
            refuse_long_waits(scenario, strategy)?;
            runs.push(run(strategy, server.design, scenario, if attended { 1 } else { MAX_TRIES }));
        }
    }
    let runs = stream::iter(runs).buffered(if attended { 1 } else { RUNS_AT_ONCE });
    let mut runs = runtime::block_on(runs.try_collect::<Vec<Run>>())?.into_iter();
    Ok(scenarios.into_iter().map(|scenario| Comparison::new(scenario, &mut runs)).collect())
}

/// The gateway cannot tell the copies apart, and skips a downtime by moving the clock that they share.
fn refuse_crashing_copies(scenario: &Scenario) -> Result<()> {
    let crashes = scenario.rules.iter().any(|rule| rule.fault.kind == FaultKind::CrashClient);
    if crashes && scenario.conduct.copies > 1 {
        let error = Error::new(format!("--wire cannot crash just one of the copies in {}", scenario.name));
        return Err(error.help("leave out --wire, or the crash-client fault"));
    }
    Ok(())
}

fn refuse_long_waits(scenario: &Scenario, strategy: &Strategy) -> Result<()> {
    let refuse_long = |wait: Micros, cause: String| {
        if wait <= MINUTE {
            return Ok(());
        }
        let error = Error::new(format!("--wire would really wait {} for {cause}", duration::show(wait)));
        Err(error.help("keep delays to a minute, or leave out --wire"))
    };
    // The downtime after a crash is skipped by moving the clock.
    for rule in scenario.rules.iter().filter(|rule| rule.fault.kind != FaultKind::CrashClient) {
        let wait = rule.fault.for_timeout(strategy.timeout()).delay.max(rule.fault.retry_after.unwrap_or(0));
        refuse_long(wait, format!("`{}` in {}", rule::show(rule), scenario.name))?;
    }
    refuse_long(scenario.conduct.apart, format!("the next copy in {}", scenario.name))?;
    refuse_long(strategy.longest_wait(), format!("the strategy {}", strategy.name))
}

/// A run that a busy machine stalled says nothing about the strategy, so it is made again. The last
/// try counts whatever happens.
async fn run(strategy: &Strategy, design: Design, scenario: &Scenario, max_tries: u32) -> Result<Run> {
    for _ in 1..max_tries {
        tokio::select! {
            biased;
            () = until_stalled() => {}
            run = run_once(strategy, design, scenario) => return run,
        }
    }
    run_once(strategy, design, scenario).await
}

async fn until_stalled() {
    loop {
        let before = Instant::now();
        tokio::time::sleep(STALL / 10).await;
        if before.elapsed() >= STALL {
            return;
        }
    }
}

async fn run_once(strategy: &Strategy, design: Design, scenario: &Scenario) -> Result<Run> {
    let (steps, trace) = mpsc::channel();
    let unseen = steps.clone();
    let observer = Box::new(move |at, call, observation| {
        if let Observation::Happened(event) = observation {
            let _ = unseen.send((at, Step::Unseen(call, event)));
        }
    });
    let mut options = FaultyServiceOptions::default();
    options.reader.submits.push(OperationPattern::parse("POST /tickets")?);
    options.api.design = Some(design);
    let rules = rule::for_timeout(&scenario.rules, strategy.timeout());
    let service = FaultyService::start(LOOPBACK, &rules, &options, Some(observer)).await?;
    let epoch = unix_time();
    let (gateway, origin) = (&*service.gateway, service.origin.clone());

    let (endpoint, conduct) = (Endpoint::parse("the service's address", &origin)?, scenario.conduct);
    let action = RefCell::new(DemoAction::new(conduct.rewords));
    let shared = WireAction { gateway, steps, conduct, action, open_calls: Cell::new(0) };
    let copies = (1..=conduct.copies).map(|copy| {
        let caller = Caller::new(endpoint.clone(), Bytes::new(), HeaderMap::new());
        WireClient { caller, shared: &shared, copy }.run(strategy)
    });
    let endings = future::join_all(copies).await;
    gateway.idle().await;

    let tickets = service.tickets_written().unwrap_or(0);
    let ending = worst_ending(endings, tickets).ok_or_else(|| Error::new("the scenario has no client"))?;
    let done = shared.action.into_inner();
    let tally = Tally { tickets, calls: done.calls(), outcome: ending.outcome(), job: None };
    let receipt = strategy.action().zip(done.ledger).map(|(action, entry)| {
        Receipt::new(&Action { origin, ..action.clone() }, &entry.request_id, &ending, epoch)
    });
    Ok(Run { tally, trace: trace.try_iter().collect(), receipt, script: gateway.script() })
}

/// What the copies of the client share.
struct WireAction<'g> {
    gateway: &'g Gateway,
    steps: Sender<(Micros, Step)>,
    conduct: Conduct,
    action: RefCell<DemoAction<String>>,
    open_calls: Cell<u8>,
}

struct WireClient<'g> {
    caller: Caller,
    shared: &'g WireAction<'g>,
    /// Counted from 1.
    copy: u8,
}

impl WireClient<'_> {
    async fn run(mut self, strategy: &Strategy) -> Ending<String> {
        let WireAction { gateway, conduct, open_calls, .. } = self.shared;
        if conduct.copies > 1 {
            self.sleep(conduct.apart * Micros::from(self.copy - 1)).await;
            // A call takes no time unless a fault says so. A busy machine must not let this copy overtake one.
            while open_calls.get() > 0 && gateway.script().fired() == 0 {
                self.sleep(5 * MILLISECOND).await;
            }
            self.tell(Step::CopyStarted(self.copy));
        }
        run_through_crashes(strategy, &mut self).await
    }

    fn tell(&self, step: Step) {
        if self.shared.conduct.copies > 1 {
            let _ = self.shared.steps.send((self.now(), Step::TurnOf(self.copy)));
        }
        let _ = self.shared.steps.send((self.now(), step));
    }

    fn phrase(&self) -> Phrasing {
        self.shared.action.borrow_mut().phrase(|step| self.tell(step))
    }

    /// A crash drops the call, and with it the connection.
    async fn call<T>(
        &mut self,
        kind: CallKind,
        route: &Route,
        id: Option<&String>,
        send: impl AsyncFnOnce(&mut Caller) -> T,
    ) -> Result<T, Crash> {
        let WireAction { gateway, action, open_calls, .. } = self.shared;
        let call = action.borrow_mut().count(kind);
        self.tell(Step::sent(call, route, id));
        open_calls.update(|open| open + 1);
        let result = tokio::select! {
            biased;
            downtime = gateway.crash() => Err(Crash { downtime }),
            answer = send(&mut self.caller) => Ok(answer),
        };
        open_calls.update(|open| open - 1);
        result
    }
}

impl ClientIo for WireClient<'_> {
    type Id = String;
    type Resource = Value;
    type Halt = Crash;

    async fn submit(
        &mut self,
        route: &Route,
        key: Option<&String>,
        timeout: Micros,
    ) -> Result<Answer, Crash> {
        self.caller.input = json!({"subject": self.phrase().subject()}).to_string().into();
        self.call(CallKind::Submit, route, key, async |caller| caller.submit(route, key, timeout).await).await
    }

    async fn status(
        &mut self,
        route: &Route,
        id: &String,
        timeout: Micros,
    ) -> Result<Fetched<Status<String>>, Crash> {
        self.call(CallKind::Status, route, Some(id), async |caller| caller.status(route, id, timeout).await)
            .await
    }

    async fn read(&mut self, route: &Route, id: &String, timeout: Micros) -> Result<Fetched<Value>, Crash> {
        self.call(CallKind::Read, route, Some(id), async |caller| caller.read(route, id, timeout).await).await
    }

    async fn search(&mut self, timeout: Micros) -> Result<Fetched<Option<String>>, Crash> {
        let subject = self.phrase().subject().to_owned();
        let search = async |caller: &mut Caller| caller.search(&subject, timeout).await;
        self.call(CallKind::Read, &Route::SEARCH, Some(&subject), search).await
    }

    fn now(&self) -> Micros {
        self.shared.gateway.clock().now()
    }

    async fn sleep(&mut self, span: Micros) {
        self.shared.gateway.clock().sleep(span).await;
    }

    async fn stay_down(&mut self, downtime: Micros) {
        self.shared.gateway.client_left(downtime).await;
    }

    fn key(&mut self, source: KeySource) -> String {
        self.shared.action.borrow_mut().key(source).to_string()
    }

    fn random(&self) -> f64 {
        Dice::new(DEFAULT_SEED, 0).roll(self.shared.action.borrow().calls(), Purpose::Jitter)
    }

    fn recall(&self) -> Option<Entry<String>> {
        self.shared.action.borrow().ledger.clone()
    }

    fn save(&mut self, entry: &Entry<String>) -> Result<(), Crash> {
        self.shared.action.borrow_mut().ledger = Some(entry.clone());
        Ok(())
    }

    fn note(&mut self, step: impl FnOnce() -> Step) {
        self.tell(step());
    }
}
