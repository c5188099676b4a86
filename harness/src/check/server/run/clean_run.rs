//! Starts the user's command, and learns from two plain requests or jobs what each one writes, and in which steps.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::count::miscounted;
use super::downstream::Downstream;
use super::launch::{ServerCommand, UserServer};
use super::request::Write;
use super::session::Session;
use crate::check::effects::{CALM, Counter, Lag, Wait};
use crate::check::server::judge::{CountOf, IDLE, PLAIN_TRIALS, ProbeStep, StepId};
use crate::core::error::{Error, Result};

/// The program is watched for at least this long while nothing is asked, so that its pollers show.
const IDLE_WATCH: Duration = Duration::from_millis(1_200);
/// A queue may be a table that the worker makes as it starts. So the first job is offered this often.
const OFFERS: u32 = 3;
const BETWEEN_OFFERS: Duration = Duration::from_secs(1);

impl<'a> Session<'a> {
    pub async fn open_with_command(&mut self, command: &'a ServerCommand) -> Result<()> {
        let downstream = Downstream::start(command, self.journal.clone()).await?;
        let mut routes = self.relays.start(&command.databases).await?;
        routes.extend(downstream.serving.variables());
        let origin = downstream.serving.origin.clone();
        let server = UserServer::new(command, origin, routes, self.target.request.url.clone());
        self.downstream = Some(downstream);
        let started = Instant::now();
        self.server.insert(server).start().await?;
        // What the server writes in this time is not the work of a request.
        sleep(CALM).await;

        let (began, mut idle_time) = (Instant::now(), Duration::ZERO);
        for _ in PLAIN_TRIALS {
            let plain = self.plain_run(started).await;
            idle_time += plain.map_err(|error| self.unreadable().unwrap_or(error))?;
        }
        self.watch_idle(began.elapsed(), idle_time).await;
        // A count may go through the server, and its statements would hold the marker.
        if self.target.has_own_counter() {
            self.relays.look_away();
        }
        self.learn_counts().await?;
        if let Some(downstream) = &self.downstream {
            self.steps = self.relays.learn(&downstream.calls())?;
        }
        self.relays.look_away();
        self.refuse_unseen_tables()
    }

    /// Waits until its work seems done. Returns how much of that time the databases were idle.
    async fn plain_run(&mut self, started: Instant) -> Result<Duration> {
        let write = self.begin_aside();
        let is_first = write.trial == PLAIN_TRIALS[0];
        if is_first {
            self.refuse_stray_counts(&write.marker).await?;
        }
        self.relays.put_down();
        self.introduce(&write).await?;
        self.relays.follow(&write, true);
        if self.target.enqueue.is_some() {
            self.plain_job(&write, is_first).await?;
            if is_first {
                self.start_time = started.elapsed();
            }
        } else {
            let reply = self.first(&write).await?;
            self.opening_id = self.opening_id.take().or(reply.id);
        }

        let done_at = Instant::now();
        let downstream_writes = async {
            // A server that has other effects may write downstream too, and much later, as an outbox does.
            let is_due = is_first || self.writes_of(PLAIN_TRIALS[0]) > 0;
            let wait = Wait::until_settled(is_due.into(), self.patience().max(Duration::from_secs(1)));
            let writes = async || Ok(self.writes_of(write.trial));
            Wait { written_at: Some(done_at), ..wait }.run(&self.lag, writes).await
        };
        let statements = async {
            if !is_first {
                self.until_like_the_first(write.trial).await?;
            }
            self.until_quiet().await;
            self.relays.go_idle();
            Ok::<_, Error>(Instant::now())
        };
        let (writes, idle_since) = tokio::try_join!(downstream_writes, statements)?;
        // Work in the background may have come in the meantime.
        self.until_quiet().await;
        let quiet_for = self.relays.quiet_for();
        if done_at.elapsed() > quiet_for {
            self.lag.note(done_at.elapsed() - quiet_for);
        }
        if is_first {
            self.refuse_unused_proxy()?;
        }
        if writes == 0
            && self.target.counters.is_empty()
            && let Some(downstream) = &self.downstream
        {
            return Err(downstream.calls().why_no_write(write.trial, self.target.program()));
        }
        Ok(idle_since.elapsed().min(quiet_for))
    }

