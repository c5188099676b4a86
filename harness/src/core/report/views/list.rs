//! The report of `list`: the scenarios, strategies, servers, faults and missions that are built in.

use retrylab_mock_service::{CallKind, FaultKind};
use serde::Serialize;

use super::lab::{MissionJson, MissionList};
use super::phrase::capitalised;
use crate::core::error::Result;
use crate::core::model::server::Server;
use crate::core::report::Report;
use crate::core::report::document::{Block, Cell, Document};
use crate::core::strategy::{Catalog, Strategy};
use crate::core::study::lab::mission;
use crate::core::study::scenario::{self, Scenario, rule};

pub struct ListReport<'a> {
    scenarios: Vec<Scenario>,
    strategies: &'a [Strategy],
    servers: Vec<Server>,
    missions: MissionList,
}

impl<'a> ListReport<'a> {
    pub fn new(catalog: &'a Catalog) -> Result<Self> {
        let missions = MissionList { missions: mission::built_in()?, has_solutions: false };
        Ok(Self {
            scenarios: scenario::built_in(catalog)?,
            strategies: catalog.all(),
            servers: Server::built_in(),
            missions,
        })
    }
}

impl Report for ListReport<'_> {
    fn document(&self) -> Document {
        let mut document = Document::default();
        let row = |name: &str, about: &str| vec![Cell::text(name), Cell::text(capitalised(about))];
        let scenarios = self.scenarios.iter().map(|scenario| row(&scenario.name, &scenario.title));
        let strategies = self.strategies.iter().map(|strategy| row(&strategy.name, &strategy.summary));
        let faults = FaultKind::ALL.iter().map(|fault| row(fault.name(), fault.summary()));
        document.table(["Scenario", "What happens"], scenarios);
        document.table(["Strategy", "How it works"], strategies);
        let servers = self.servers.iter().map(|server| row(&server.name, &server.summary));
        document.table(["Server", "What it does with a key"], servers);
        document.table(["Fault", "What it does"], faults);
        document.paragraph(
            "Give a fault to a call with --fault ON:CALL:FAULT. ON is submit, status or read. CALL is a number, \
             a list such as 2,3, or every. A name alone goes on submit 1, or on read 1 if it is a fault of reading. A value after \
             = sets its first option, such as its delay or its status.",
        );
        document.push(Block::Command(
            "Example",
            "retrylab scenario --fault slow --fault submit:2:error-before-commit=429".to_owned(),
        ));
        self.missions.add_table(&mut document);
        document
    }

    fn json(&self) -> impl Serialize {
        let scenarios = self.scenarios.iter().map(|scenario| ListedScenario {
            name: &scenario.name,
            title: &scenario.title,
            faults: scenario.rules.iter().map(rule::show).collect(),
        });
        let strategies = self.strategies.iter().map(|Strategy { name, label, summary, .. }| ListedStrategy {
            name,
            label,
            summary,
        });
        let faults = FaultKind::ALL.iter().map(|fault| ListedFault {
            name: fault.name(),
            summary: fault.summary(),
            on: CallKind::ALL
                .iter()
                .filter(|call| fault.applies_to(**call))
                .map(|call| call.name())
                .collect(),
            options: fault.options(),
        });
        ListJson {
            scenarios: scenarios.collect(),
            strategies: strategies.collect(),
            servers: self
                .servers
                .iter()
                .map(|Server { name, summary, .. }| ListedServer { name, summary })
                .collect(),
            faults: faults.collect(),
            missions: self.missions.missions.iter().map(|it| MissionJson::new(it, false)).collect(),
        }
    }
}

#[derive(Serialize)]
struct ListJson<'a> {
    scenarios: Vec<ListedScenario<'a>>,
    strategies: Vec<ListedStrategy<'a>>,
    servers: Vec<ListedServer<'a>>,
    faults: Vec<ListedFault>,
    missions: Vec<MissionJson<'a>>,
}

#[derive(Serialize)]
struct ListedScenario<'a> {
    name: &'a str,
    title: &'a str,
    faults: Vec<String>,
}

#[derive(Serialize)]
struct ListedStrategy<'a> {
    name: &'a str,
    label: &'a str,
    summary: &'a str,
}

#[derive(Serialize)]
struct ListedServer<'a> {
    name: &'a str,
    summary: &'a str,
}

#[derive(Serialize)]
struct ListedFault {
    name: &'static str,
    summary: &'static str,
    on: Vec<&'static str>,
    options: &'static [&'static str],
}
