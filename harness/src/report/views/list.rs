//! The report of `list`.

use retrylab_mock_service::{CallKind, FaultKind};
use serde_json::{Value, json};

use super::mission::MissionList;
use super::phrase::capitalised;
use crate::report::document::{Cell, Document};
use crate::report::{JSON_FORMAT, Report};
use crate::strategy::Strategy;
use crate::study::scenario::{Scenario, rule};

pub struct ListReport<'a> {
    pub scenarios: &'a [Scenario],
    pub strategies: &'a [Strategy],
    pub missions: MissionList,
}

impl Report for ListReport<'_> {
    fn document(&self) -> Document {
        let mut document = Document::default();
        let row = |name: &str, about: &str| vec![Cell::text(name), Cell::text(capitalised(about))];
        document
            .table(["Scenario", "What happens"], self.scenarios.iter().map(|it| row(&it.name, &it.title)));
        document
            .table(["Strategy", "How it works"], self.strategies.iter().map(|it| row(&it.name, &it.summary)));
        document
            .table(["Fault", "What it does"], FaultKind::ALL.iter().map(|it| row(it.name(), it.summary())));
        self.missions.table(&mut document);
        document
    }

    fn json(&self) -> Value {
        let scenarios = self.scenarios.iter().map(|scenario| {
            let faults: Value = scenario.rules.iter().map(rule::show).collect();
            json!({"name": scenario.name, "title": scenario.title, "faults": faults})
        });
        let strategies = self
            .strategies
            .iter()
            .map(|it| json!({"name": it.name, "label": it.label, "summary": it.summary}));
        let faults = FaultKind::ALL.iter().map(|fault| {
            let on: Value = CallKind::ALL
                .iter()
                .filter(|call| fault.applies_to(**call))
                .map(|call| call.name())
                .collect();
            json!({"name": fault.name(), "summary": fault.summary(), "on": on, "options": fault.options()})
        });
        json!({
            "format": JSON_FORMAT,
            "scenarios": scenarios.collect::<Value>(),
            "strategies": strategies.collect::<Value>(),
            "faults": faults.collect::<Value>(),
            "missions": self.missions.json()["missions"],
        })
    }
}
