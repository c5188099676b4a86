//! Turns `--scenario` and `--fault` into the scenarios to run.
//!
//! An argument is a group, or `NAME[@N][+NAME]`, where the first name may also be a file or a folder.

use std::path::Path;

use retrylab_mock_service::Rule;

use super::judge::own::{DEFAULT_SCENARIOS, OWN_SCENARIOS, RESTARTS, RUN_AGAIN, TWO_AT_ONCE, own_scenario};
use super::judge::plan::{Asked, fault_of_doubt};
use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::core::strategy::Catalog;
use crate::core::study::scenario::rule::ErrorStatuses;
use crate::core::study::scenario::{self, Origin, Scenario};
use crate::system::files;

const GROUPS: [&str; 3] = ["default", "restarts", "all"];

pub(super) struct Asking<'a> {
    pub catalog: &'a Catalog,
    pub statuses: ErrorStatuses,
    /// Those of `--fault`.
    pub rules: Vec<Rule>,
    pub is_mcp: bool,
}

/// The names of the simulator's scenarios, and of those that only this check has.
pub(super) fn built_in_names(catalog: &Catalog) -> Result<Vec<String>> {
    let shared = scenario::built_in(catalog)?.into_iter().map(|scenario| scenario.name);
    Ok(shared.chain(OWN_SCENARIOS.map(String::from)).collect())
}

impl Asking<'_> {
    pub fn asked(&self, arguments: &[String]) -> Result<Vec<Asked>> {
        if arguments.is_empty() && !self.rules.is_empty() {
            let scenario = Scenario::from_rules(self.rules.clone());
            return Ok(vec![Asked { scenario, call: None, only_warns: false, second: None }]);
        }
        let mut arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        if arguments.is_empty() {
            arguments.push("default");
        }

        let mut asked: Vec<Asked> = Vec::new();
        for argument in arguments.iter().flat_map(|argument| self.members(argument)) {
            for one in self.read(argument)? {
                // Groups overlap, as `all` and `restarts` do.
                if !asked.iter().any(|earlier| is_same(earlier, &one)) {
                    asked.push(one);
                }
            }
        }
        // Not every program is meant to be started again, so a restart is a gate only where it is asked for.
        if arguments.iter().any(|argument| word::same(argument, "default")) {
            for name in RESTARTS {
                for scenario in self.find(name)? {
                    let one = Asked { scenario, call: None, only_warns: true, second: None };
                    if !asked.iter().any(|gate| is_same(gate, &one)) {
                        asked.push(one);
                    }
                }
            }
        }
        Ok(asked)
    }

    /// The arguments that a group stands for. Any other argument stands for itself.
    fn members<'t>(&self, argument: &'t str) -> Vec<&'t str> {
        if word::same(argument, "default") {
            // Over MCP, a tool's failure is no error of the protocol, and an agent may treat it differently.
            let for_mcp: &[&str] = if self.is_mcp { &["handler-fails"] } else { &[] };
            [&DEFAULT_SCENARIOS, for_mcp].concat()
        } else if word::same(argument, "restarts") {
            RESTARTS.to_vec()
        } else if word::same(argument, "all") {
            [&[argument][..], &OWN_SCENARIOS].concat()
        } else {
            vec![argument]
        }
    }

    fn read(&self, argument: &str) -> Result<Vec<Asked>> {
        // The name of a file may hold `+` and `@` too.
        let is_no_file = |text: &str| !Path::new(text).exists();
        let (first, second) = match argument.rsplit_once('+') {
            Some((first, second)) if is_no_file(argument) && !second.contains(['.', '/', '\\']) => {
                let found = self.find(second)?;
                let fault = found.first().filter(|it| it.conduct.is_usual()).and_then(fault_of_doubt).ok_or_else(|| {
                    Error::new(format!("`{}` cannot follow a +", word::clip(second, 80)))
                        .help("name a scenario in which the write is made and the client is left in doubt, such as response-lost")
                })?;
                (first, Some(fault))
            }
            _ => (argument, None),
        };
        let (name, call) = match first.rsplit_once('@').map(|(name, call)| (name, call.parse())) {
            Some((name, Ok(call))) if is_no_file(first) => (name, Some(call)),
            _ => (first, None),
        };

        let takes_more_faults = !self.rules.is_empty() && own_scenario(name).is_none();
        let mut asked = Vec::new();
        for scenario in self.find(name)? {
            // Run on its faults alone, it would pass a client that has never met its trouble.
            if !scenario.conduct.is_usual() {
                if word::same(name, "all") {
                    continue;
                }
                return Err(cannot_run(&scenario));
            }
            let scenario = if takes_more_faults { scenario.with_rules(&self.rules) } else { scenario };
            asked.push(Asked { scenario, call, only_warns: false, second: second.clone() });
        }
        Ok(asked)
    }

    fn find(&self, name: &str) -> Result<Vec<Scenario>> {
        if let Some(scenario) = own_scenario(name) {
            return Ok(vec![scenario]);
        }
        match files::find_scenarios(name, self.catalog, &[], self.statuses) {
            // That error would suggest only the simulator's scenarios.
            Err(_) if !name.contains(['.', '/', '\\']) && !Path::new(name).exists() => {
                let names = built_in_names(self.catalog)?;
                let names: Vec<&str> = names.iter().map(String::as_str).chain(GROUPS).collect();
                Err(word::unknown("scenario", name, &names))
            }
            found => found,
        }
    }
}

/// What `all` leaves out, for when it is among `arguments`.
pub(super) fn left_out_note(arguments: &[String], catalog: &Catalog) -> Result<Option<String>> {
    if !arguments.iter().any(|argument| word::same(argument, "all")) {
        return Ok(None);
    }
    let mut left_out = scenario::built_in(catalog)?;
    left_out.retain(|scenario| !scenario.conduct.is_usual());
    let names = word::list(left_out.iter().map(|scenario| &scenario.name), "and");
    Ok(Some(format!(
        "`all` leaves out {names}, which steer a built-in client. {RUN_AGAIN} and {TWO_AT_ONCE} start yours twice.\n"
    )))
}

fn cannot_run(scenario: &Scenario) -> Error {
    let (name, conduct) = (&scenario.name, word::list(scenario.conduct.peculiarities(), "and"));
    let error = Error::new(format!("{name} has {conduct}, which only `retrylab scenario` can act out"));
    if scenario.conduct.rewords {
        error.help("retrylab cannot make your client choose other words. If it does so by itself, --scenario response-lost shows what happens")
    } else {
        error.help(format!("to start your command twice, use --scenario {RUN_AGAIN},{TWO_AT_ONCE}"))
    }
}

fn is_same(left: &Asked, right: &Asked) -> bool {
    let is_file = |asked: &Asked| matches!(asked.scenario.origin, Origin::File(_));
    !is_file(left)
        && !is_file(right)
        && (&left.scenario.name, left.call, &left.second) == (&right.scenario.name, right.call, &right.second)
        && left.scenario.rules.ends_with(&right.scenario.rules)
}
