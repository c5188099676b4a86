//! Words the results of scenarios as snapshot files: one for each scenario, and a summary of them all.

use textwrap::core::display_width;

use crate::core::input::{printable, word};
use crate::core::model::outcome::{Outcome, Tally, Verdict};
use crate::core::model::profile::Receipt;
use crate::core::model::server::Server;
use crate::core::report::views::narrate::narrate;
use crate::core::report::views::run::{brief, figures};
use crate::core::report::views::scenario::LEGEND;
use crate::core::study::scenario::{Comparison, Row, rule};
use crate::core::study::snapshot::{RecordedRun, SUMMARY, Snapshot, SnapshotFile};

/// The width is fixed, so that one longer cell does not move the cells of all other lines.
const COLUMN_WIDTH: usize = 20;
const STRATEGIES_PER_TABLE: usize = 3;

/// The name of a scenario, and its runs on one server.
type ScenarioRows<'a> = (&'a str, &'a [Row]);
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
        let faults =
            if scenario.rules.is_empty() { "none".to_owned() } else { rule::show_all(&scenario.rules) };
        files.push(Snapshot { faults, runs: rows.iter().map(record).collect() }.to_file(&scenario.name));
    }
    files.push(summary(comparisons));
    files
}

fn record(Row { strategy, server, run, .. }: &Row) -> RecordedRun {
    let step = |actor: &dyn std::fmt::Display, text: &str| format!("{actor:<7}  {}", printable(text));
    let mut steps: Vec<String> =
        narrate(&run.trace).iter().map(|line| step(&line.actor, &line.text)).collect();
    if let Some(receipt) = &run.receipt {
        steps.push(step(&"receipt", &receipt_line(receipt)));
    }
    RecordedRun {
        strategy: printable(&strategy.name),
        server: printable(&server.name),
        figures: figures(&run.tally),
        verdict: run.tally.verdict(),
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

fn summary(comparisons: &[Comparison]) -> SnapshotFile {
    let mut by_server: Vec<(&Server, Vec<ScenarioRows<'_>>)> = Vec::new();
    for comparison in comparisons {
        for rows in comparison.rows_by_server() {
            let scenario = (&*comparison.scenario.name, rows);
            match by_server.iter_mut().find(|(server, _)| server.name == rows[0].server.name) {
                Some((_, scenarios)) => scenarios.push(scenario),
                None => by_server.push((&rows[0].server, vec![scenario])),
            }
        }
    }
    let mut text = format!("{LEGEND}\n");
    for (server, scenarios) in &by_server {
        if by_server.len() > 1 || !server.is_default() {
            text += &format!("\nOn the server {}:\n", printable(&server.name));
        }
        text += &tables(scenarios);
    }
    SnapshotFile::new(SUMMARY, &text)
}

fn tables(scenarios: &[ScenarioRows<'_>]) -> String {
    let mut names: Vec<&str> = Vec::new();
    for row in scenarios.iter().flat_map(|(_, rows)| *rows) {
        if !names.contains(&&*row.strategy.name) {
            names.push(&row.strategy.name);
        }
    }
    let tally =
        |rows: &[Row], name: &str| rows.iter().find(|row| row.strategy.name == name).map(|row| row.run.tally);

    let mut text = String::new();
    for names in names.chunks(STRATEGIES_PER_TABLE) {
        text += "\n";
        text += &table_line("Scenario", names, str::to_owned);
        for (scenario, rows) in scenarios {
            text += &table_line(scenario, names, |name| match tally(rows, name) {
                Some(tally) => brief(&tally),
                None => "not run".to_owned(),
            });
        }
        for (label, share) in TOTALS {
            text += &table_line(label, names, |name| {
                let tallies = scenarios.iter().filter_map(|(_, rows)| tally(rows, name));
                tallies.map(|tally| share(&tally)).sum::<u64>().to_string()
            });
        }
    }
    text
}

fn table_line(label: &str, strategies: &[&str], cell: impl Fn(&str) -> String) -> String {
    let mut line = String::new();
    for text in std::iter::once(label.to_owned()).chain(strategies.iter().map(|name| cell(name))) {
        let text = printable(&text);
        line += &text;
        line += &" ".repeat(COLUMN_WIDTH.saturating_sub(display_width(&text)).max(2));
    }
    line + "\n"
}
