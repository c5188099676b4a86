//! Runs the user's function to its claim, and starts it again after each crash.
//!
//! Each life of the client has a runtime of its own, because dropping that is the only way to end all that it has spawned.

use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use retrylab::parts::{Conduct, MAX_RESTARTS, Outcome, Run, Step, Tally, worst_outcome};
use retrylab_mock_service::design::Design;
use retrylab_mock_service::{CallId, Rule};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::time::{Instant, sleep};

use crate::network::{Halt, MAX_REQUESTS, Network};
use crate::panics;
use crate::results::Claim;
use crate::tickets::Tickets;

/// A client that neither calls nor returns for this long never will.
const FOR_EVER: Duration = Duration::from_secs(7 * 24 * 3_600);
const HOUR: Duration = Duration::from_secs(3_600);
/// Virtual time is free, but each tick of an `interval` is not. So these bound the waits for a client that
/// ticks: that for a reply which does not come, and that for a task which outlives the claim.
const MAX_WAKES_FOR_REPLY: u64 = 100_000;
const MAX_LINGERING_WAKES: u64 = 50_000;
/// A task that polls the service for ever is cut off here, and not blamed at [`MAX_REQUESTS`].
const MAX_LINGERING_REQUESTS: u64 = 1_000;

pub(crate) type Client = dyn Fn(Tickets) -> Pin<Box<dyn Future<Output = Claim>>>;

/// All that decides a run, apart from the client.
pub(crate) struct Setting<'a> {
    pub design: Design,
    pub rules: &'a [Rule],
    pub conduct: Conduct,
    pub keeps_trace: bool,
}

/// Returns the run and its calls, or the rest of a sentence about what the client did in place of a claim.
pub(crate) fn run(client: &Client, setting: &Setting) -> Result<(Run, Vec<CallId>), String> {
    let network = Network::new(setting.design, setting.rules, setting.keeps_trace);
    let mut claims = Vec::new();
    for restarts in 0..=MAX_RESTARTS {
        let Some(downtime) = live(client, setting.conduct, &network, &mut claims)? else { break };
        // A crash after the claim is that of a lingering task, and the action is not started again.
        if !claims.is_empty() || restarts == MAX_RESTARTS {
            break;
        }
        in_spare_runtime(&network, || network.pass_until(network.now() + downtime));
        network.note(Step::Restarted { downtime });
    }
    in_spare_runtime(&network, || network.finish_calls());

    let (calls, tickets, trace, script) = network.results();
    // A client that keeps crashing has claimed nothing.
    let outcome =
        worst_outcome(claims.iter().map(|claim| claim.outcome()), tickets).unwrap_or(Outcome::Unknown);
    let tally = Tally { tickets, calls: calls.len() as u64, outcome, job: None };
    Ok((Run { tally, trace, receipt: None, script }, calls))
}

fn paused_runtime() -> Runtime {
    Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .expect("a runtime without I/O needs nothing of the system")
}

/// The service's work sets timers, though it never waits for them.
fn in_spare_runtime(network: &Network, work: impl FnOnce()) {
    let runtime = network.has_work_left().then(paused_runtime);
    let _context = runtime.as_ref().map(Runtime::enter);
    work();
}

/// Adds the claim of each copy that returns. Returns the downtime if the client has crashed.
fn live(
    client: &Client,
    conduct: Conduct,
    network: &Arc<Network>,
    claims: &mut Vec<Claim>,
) -> Result<Option<u64>, String> {
    let runtime = paused_runtime();
    let life = async {
        network.client_started();
        let mut work = std::pin::pin!(async {
            tokio::select! {
                biased;
                () = run_copies(client, conduct, network, claims) => {}
                stall = until_stalled(network) => return Some(stall),
            }
            linger(network).await;
            None
        });
        let stall = tokio::select! {
            biased;
            // This goes first, so that a client that has crashed in one task claims nothing in another.
            () = network.until_halted() => None,
            stall = &mut work => stall,
        };
        match (network.client_stopped(), stall) {
            (Some(Halt::Crash { downtime }), _) => Ok(Some(downtime)),
            (Some(Halt::TooManyRequests), _) => Err(format!(
                "never gives up: it has sent {MAX_REQUESTS} requests. If it has a deadline, take that from `tokio::time::Instant`, because the clock of `std` is not the paused one"
            )),
            (None, Some(stall)) => Err(stall.to_owned()),
            (None, None) => Ok(None),
        }
    };
    panics::catch(|| runtime.block_on(life)).unwrap_or_else(|message| {
        let _context = runtime.enter();
        network.client_stopped();
        Err(format!("panics with `{message}`"))
    })
}

async fn run_copies(client: &Client, conduct: Conduct, network: &Arc<Network>, claims: &mut Vec<Claim>) {
    let mut copies = Vec::new();
    for index in 0..conduct.copies {
        copies.push(Box::pin(async move {
            if index > 0 {
                sleep(Duration::from_micros(conduct.apart) * u32::from(index)).await;
            }
            if conduct.copies > 1 {
                network.note(Step::CopyStarted(index + 1));
            }
            let claim = client(Tickets::new(network)).await;
            network.note(Step::Claimed(claim.outcome()));
            claim
        }));
    }
    std::future::poll_fn(|context| {
        copies.retain_mut(|copy| copy.as_mut().poll(context).map(|claim| claims.push(claim)).is_pending());
        if copies.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

/// A task that outlives the claim may still retry, so it is given time to end.
async fn linger(network: &Arc<Network>) {
    let (start, wakes_before, requests_before) = (Instant::now(), wakes(), network.requests());
    // Each `Tickets` holds the network, and a task that can reach none cannot call.
    while Handle::current().metrics().num_alive_tasks() > 0
        && Arc::strong_count(network) > 1
        && start.elapsed() < FOR_EVER
        && wakes() - wakes_before < MAX_LINGERING_WAKES
        && network.requests() - requests_before < MAX_LINGERING_REQUESTS
    {
        sleep(start.elapsed().max(Duration::from_secs(1))).await;
    }
}

/// How often the clock has jumped to a timer.
fn wakes() -> u64 {
    Handle::current().metrics().worker_park_count(0)
}

async fn until_stalled(network: &Network) -> &'static str {
    let (mut requests, mut since, mut wakes_before) = (0, Instant::now(), wakes());
    while since.elapsed() < FOR_EVER {
        sleep(HOUR).await;
        if network.requests() != requests {
            (requests, since, wakes_before) = (network.requests(), Instant::now(), wakes());
        } else if network.has_open_call() && wakes() - wakes_before > MAX_WAKES_FOR_REPLY {
            break;
        }
    }
    if !network.has_open_call() {
        "waits for ever, and not for a reply. A socket or another thread cannot wake it on a paused clock"
    } else if cfg!(feature = "reqwest-middleware") {
        "waits for ever for a reply. Give its calls a timeout. reqwest shows a middleware only that of a request, so pass that of a client to `Tickets::with_timeout` too"
    } else {
        "waits for ever for a reply. Give its calls a timeout, as with `tokio::time::timeout`"
    }
}
