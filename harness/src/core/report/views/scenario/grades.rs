//! The report of `scenario` for a folder of strategy files: a row for each file, with what it passed.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::report::{ScenarioReport, failure};
use crate::core::error::Error;
use crate::core::report::Report;
use crate::core::report::document::{Case, Cell, Document, Problem, Section, Suite, Tone};
use crate::core::report::views::phrase::count;
use crate::core::study::scenario::{Grade, Grading, Row, Scenario};

pub struct GradesReport<'a> {
    pub grading: &'a Grading<'a>,
    pub scenarios: ScenarioReport<'a>,
}

impl Report for GradesReport<'_> {
    fn document(&self) -> Document {
        let has_grades = self.grading.has_rubric();
        let mut document = Document::default();
        if self.scenarios.with_traces || !has_grades {
            self.scenarios.add_results(&mut document);
        }
        if has_grades {
            self.add_table(&mut document);
        }
        self.add_errors(&mut document);
        self.add_failures(&mut document);
        if has_grades && !self.scenarios.with_traces {
            document.repeat_table_here();
        }
        document
    }

    fn json(&self) -> impl Serialize {
        let grades = self.grading.grades.iter().map(|grade| self.grade_json(grade)).collect();
        GradesJson { scenarios: self.scenarios.json(), grades }
    }

    fn sections(&self) -> Vec<Section> {
        let mut overview = Section::default();
        self.add_table(&mut overview.before);
        self.add_errors(&mut overview.before);
        std::iter::once(overview).chain(self.scenarios.sections()).collect()
    }

    fn records(&self) -> Vec<impl Serialize> {
        self.grading.grades.iter().map(|grade| self.record(grade)).collect()
    }

    fn suites(&self) -> Vec<Suite> {
        let mut suites = self.scenarios.suites();
        let mut cases = Vec::new();
        for grade in &self.grading.grades {
            if let Grade::Broken(broken) = grade {
                let problem = Some((Problem::Failure, error_line(&broken.error)));
                cases.push(Case { name: who(grade), problem, details: Document::default() });
            }
        }
        if !cases.is_empty() {
            suites.push(Suite::new("strategy files", cases));
        }
        suites
    }
}

