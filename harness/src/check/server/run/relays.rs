//! The relays in front of the program's databases. They note its steps in the journal, and disturb one of them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use retrylab_mock_service::Micros;
use retrylab_mock_service::http::lock;
use tokio::sync::oneshot;

use super::journal::Journal;
use super::request::Write;
use crate::check::server::judge::{
    CleanSteps, ConnectionId, DownstreamCalls, PLAIN_TRIALS, ProbeStep, StepId, StepLog, WorkStep,
};
use crate::check::store::{Database, ExchangeWatcher, Marks, ReplyFate, StoreExchange, StoreRelay};
use crate::core::error::Result;

/// Every byte is searched for the marks of this many of the latest trials.
const MAX_FOLLOWED: usize = 16;
/// A story that is longer than this gets no more statements.
const MAX_TOLD: usize = 2_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReplyFault {
    Hold,
    Cut,
}

/// Dropping it closes every connection. Without a database, it sees nothing and does nothing.
pub(super) struct Relays {
    relays: Vec<(String, StoreRelay)>,
    journal: Journal,
    watch: Arc<Mutex<Watch>>,
}

#[derive(Default)]
struct Watch {
    log: StepLog,
    followed: VecDeque<Followed>,
    marks: Arc<Marks>,
    trap: Option<Trap>,
    /// Dropping one lets its reply go.
    holds: Vec<oneshot::Sender<()>>,
    /// When the latest step of a followed trial came.
    last_step_at: Micros,
}

struct Followed {
    write: Write,
    /// Its statements go into its story.
    is_told: bool,
}

struct Trap {
    trial: usize,
    step: StepId,
    name: String,
    fault: ReplyFault,
    sprung: oneshot::Sender<()>,
}

/// The watcher of one relay.
struct StatementWatcher {
    variable: String,
    journal: Journal,
    watch: Arc<Mutex<Watch>>,
}

impl Relays {
    pub fn none(journal: &Journal) -> Self {
        Self { relays: Vec::new(), journal: journal.clone(), watch: Arc::default() }
    }

    /// Returns the variable of each database, with the URL of its relay.
    pub async fn start(&mut self, databases: &[Database]) -> Result<Vec<(String, String)>> {
        for database in databases {
            let variable = database.variable.clone();
            let (journal, watch) = (self.journal.clone(), Arc::clone(&self.watch));
            let watcher = StatementWatcher { variable: variable.clone(), journal, watch };
            self.relays.push((variable, StoreRelay::start(database, Arc::new(watcher)).await?));
        }
        Ok(self.relays.iter().map(|(variable, relay)| (variable.clone(), relay.url.clone())).collect())
    }

    pub fn was_connected_to(&self, variable: &str) -> bool {
        self.relays.iter().any(|(name, relay)| name == variable && relay.connections() > 0)
    }

    /// Call this before `write` is sent. It is the trial in hand from now on.
    pub fn follow(&self, write: &Write, is_told: bool) {
        let watch = &mut *lock(&self.watch);
        watch.followed.push_back(Followed { write: write.clone(), is_told });
        if watch.followed.len() > MAX_FOLLOWED
            && let Some(oldest) = watch.followed.pop_front()
        {
            watch.log.forget_trial(oldest.write.trial);
        }
        watch.log.take_in_hand(Some(write.trial), self.journal.now());
        watch.renew_marks();
    }

    pub fn take_in_hand(&self, trial: usize) {
        lock(&self.watch).log.take_in_hand(Some(trial), self.journal.now());
    }

    /// From now on, a statement belongs to a trial only if something shows that.
    pub fn put_down(&self) {
        let watch = &mut *lock(&self.watch);
        watch.trap = None;
        watch.log.take_in_hand(None, self.journal.now());
    }

    /// From now on, nothing is asked.
    pub fn go_idle(&self) {
        lock(&self.watch).log.go_idle();
    }