    /// Adds the job, and waits for its first effect.
    async fn plain_job(&mut self, write: &Write, is_first: bool) -> Result<()> {
        let mut added = self.enqueue(write).await;
        for _ in 1..if is_first { OFFERS } else { 1 } {
            if added.is_err() {
                sleep(BETWEEN_OFFERS).await;
                added = self.enqueue(write).await;
            }
        }
        added?;

        let longest = Duration::from_micros(self.target.shell_timeout).max(self.patience());
        let has_begun = async || {
            if !self.server.as_mut().is_some_and(UserServer::is_running) {
                let error = Error::new("the worker ended by itself");
                return Err(error.help("it has to stay up, and wait for jobs").inconclusive());
            }
            // The worker may have yet to make its tables.
            let counts = self.own_counts(write.trial).await;
            let is_counted = counts.is_ok_and(|counts| counts.iter().any(|tally| tally.count > 0));
            Ok(u64::from(is_counted || self.writes_of(write.trial) > 0))
        };
        if Wait::until_reached(1, longest).run(&Lag::default(), has_begun).await? > 0 {
            return Ok(());
        }
        self.own_counts(write.trial).await?;
        self.refuse_unused_proxy()?;
        match &self.downstream {
            Some(downstream) if self.target.counters.is_empty() => {
                Err(downstream.calls().why_no_write(write.trial, "worker"))
            }
            _ => Err(Error::new("a plain job had no effect that holds its marker")
                .help("--enqueue has to put $MARKER in a value that the job stores, on the queue that the worker reads. If the worker is slow to start, raise --timeout")
                .inconclusive()),
        }
    }

    fn writes_of(&self, trial: usize) -> u64 {
        self.downstream.as_ref().map_or(0, |downstream| downstream.calls().writes_of(trial).count() as u64)
    }

    /// Waits until the trial has made each marked write that the first plain one made, in the background too.
    async fn until_like_the_first(&self, trial: usize) -> Result<u64> {
        let writes_of = |trial: usize| -> Vec<StepId> {
            let steps = self.journal.trials()[trial].story.steps.clone().into_iter();
            let ran =
                steps.filter_map(|(_, step)| if let ProbeStep::Ran(step) = step { Some(step) } else { None });
            ran.filter(|step| step.writes && step.is_marked_statement() && step.id.turn == 0)
                .map(|step| step.id)
                .collect()
        };
        let due = writes_of(PLAIN_TRIALS[0]);
        let made = async || Ok(writes_of(trial).iter().filter(|step| due.contains(step)).count() as u64);
        Wait::until_reached(due.len() as u64, self.patience()).run(&self.lag, made).await
    }

    /// Waits until the followed trials have taken no step in a database for a while.
    pub async fn until_quiet(&self) {
        let deadline = Instant::now() + self.patience();
        while self.relays.quiet_for() < CALM && Instant::now() < deadline {
            sleep(CALM.saturating_sub(self.relays.quiet_for())).await;
        }
    }

    /// Shows what the program does by itself. `busy_time` is how long the plain runs took, with `idle_time` in it.
    async fn watch_idle(&self, busy_time: Duration, idle_time: Duration) {
        let mut span = Duration::ZERO;
        if !self.target.databases().is_empty() {
            span = IDLE_WATCH.saturating_sub(idle_time);
        }
        // A timer that fired during both requests fires again within the same time.
        if let Some(downstream) = self.downstream.as_ref().filter(|_| self.has_unmarked_write()) {
            downstream.expect(IDLE);
            span = span.max(busy_time);
        }
        sleep(span).await;
    }

