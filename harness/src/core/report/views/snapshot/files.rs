//! Words the results of scenarios as snapshot files: one for each scenario, and a summary of them all.

use retrylab_mock_service::Rule;
use textwrap::core::display_width;

use crate::core::input::{printable, word};
use crate::core::model::conduct::Conduct;
use crate::core::model::outcome::{Outcome, Tally, Verdict};
use crate::core::model::profile::Receipt;
use crate::core::model::server::Server;
use crate::core::model::trace::Run;
use crate::core::report::views::narrate::narrate;
use crate::core::report::views::run::{brief, figures};
use crate::core::strategy::settings;
use crate::core::study::scenario::{Comparison, Row, rule};
use crate::core::study::snapshot::{
    INDENT, Listing, RecordedRun, SETTINGS_OF, SUMMARY, Snapshot, SnapshotFile,
};

/// The width is fixed, so that one longer cell does not move the cells of all other lines.
const COLUMN_WIDTH: usize = 22;
const LEGEND: &str = "Each result is tickets written/calls, then the verdict.";

/// What a run adds to a total.
type Share = fn(&Tally) -> u64;

const TOTALS: [(&str, Share); 6] = [
    ("Total ok", |tally| u64::from(tally.verdict() == Verdict::Ok)),
    ("Total duplicate", |tally| u64::from(tally.verdict() == Verdict::Duplicate)),
    ("Total false claims", |tally| {
        u64::from(matches!(tally.verdict(), Verdict::FalseSuccess | Verdict::FalseFailure))
    }),
    ("Total not written", |tally| u64::from(tally.is_undone())),
    ("Total approvals", |tally| u64::from(tally.outcome == Outcome::NeedsApproval)),
    ("Total calls", |tally| tally.calls),
];

pub fn snapshot_files(comparisons: &[Comparison]) -> Vec<SnapshotFile> {
    let mut files = Vec::new();
    for Comparison { scenario, rows } in comparisons {
        let runs = rows.iter().map(|row| record(&row.strategy.name, &row.server, &row.run)).collect();
        let faults = faults(&scenario.rules, scenario.conduct);
        files.push(Snapshot { faults, runs, ..Snapshot::default() }.to_file(&scenario.name));
    }
    files.push(summary(comparisons));
    files
}

/// The text of a snapshot, without the mark that ends a file.
pub fn snapshot_of_one_run(
    client: &str,
    server: &Server,
    rules: &[Rule],
    conduct: Conduct,
    run: &Run,
) -> String {
    Snapshot {
        faults: faults(rules, conduct),
        runs: vec![record(client, server, run)],
        ..Snapshot::default()
    }
    .text()
}

fn faults(rules: &[Rule], conduct: Conduct) -> String {
    let mut faults = if rules.is_empty() { "none".to_owned() } else { rule::show_all(rules) };
    if !conduct.is_usual() {
        faults += &format!(", with {}", word::list(conduct.peculiarities(), "and"));
    }
    faults
}

fn record(client: &str, server: &Server, run: &Run) -> RecordedRun {
    let step = |actor: &dyn std::fmt::Display, text: &str| format!("{actor:<7}  {}", printable(text));
    let mut steps: Vec<String> =
        narrate(&run.trace).iter().map(|line| step(&line.actor, &line.text)).collect();
    if let Some(receipt) = &run.receipt {
        steps.push(step(&"receipt", &receipt_line(receipt)));
    }
    RecordedRun {
        name: printable(client),
        server: printable(&server.name),
        figures: figures(&run.tally),
        verdict: run.tally.verdict().to_string(),
        steps,
    }
}

/// A receipt without its time, and without what is the same in all of them.
fn receipt_line(receipt: &Receipt) -> String {
    let mut line = format!("{}, for {}", receipt.outcome, receipt.request_id);
    if let Some(evidence) = &receipt.evidence {
        line += &format!(": {} is {}", evidence.resource_id, evidence.state);
        if !evidence.matched.is_empty() {
            let pointers = evidence.matched.iter().map(|binding| &binding.input_pointer);
            line += &format!(", matched {}", word::list(pointers, "and"));
        }
    }
    line
}

/// Each strategy has lines of its own, so that a change to one touches no line of another.
fn summary(comparisons: &[Comparison]) -> SnapshotFile {
    let mut by_strategy: Vec<Vec<(&str, &Row)>> = Vec::new();
    for Comparison { scenario, rows } in comparisons {
        for row in rows {
            match by_strategy.iter_mut().find(|runs| runs[0].1.strategy.is(&row.strategy)) {
                Some(runs) => runs.push((&scenario.name, row)),
                None => by_strategy.push(vec![(&scenario.name, row)]),
            }
        }
    }
    let mut text = format!("{LEGEND}\n");
    for runs in &by_strategy {
        let strategy = &runs[0].1.strategy;
        text += &Listing { kind: SETTINGS_OF, owner: printable(&strategy.name), lines: settings(strategy) }
            .text();
        let mut rest = runs.clone();
        while let Some((_, first)) = rest.first().copied() {
            let on_one_server: Vec<_> =
                rest.extract_if(.., |(_, row)| row.server.name == first.server.name).collect();
            text += &format!("\nResults of {}\n{}", printable(&first.name()), results(&on_one_server));
        }
    }
    SnapshotFile::new(SUMMARY, &text)
}

fn results(runs: &[(&str, &Row)]) -> String {
    let mut text: String =
        runs.iter().map(|(scenario, row)| result_line(scenario, &brief(&row.run.tally))).collect();
    for (label, share) in TOTALS {
        let total: u64 = runs.iter().map(|(_, row)| share(&row.run.tally)).sum();
        text += &result_line(label, &total.to_string());
    }
    text
}

fn result_line(label: &str, result: &str) -> String {
    let label = printable(label);
    let gap = " ".repeat(COLUMN_WIDTH.saturating_sub(display_width(&label)).max(2));
    format!("{INDENT}{label}{gap}{result}\n")
}
