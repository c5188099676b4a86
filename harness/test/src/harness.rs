//! The front door: one client, and the scenarios and searches that it is put through.

use std::fmt;
use std::path::Path;

use percent_encoding::percent_decode_str;
use retrylab::parts::{
    Catalog, Conduct, Document, Error, Kinds, Result, Scenario, Server, Step, Trace, plain_text, simulate,
    snapshot_of_one_run, tally_cells, tally_header,
};
use retrylab_mock_service::{FaultKind, Rule};
use tokio::runtime::Handle;

use crate::life::{self, Client, Setting};
use crate::results::{Claim, Explored, Run};
use crate::search::{self, under, unsteady};
use crate::{Tickets, files};

/// Runs one client, each time against a fresh service and on a paused clock.
///
/// It brings its own tokio runtime, so use it in a plain `#[test]`.
///
/// # Panics
///
/// Its methods panic where a test should fail: on an unknown name or a broken file, and if the client
/// panics, waits for ever, or behaves differently on the same schedule. The message names that schedule.
pub struct Harness {
    name: String,
    client: Box<Client>,
    server: Option<Server>,
}

impl Harness {
    /// `name` is what snapshots and tables call the client. `client` creates one ticket, and says what it believes.
    pub fn new<F>(name: impl Into<String>, client: impl Fn(Tickets) -> F + 'static) -> Self
    where
        F: Future<Output = Claim> + 'static,
    {
        Self { name: name.into(), client: Box::new(move |tickets| Box::pin(client(tickets))), server: None }
    }

    /// Chooses how the service keeps its keys: a built-in design such as `lease`, or the path of a design file.
    ///
    /// A search then also crashes the server, fails its handler, and races two copies of a request.
    ///
    /// ```
    /// # use retrylab_test::{Claim, Harness, Tickets, Verdict};
    /// # use tower::ServiceExt;
    /// async fn twice(tickets: Tickets) -> Claim {
    ///     for _ in 0..2 {
    ///         let request = http::Request::post("/tickets").header("Idempotency-Key", "k");
    ///         tickets.clone().oneshot(request.body(String::new()).unwrap()).await.unwrap();
    ///     }
    ///     Claim::Success
    /// }
    ///
    /// let harness = Harness::new("twice", twice);
    /// assert_eq!(harness.scenario("normal").verdict(), Verdict::Ok);
    /// assert_eq!(harness.server("no-keys").scenario("normal").verdict(), Verdict::Duplicate);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn server(self, design: &str) -> Self {
        let server = files::server(design, Path::new("")).and_then(|found| files::the_one(found, "server"));
        Self { server: Some(or_fail(server)), ..self }
    }

    /// Runs the client under the faults of a built-in scenario, or of the file at that path.
    ///
    /// Unless a [server](Self::server) is chosen, it meets the first that the scenario lists. The scenario's
    /// `[expect]` is not checked: assert on the [`Run`].
    #[must_use]
    #[track_caller]
    pub fn scenario(&self, name: impl AsRef<Path>) -> Run {
        or_fail(
            self.open(name.as_ref())
                .and_then(|(scenario, server)| self.run(&server, &scenario.rules, scenario.conduct)),
        )
    }

