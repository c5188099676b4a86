//! The JSON of `scenario`.

use serde::Serialize;

use crate::core::model::profile::Receipt;
use crate::core::report::views::run::{RunJson, outwaited_notes};
use crate::core::study::scenario::{Comparison, Miss};

pub(super) fn results(comparisons: &[Comparison]) -> impl Serialize {
    ComparisonsJson { scenarios: comparisons.iter().map(ComparisonJson::new).collect() }
}

#[derive(Serialize)]
struct ComparisonsJson<'a> {
    scenarios: Vec<ComparisonJson<'a>>,
}

#[derive(Serialize)]
struct ComparisonJson<'a> {
    name: &'a str,
    title: &'a str,
    story: Option<&'a str>,
    lesson: Option<String>,
    results: Vec<RowJson<'a>>,
}

#[derive(Serialize)]
struct RowJson<'a> {
    #[serde(flatten)]
    run: RunJson<'a>,
    server: &'a str,
    receipt: Option<&'a Receipt>,
    /// Only with a receipt, whose own members are fixed by the profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    receipt_is_simulated: Option<bool>,
    expect: Option<ExpectJson<'a>>,
    /// Only with `--fail-on`.
    #[serde(skip_serializing_if = "Option::is_none")]
    failed_on: Option<Vec<&'static str>>,
    /// Only if the strategy has outwaited a fixed delay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct ExpectJson<'a> {
    held: bool,
    misses: &'a [Miss],
}

impl<'a> ComparisonJson<'a> {
    fn new(Comparison { scenario, rows }: &'a Comparison) -> Self {
        let results = rows.iter().map(|row| RowJson {
            run: RunJson::new(&row.strategy.name, &row.run),
            warnings: outwaited_notes(scenario, row),
            server: &row.server.name,
            receipt: row.run.receipt.as_ref(),
            receipt_is_simulated: row.run.receipt.as_ref().map(|receipt| receipt.is_simulated),
            expect: row.misses.as_deref().map(|misses| ExpectJson { held: misses.is_empty(), misses }),
            failed_on: row.harms.as_ref().map(|harms| harms.iter().map(|harm| harm.name()).collect()),
        });
        Self {
            name: &scenario.name,
            title: &scenario.title,
            story: scenario.story.as_deref(),
            lesson: scenario.lesson_text(),
            results: results.collect(),
        }
    }
}