    /// Follows no trial any more.
    pub fn look_away(&self) {
        self.put_down();
        let watch = &mut *lock(&self.watch);
        for followed in watch.followed.drain(..) {
            watch.log.forget_trial(followed.write.trial);
        }
        watch.renew_marks();
    }

    /// How long ago the latest step of a followed trial came.
    pub fn quiet_for(&self) -> Duration {
        let last_step_at = lock(&self.watch).last_step_at;
        Duration::from_micros(self.journal.now() - last_step_at)
    }

    pub fn unclaimed_transactions(&self) -> usize {
        lock(&self.watch).log.unclaimed_transactions()
    }

    pub fn sees_a_poller(&self) -> bool {
        !lock(&self.watch).log.idle_shapes.is_empty()
    }

    /// The steps of the two plain requests.
    pub fn learn(&self, calls: &DownstreamCalls) -> Result<CleanSteps> {
        let [first, second] = PLAIN_TRIALS.map(|trial| self.journal.trials()[trial].story.clone());
        CleanSteps::learn([&first, &second], calls, &lock(&self.watch).log.idle_shapes)
    }

    /// Gives the fault to that step of the trial. Returns the wait for that.
    pub fn disturb(
        &self,
        trial: usize,
        step: &WorkStep,
        fault: ReplyFault,
    ) -> impl Future<Output = ()> + use<> {
        let (sprung, wait) = oneshot::channel();
        lock(&self.watch).trap = Some(Trap { trial, step: step.id, name: step.name.clone(), fault, sprung });
        async move {
            if wait.await.is_err() {
                std::future::pending().await
            }
        }
    }

    /// Ends the holds, and takes back a fault that no step has got.
    pub fn let_go(&self) {
        let watch = &mut *lock(&self.watch);
        watch.trap = None;
        watch.holds.clear();
    }
}

impl Watch {
    fn renew_marks(&mut self) {
        let mut marks = Marks::default();
        for Followed { write, .. } in &self.followed {
            marks.add(write.trial, &write.marker);
            marks.add(write.trial, &write.key);
        }
        self.marks = Arc::new(marks);
    }
}

impl StatementWatcher {
    fn id_of(&self, connection: u64) -> ConnectionId {
        (self.variable.clone(), connection)
    }

    fn note(&self, trial: usize, step: ProbeStep) {
        if self.journal.trials()[trial].story.steps.len() < MAX_TOLD {
            self.journal.note(trial, step);
        }
    }
}

impl ExchangeWatcher for StatementWatcher {
    fn marks(&self) -> Arc<Marks> {
        Arc::clone(&lock(&self.watch).marks)
    }

    fn carried_out(&self, connection: u64, exchange: StoreExchange) -> ReplyFate {
        let (watch, now) = (&mut *lock(&self.watch), self.journal.now());
        let Some((trial, steps)) = watch.log.add(&self.id_of(connection), &exchange, now) else {
            return ReplyFate::Pass;
        };
        let Some(followed) = watch.followed.iter().find(|followed| followed.write.trial == trial) else {
            return ReplyFate::Pass;
        };
        let (is_told, id) = (followed.is_told, steps.last().map(|step| step.id));
        if steps.iter().any(WorkStep::is_marked_statement) {
            watch.last_step_at = now;
        }
        for step in steps.into_iter().filter(|_| is_told) {
            self.note(trial, ProbeStep::Ran(step));
        }

        let Some(trap) = watch.trap.take_if(|trap| trap.trial == trial && Some(trap.step) == id) else {
            return ReplyFate::Pass;
        };
        let _ = trap.sprung.send(());
        if trap.fault == ReplyFault::Cut {
            self.note(trial, ProbeStep::StepCut(trap.name));
            return ReplyFate::Cut;
        }
        self.note(trial, ProbeStep::StepHeld(trap.name));
        let (hold, until_let_go) = oneshot::channel();
        watch.holds.push(hold);
        ReplyFate::Hold(until_let_go)
    }

    fn closed(&self, connection: u64) {
        lock(&self.watch).log.forget_connection(&self.id_of(connection));
    }
}
