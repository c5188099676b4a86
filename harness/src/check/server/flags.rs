//! The flags that `check-server` and `check-worker` share: where the effects are, and how to judge them.

use std::path::Path;

use retrylab_mock_service::{Micros, SECOND};

use super::judge::{Probe, ProbeTerms};
use super::run::{RequestTemplate, ServerCommand, ServerUnderTest};
use crate::check::effects::Counter;
use crate::check::effects::flags::Counting;
use crate::check::secrets::Secrets;
use crate::check::stand_in::flags::CallFlags;
use crate::check::stand_in::unchanged_flags::RouteFlags;
use crate::check::store::{CountedTable, Database};
use crate::check::wire::http::Endpoint;
use crate::check::wire::process::variable;
use crate::core::error::{Error, Result};
use crate::core::input::Word;
use crate::system::flags::positive_duration;

const USUAL_PATIENCE: Micros = 5 * SECOND;
const USUAL_TIMEOUT: Micros = 10 * SECOND;
const USUAL_START_TIMEOUT: Micros = 30 * SECOND;

#[derive(clap::Args)]
pub struct ProbeFlags {
    /// A variable that holds the URL of a real database. CMD gets it pointed at a relay, which can disturb each statement; repeatable
    #[arg(long = "database", value_name = "VAR", requires = "command")]
    databases: Vec<String>,
    /// A Postgres table in which the rows that hold the marker are effects; repeatable
    #[arg(long = "table", value_name = "NAME", requires = "databases")]
    tables: Vec<String>,
    #[command(flatten)]
    pub counting: Counting,
    /// A shell command that runs before each new key, with KEY and MARKER
    #[arg(long, value_name = "CMD")]
    before_cmd: Option<String>,
    /// Another variable that gets the value of DOWNSTREAM_URL; repeatable
    #[arg(long = "url-env", value_name = "NAME", value_parser = variable, requires = "command")]
    url_variables: Vec<String>,
    #[command(flatten)]
    route: RouteFlags,
    /// Run only these probes
    #[arg(long = "probe", value_name = "LIST", value_delimiter = ',', value_parser = Probe::parse)]
    pub probes: Vec<Probe>,
    /// How long to wait for a busy key, a job or an effect. Set it above your lease: until it is given, a stuck key or a lost job is only inconclusive [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    patience: Option<Micros>,
    /// How long to wait for each reply, each count, and for CMD to start [default: 10s for a reply, else 30s]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    timeout: Option<Micros>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Allow a host other than this machine
    #[arg(long)]
    pub allow_remote: bool,
}

impl ProbeFlags {
    /// A count or a signature may need a program to start too.
    pub fn start_timeout(&self) -> Micros {
        self.timeout.unwrap_or(USUAL_START_TIMEOUT)
    }

    /// A program that is running already. `service` is where its requests go.
    pub fn running_target(&self, service: &Endpoint, secrets: &Secrets) -> Result<ServerUnderTest> {
        let counter = self.counting.effects(service, self.allow_remote, self.start_timeout())?;
        Ok(self.target(counter.into_iter().collect(), secrets))
    }

    /// A program that retrylab starts. A worker has no `service`, and gets no port.
    pub fn started_target(
        &self,
        (words, state_dir): (&[String], &Path),
        service: Option<&Endpoint>,
        calls: &CallFlags,
        secrets: &Secrets,
    ) -> Result<ServerUnderTest> {
        if let Some(name) =
            self.url_variables.iter().find(|name| ["PORT", "STATE_DIR"].contains(&name.as_str()))
        {
            let error = Error::new(format!("--url-env names {name}, which retrylab sets to something else"));
            return Err(
                error.help("name the variable that holds the URL of the service that your program calls")
            );
        }
        let (databases, start_timeout) = (self.databases()?, self.start_timeout());
        let mut counters = Vec::new();
        for table in without_repeats(&self.tables) {
            counters.push(Counter::Table(CountedTable::new(table, &databases, start_timeout)?));
        }
        let (counter, has_own_list) =
            self.counting.effects_of_command(service, self.allow_remote, start_timeout)?;
        counters.extend(counter);
        let (reader, replies) = (calls.reader(), calls.replies()?);
        let command = ServerCommand {
            interception: self.route.interception(&reader, &replies)?,
            assumed_by_flags: self.route.assumptions(),
            words: words.to_vec(),
            state_dir: state_dir.to_owned(),
            start_timeout,
            listens: service.is_some(),
            url_variables: self.url_variables.clone(),
            databases,
            reader,
            replies,
        };
        Ok(ServerUnderTest { command: Some(command), has_own_list, ..self.target(counters, secrets) })
    }

    fn databases(&self) -> Result<Vec<Database>> {
        let is_ours = |name: &&String| ["PORT", "DOWNSTREAM_URL", "STATE_DIR"].contains(&name.as_str());
        if let Some(name) =
            self.databases.iter().find(|name| is_ours(name) || self.url_variables.contains(name))
        {
            let error = Error::new(format!("--database names {name}, which retrylab sets to something else"));
            return Err(error.help("name the variable that holds your database's URL, as in DATABASE_URL"));
        }
        without_repeats(&self.databases)
            .map(|name| Database::from_variable(name, self.allow_remote))
            .collect()
    }

    fn target(&self, counters: Vec<Counter>, secrets: &Secrets) -> ServerUnderTest {
        ServerUnderTest {
            request: RequestTemplate::default(),
            enqueue: None,
            before_command: self.before_cmd.clone(),
            counters,
            has_own_list: false,
            command: None,
            tool: None,
            rounds: None,
            timeout: self.timeout.unwrap_or(USUAL_TIMEOUT),
            shell_timeout: self.start_timeout(),
            terms: ProbeTerms {
                patience: self.patience.unwrap_or(USUAL_PATIENCE),
                knows_leases: self.patience.is_some(),
                is_strict: self.strict,
                ..ProbeTerms::default()
            },
            secrets: secrets.clone(),
        }
    }
}

fn without_repeats(names: &[String]) -> impl Iterator<Item = &String> {
    names.iter().enumerate().filter(|(index, name)| !names[..*index].contains(name)).map(|(_, name)| name)
}