    /// Sees that each plain run has come to one effect, and learns how many rows of each table that is.
    async fn learn_counts(&mut self) -> Result<()> {
        for trial in PLAIN_TRIALS {
            let all_have_some =
                async || Ok(self.own_counts(trial).await?.iter().all(|tally| tally.count > 0).into());
            let wait = Wait { written_at: Some(Instant::now()), ..Wait::until_reached(1, self.patience()) };
            wait.run(&self.lag, all_have_some).await?;
        }
        let (first, second) =
            (self.own_counts(PLAIN_TRIALS[0]).await?, self.own_counts(PLAIN_TRIALS[1]).await?);
        for (index, (first, second)) in first.iter().zip(&second).enumerate() {
            match &first.of {
                CountOf::Table(table) => {
                    let prepared = self.journal.trials()[PLAIN_TRIALS[0]].prepared.get(index).copied();
                    self.usual_counts[index] =
                        usual_rows(table, prepared.unwrap_or(0), first.count, second.count)?
                }
                _ if first.count == 1 && second.count == 1 => {}
                _ => {
                    let count = if first.count == 1 { second.count } else { first.count };
                    return Err(miscounted(&format!("one plain request was counted {count} times")));
                }
            }
        }
        let has_written_downstream = PLAIN_TRIALS.iter().all(|trial| self.writes_of(*trial) > 0);
        for trial in PLAIN_TRIALS {
            match self.count_now(trial).await? {
                1 if self.writes_downstream() || !has_written_downstream => {}
                0 | 1 => {
                    let error = Error::new("two plain requests made no write in common");
                    return Err(error
                        .help("name the write with --submit, as in 'POST /orders/*/charge'")
                        .inconclusive());
                }
                count => {
                    let error = Error::new(format!("one plain request made the same write {count} times"));
                    return Err(error
                        .help("if that call is safe to repeat, name it with --harmless")
                        .inconclusive());
                }
            }
        }
        Ok(())
    }

    /// A row that came without a step has passed by the relay, and no probe could disturb its write.
    fn refuse_unseen_tables(&self) -> Result<()> {
        for counter in &self.target.counters {
            let Counter::Table(table) = counter else { continue };
            let Some(variable) = table.variable().filter(|variable| !self.steps.uses(variable)) else {
                continue;
            };
            let program = self.target.program();
            let problem =
                if self.relays.was_connected_to(&variable) { "took no step" } else { "never connected" };
            return Err(Error::new(format!("{} got its rows, but the {program} {problem} through {variable}", table.name))
                .help(format!("it has to read the URL from {variable} as it starts, and let no file or argument override that"))
                .inconclusive());
        }
        Ok(())
    }

    /// If no call came, each further request could write to the real service. So it stops even if there is a count to go by.
    fn refuse_unused_proxy(&self) -> Result<()> {
        let Some(downstream) = self.downstream.as_ref().filter(|it| it.serving.proxy.is_some()) else {
            return Ok(());
        };
        if let Some(error) = self.unreadable() {
            return Err(error);
        }
        if downstream.calls().all.is_empty() {
            return Err(Error::new(format!("no call of the {} reached the proxy", self.target.program()))
                .help("if its client ignores HTTPS_PROXY, it may have called the real service: set the client's proxy from that variable. If it calls nothing, leave out --intercept")
                .inconclusive());
        }
        Ok(())
    }

    /// Why the stand-in could not read the server's calls, if it could not.
    fn unreadable(&self) -> Option<Error> {
        Some(Error::new(self.downstream.as_ref()?.calls().why_unreadable()?).inconclusive())
    }
}

/// `prepared` are the rows that `--before-cmd` has made. `first` and `second` are those that the plain runs have added.
fn usual_rows(table: &str, prepared: u64, first: u64, second: u64) -> Result<u64> {
    let error = if first == 0 && second == 0 && prepared > 0 {
        Error::new(format!("a plain run added no row to those that --before-cmd made in {table}"))
            .help("--table counts new rows. If the effect is an update, have --count-cmd print how often that was done")
    } else if first == 0 && second == 0 {
        Error::new(format!("no row of {table} holds the marker after a plain run"))
            .help("put the marker in a value that is stored there and stays, or count with --count-cmd")
    } else if first != second {
        Error::new(format!("one plain run made {first} rows of {table}, and another made {second}"))
            .help("each has to make the same number, within --patience")
    } else {
        return Ok(first);
    };
    Err(error.inconclusive())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_table_whose_row_is_only_updated_is_sent_to_the_count_command() {
        let error = |prepared| super::usual_rows("accounts", prepared, 0, 0).unwrap_err().to_string();
        assert!(error(1).contains("added no row to those that --before-cmd made"));
        assert!(error(0).contains("no row of accounts holds the marker"));
    }
}