    /// The table of `retrylab scenario`, with the client's row under those of the three strategies.
    ///
    /// ```
    /// # use retrylab_test::{Claim, Harness};
    /// let harness = Harness::new("boastful", |_| async { Claim::Success });
    /// let table = harness.table("response-lost");
    /// assert!(table.contains("Blind retry") && table.ends_with("false-success\n"));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn table(&self, scenario: impl AsRef<Path>) -> String {
        or_fail(self.compare(scenario.as_ref()))
    }

    /// Tries every way to put up to this many faults on the client's calls. They are those of
    /// `retrylab explore`: lost, late, repeated and failed calls, and crashes of the client.
    #[must_use]
    #[track_caller]
    pub fn explore(&self, faults: usize) -> Explored {
        or_fail(self.search(faults))
    }

    fn open(&self, name: &Path) -> Result<(Scenario, Server)> {
        let scenario = files::scenario(&name.to_string_lossy(), &self.name)?;
        if scenario.conduct.rewords {
            let error = Error::new(format!(
                "{} has the client reword its request, which only your code could do",
                name.display()
            ));
            return Err(error.help("have it send another body in each attempt, and run response-lost"));
        }
        // All copies share one runtime, so a crash would end the others too, and hide what they write.
        if scenario.conduct.copies > 1
            && scenario.rules.iter().any(|rule| rule.fault.kind == FaultKind::CrashClient)
        {
            let error = Error::new(format!(
                "{} crashes one of several copies, which a Harness cannot do",
                name.display()
            ));
            return Err(error.help("put `copies` and `crash-client` in two scenarios"));
        }
        let server = self.server.as_ref().or(scenario.servers.first()).cloned().unwrap_or_default();
        Ok((scenario, server))
    }

    fn run(&self, server: &Server, rules: &[Rule], conduct: Conduct) -> Result<Run> {
        refuse_async_test()?;
        let setting = Setting { design: server.design, rules, conduct, keeps_trace: true };
        let (mut run, _) = life::run(&*self.client, &setting)
            .map_err(|problem| self.about_client(Error::new(format!("{problem} ({})", under(rules)))))?;
        name_keys(&mut run.trace);
        Ok(Run { tally: run.tally, text: snapshot_of_one_run(&self.name, server, rules, conduct, &run) })
    }

    fn compare(&self, name: &Path) -> Result<String> {
        let (scenario, server) = self.open(name)?;
        let mut rows = Vec::new();
        for strategy in Catalog::standard()?.main() {
            let run = simulate(strategy, &server, &scenario.rules, scenario.conduct)?;
            rows.push(tally_cells(&strategy.label, &run.tally));
        }
        rows.push(tally_cells(&self.name, &self.run(&server, &scenario.rules, scenario.conduct)?.tally));
        let mut document = Document::default();
        document.table(tally_header("Strategy"), rows);
        Ok(plain_text(&document))
    }

    fn search(&self, faults: usize) -> Result<Explored> {
        refuse_async_test()?;
        let kinds = if self.server.is_some() { Kinds::DEFAULT_WITH_SERVER } else { Kinds::DEFAULT };
        let server = self.server.clone().unwrap_or_default();
        let searched = search::search(&*self.client, server.design, kinds, faults)
            .map_err(|error| self.about_client(error))?;
        let mut shortest = Vec::new();
        for (rules, tally) in searched.shortest {
            // The search keeps no trace, so the run is made once more.
            let run = self.run(&server, &rules, Conduct::default())?;
            if run.tally != tally {
                return Err(self.about_client(unsteady(&rules)));
            }
            shortest.push(run);
        }
        Ok(Explored { schedules: searched.schedules, shortest })
    }

    fn about_client(&self, error: Error) -> Error {
        Error { message: format!("{} {}", self.name, error.message), ..error }
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Harness").field("name", &self.name).finish_non_exhaustive()
    }
}

#[track_caller]
fn or_fail<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => match &error.location {
            Some(location) => panic!("{}, line {}: {error}", location.file, location.line()),
            None => panic!("{error}"),
        },
    }
}

fn refuse_async_test() -> Result<()> {
    if Handle::try_current().is_err() {
        return Ok(());
    }
    Err(Error::new("a Harness has a runtime of its own, and cannot run inside another")
        .help("use #[test] in place of #[tokio::test]"))
}

/// Random keys get names such as `key-1`, so that two runs read the same.
fn name_keys(trace: &mut Trace) {
    let mut keys: Vec<String> = Vec::new();
    let mut name_of = |key: &str| {
        if !keys.iter().any(|known| known == key) {
            keys.push(key.to_owned());
        }
        format!("key-{}", 1 + keys.iter().take_while(|known| *known != key).count())
    };
    for (_, step) in trace {
        let Step::Sent { key, path, .. } = step else { continue };
        *key = key.as_deref().map(&mut name_of);
        if let Some(asked_about) = path.strip_prefix("/requests/") {
            *path = format!("/requests/{}", name_of(&percent_decode_str(asked_about).decode_utf8_lossy()));
        }
    }
}
