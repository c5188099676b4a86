//! `scenario --wire`: each strategy against a service of its own, over loopback TCP and on the real clock.

use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use hyper::HeaderMap;
use retrylab_mock_service::design::Design;
use retrylab_mock_service::http::{Gateway, Observation};
use retrylab_mock_service::{CallCounter, CallKind, FaultKind, MINUTE, Micros, Rule};
use serde_json::Value;

use super::faulty_service::{FaultyService, FaultyServiceOptions};
use crate::check::job::OperationPattern;
use crate::check::wire::http::{Caller, Endpoint, unix_time};
use crate::core::error::{Error, Result};
use crate::core::input::duration;
use crate::core::model::outcome::Tally;
use crate::core::model::profile::{Action, Receipt, Route, demo_input};
use crate::core::model::random::{DEFAULT_SEED, Dice, Purpose};
use crate::core::model::trace::{Answer, Run, Step};
use crate::core::strategy::restart::{Crash, run_through_crashes};
use crate::core::strategy::{ClientIo, DemoKey, Entry, Fetched, KeySource, Status, Strategy};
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
        for (server, strategy) in scenario.pairs() {
            refuse_long_waits(scenario, strategy)?;
            runs.push(run(strategy, server.design, &scenario.rules, if attended { 1 } else { MAX_TRIES }));
        }
    }
    let runs = stream::iter(runs).buffered(if attended { 1 } else { RUNS_AT_ONCE });
    let mut runs = runtime::block_on(runs.try_collect::<Vec<Run>>())?.into_iter();
    Ok(scenarios.into_iter().map(|scenario| Comparison::new(scenario, &mut runs)).collect())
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
    refuse_long(strategy.longest_wait(), format!("the strategy {}", strategy.name))
}

/// A run that a busy machine stalled says nothing about the strategy, so it is made again. The last
/// try counts whatever happens.
async fn run(strategy: &Strategy, design: Design, rules: &[Rule], max_tries: u32) -> Result<Run> {
    for _ in 1..max_tries {
        tokio::select! {
            biased;
            () = until_stalled() => {}
            run = run_once(strategy, design, rules) => return run,
        }
    }
    run_once(strategy, design, rules).await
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

async fn run_once(strategy: &Strategy, design: Design, rules: &[Rule]) -> Result<Run> {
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
    let rules = rule::for_timeout(rules, strategy.timeout());
    let service = FaultyService::start(LOOPBACK, &rules, &options, Some(observer)).await?;
    let epoch = unix_time();
    let (gateway, origin) = (&*service.gateway, service.origin.clone());

    let caller = Caller::new(
        Endpoint::parse("the service's address", &origin)?,
        demo_input().to_string().into(),
        HeaderMap::new(),
    );
    let counter = CallCounter::default();
    let mut client = WireClient { caller, gateway, steps, counter, fresh_keys: 0, ledger: None };
    let ending = run_through_crashes(strategy, &mut client).await;
    gateway.idle().await;

    let receipt = strategy.action().zip(client.ledger).map(|(action, entry)| {
        Receipt::new(&Action { origin, ..action.clone() }, &entry.request_id, &ending, epoch)
    });
    let tally = Tally {
        tickets: service.tickets_written().unwrap_or(0),
        calls: client.counter.total(),
        outcome: ending.outcome(),
        job: None,
    };
    Ok(Run { tally, trace: trace.try_iter().collect(), receipt, script: gateway.script() })
}

struct WireClient<'g> {
    caller: Caller,
    gateway: &'g Gateway,
    steps: Sender<(Micros, Step)>,
    counter: CallCounter,
    fresh_keys: u16,
    ledger: Option<Entry<String>>,
}

impl WireClient<'_> {
    /// A crash drops the call, and with it the connection.
    async fn call<T>(
        &mut self,
        kind: CallKind,
        route: &Route,
        id: Option<&String>,
        send: impl AsyncFnOnce(&mut Caller) -> T,
    ) -> Result<T, Crash> {
        let call = self.counter.count(kind);
        self.note(|| Step::sent(call, route, id));
        tokio::select! {
            biased;
            downtime = self.gateway.crash() => Err(Crash { downtime }),
            answer = send(&mut self.caller) => Ok(answer),
        }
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

    fn now(&self) -> Micros {
        self.gateway.clock().now()
    }

    async fn sleep(&mut self, span: Micros) {
        self.gateway.clock().sleep(span).await;
    }

    async fn stay_down(&mut self, downtime: Micros) {
        self.gateway.client_left(downtime).await;
    }

    fn key(&mut self, source: KeySource) -> String {
        DemoKey::make(source, &mut self.fresh_keys).to_string()
    }

    fn random(&self) -> f64 {
        Dice::new(DEFAULT_SEED, 0).roll(self.counter.total(), Purpose::Jitter)
    }

    fn recall(&self) -> Option<Entry<String>> {
        self.ledger.clone()
    }

    fn save(&mut self, entry: &Entry<String>) -> Result<(), Crash> {
        self.ledger = Some(entry.clone());
        Ok(())
    }

    fn note(&mut self, step: impl FnOnce() -> Step) {
        let _ = self.steps.send((self.now(), step()));
    }
}