impl GradesReport<'_> {
    /// The rows that `grade` failed, each with its scenario.
    fn failed<'g>(&'g self, grade: &'g Grade<'_>) -> Vec<(&'g Scenario, &'g Row)> {
        let mut failed = Vec::new();
        if let Grade::Ran { rows, .. } = grade {
            for (comparison, row) in self.grading.comparisons.iter().zip(rows) {
                if let Some(row) = row
                    && row.failed()
                {
                    failed.push((&comparison.scenario, *row));
                }
            }
        }
        failed
    }

    fn add_table(&self, document: &mut Document) {
        // A whole path would leave no room for the other columns.
        let files: Vec<&PathBuf> = self.grading.grades.iter().filter_map(Grade::file).collect();
        let mut above_first = files.first().into_iter().flat_map(|first| first.ancestors().skip(1));
        let shared_folder = above_first.find(|folder| files.iter().all(|file| file.starts_with(folder)));
        let mut rows = Vec::new();
        for grade in &self.grading.grades {
            let name = match grade.file().zip(shared_folder).map(|(file, folder)| file.strip_prefix(folder)) {
                Some(Ok(name)) => name.display().to_string(),
                _ => who(grade),
            };
            let (passed, total) = (grade.passed(), self.grading.total(grade));
            let failed = match grade {
                Grade::Broken(_) => "the file cannot be read".to_owned(),
                Grade::Ran { .. } => self
                    .failed(grade)
                    .iter()
                    .map(|(scenario, _)| &*scenario.name)
                    .collect::<Vec<_>>()
                    .join(", "),
            };
            let tone = if failed.is_empty() { Tone::Good } else { Tone::Bad };
            let score = Cell::number(format!("{passed}/{total}")).tone(tone);
            let score = if total == 0 { Cell::number("not checked").tone(Tone::Warning) } else { score };
            rows.push(vec![Cell::text(name), score, Cell::text(failed)]);
        }
        document.title(format!("Grades over {}", count(self.grading.comparisons.len() as u64, "scenario")));
        document.table(["Strategy", "Passed", "Failed"], rows);
    }

    fn add_errors(&self, document: &mut Document) {
        for grade in &self.grading.grades {
            if let Grade::Broken(broken) = grade {
                document.labelled(
                    "Error",
                    Tone::Bad,
                    format!("{}: {}", who(grade), error_line(&broken.error)),
                );
            }
        }
    }

    /// A class has many failures, so each file gets one command, which runs all that it failed.
    fn add_failures(&self, document: &mut Document) {
        for grade in &self.grading.grades {
            let failed = self.failed(grade);
            if failed.is_empty() {
                continue;
            }
            document.heading(who(grade), "");
            for (scenario, row) in &failed {
                document.labelled(
                    "Failed",
                    Tone::Bad,
                    format!("{}: {}", row.server.qualify(&scenario.name), failure(row)),
                );
            }
            document.push(self.scenarios.reproduce(&failed));
        }
    }

    fn grade_json(&self, grade: &Grade<'_>) -> GradeJson {
        let (name, error) = match grade {
            Grade::Ran { strategy, .. } => (Some(strategy.declared_name.clone()), None),
            Grade::Broken(broken) => (None, Some(error_line(&broken.error))),
        };
        GradeJson {
            file: grade.file().map(|file| file.display().to_string()),
            name,
            passed: grade.passed(),
            total: self.grading.total(grade),
            failed: self.failed(grade).iter().map(|(scenario, _)| scenario.name.clone()).collect(),
            error,
        }
    }

    fn record(&self, grade: &Grade<'_>) -> Map<String, Value> {
        let GradeJson { file, name, passed, total, error, .. } = self.grade_json(grade);
        let mut record = Map::new();
        for (column, value) in
            [("file", json!(file)), ("name", json!(name)), ("passed", json!(passed)), ("total", json!(total))]
        {
            record.insert(column.to_owned(), value);
        }
        let failures: Vec<String> = self
            .failed(grade)
            .iter()
            .map(|(scenario, row)| format!("{}: {}", row.server.qualify(&scenario.name), failure(row)))
            .collect();
        let last = [("failures", json!(failures.join(". "))), ("error", json!(error))];
        for (index, comparison) in self.grading.comparisons.iter().enumerate() {
            // A scenario may have the name of another column.
            let mut column = comparison.scenario.name.clone();
            while record.contains_key(&column) || last.iter().any(|(taken, _)| *taken == column) {
                column += " (scenario)";
            }
            record.insert(column, json!(mark(grade, index)));
        }
        record.extend(last.map(|(column, value)| (column.to_owned(), value)));
        record
    }
}

/// How `grade` did in the scenario at this index.
fn mark(grade: &Grade<'_>, index: usize) -> &'static str {
    let Grade::Ran { rows, .. } = grade else { return "" };
    match rows[index].map(Row::passed) {
        Some(Some(true)) => "pass",
        Some(Some(false)) => "fail",
        Some(None) => "not checked",
        None => "not run",
    }
}

fn who(grade: &Grade<'_>) -> String {
    match grade {
        Grade::Ran { strategy, .. } => strategy.argument(),
        Grade::Broken(broken) => broken.file.display().to_string(),
    }
}

fn error_line(error: &Error) -> String {
    match &error.location {
        Some(location) => format!("line {}: {error}", location.line()),
        None => error.to_string(),
    }
}

#[derive(Serialize)]
struct GradesJson<Scenarios> {
    #[serde(flatten)]
    scenarios: Scenarios,
    grades: Vec<GradeJson>,
}

#[derive(Serialize)]
struct GradeJson {
    file: Option<String>,
    name: Option<String>,
    passed: usize,
    total: usize,
    failed: Vec<String>,
    error: Option<String>,
}
