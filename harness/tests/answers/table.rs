//! Reads a table of right answers, and compares its rows with what the binary printed.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Index;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::ROOT;

/// A file or a folder beside these tests.
pub fn path(name: &str) -> PathBuf {
    Path::new(ROOT).join("harness/tests/answers").join(name)
}

/// One line of a table. `row["tickets"]` is its cell in that column.
pub struct Row {
    /// The file and the line.
    location: String,
    cells: Vec<(String, String)>,
}

/// Reads a file of tab-separated values, whose first line names the columns.
pub fn read(name: &str) -> Vec<Row> {
    let text = std::fs::read_to_string(path(name)).unwrap();
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned).collect::<Vec<_>>());
    let columns = lines.next().unwrap();
    let mut rows = Vec::new();
    for (index, cells) in lines.enumerate() {
        let location = format!("{name}:{}", index + 2);
        assert_eq!(cells.len(), columns.len(), "{location} has the wrong number of cells");
        rows.push(Row { location, cells: columns.iter().cloned().zip(cells).collect() });
    }
    assert!(!rows.is_empty(), "{name} has no rows");
    rows
}

/// The different values in a column, sorted.
pub fn distinct<'a>(rows: &'a [Row], column: &str) -> Vec<&'a str> {
    let values: BTreeSet<&str> = rows.iter().map(|row| &row[column]).collect();
    values.into_iter().collect()
}

impl Row {
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|(column, _)| column.as_str())
    }

    /// A sentence for each of these columns in which `result` has another value.
    pub fn mismatches(&self, result: &Value, columns: &[&str]) -> Vec<String> {
        let mut mismatches = Vec::new();
        for &column in columns {
            let actual = match &result[column] {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            if actual != self[column] {
                mismatches.push(format!("{self}: {column} is {actual}, and should be {}", &self[column]));
            }
        }
        mismatches
    }
}

impl Index<&str> for Row {
    type Output = str;

    fn index(&self, column: &str) -> &str {
        match self.cells.iter().find(|(name, _)| name == column) {
            Some((_, cell)) => cell,
            None => panic!("{} has no column {column}", self.location),
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells: Vec<&str> = self.cells.iter().map(|(_, cell)| cell.as_str()).collect();
        write!(formatter, "{} ({})", self.location, cells.join(" "))
    }
}

#[test]
fn a_result_that_differs_from_its_row_or_lacks_a_field_is_a_mismatch() {
    let row = &read("model/scenarios.tsv")[0];
    let result = serde_json::json!({"scenario": "normal", "tickets": 1, "calls": 7});
    let name = "model/scenarios.tsv:2 (normal blind 1 1 0 reported ok)";
    assert_eq!(
        row.mismatches(&result, &["scenario", "tickets", "calls", "verdict"]),
        [
            format!("{name}: calls is 7, and should be 1"),
            format!("{name}: verdict is null, and should be ok")
        ]
    );
}
