//! `check-server` on servers whose behaviour is known.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::python::python_or_skip;
use super::table::{self, Row};
use crate::support::waiting::{assert_no, side_by_side};
use crate::support::{command, finish, items, retrylab};

const BODY: &str = r#"--body '{"subject": "{marker}"}'"#;

/// A server that ends with its test, also when that fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn subtle_mismatches(python: &str, row: &Row) -> Vec<String> {
    let words = shlex::split(&format!("{python} app.py {}", &row["kind"])).unwrap();
    let mut app = Command::new(&words[0]);
    app.args(&words[1..]).current_dir(table::path("subtle-servers"));
    let mut server = Running(app.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let first_line = BufReader::new(server.0.stdout.take().unwrap()).lines().next();
    let url = first_line.expect("the server should print its URL").unwrap();

    let ran = retrylab(&format!("check-server {url} --list-url {url} {BODY} {}", &row["flags"]));
    let mismatches = row.mismatches(&json!({"exit": ran.code}), &["exit"]);
    mismatches.iter().map(|mismatch| format!("{mismatch}\n{}{}", ran.stdout, ran.stderr)).collect()
}

#[test]
fn servers_that_are_slightly_wrong_do_not_pass_and_those_that_are_unusually_right_do() {
    let Some(python) = python_or_skip() else { return };
    assert_no(&side_by_side(&table::read("subtle-servers/truth.tsv"), |row| subtle_mismatches(&python, row)));
}

fn downstream_mismatches(python: &str, design: &str, rows: &[Row]) -> Vec<String> {
    let line = format!("check-server /orders {BODY} --patience 3s --json -- {python} app.py {design}");
    let report = finish(command(table::path("downstream-servers"), &line), "").json();
    let probes = items(&report["probes"]);
    let mut mismatches = Vec::new();
    for row in rows.iter().filter(|row| &row["design"] == design) {
        let probe = probes.iter().find(|probe| probe["name"] == row["probe"]).unwrap();
        // How many duplicates there are beyond the first depends on how often the key is retried.
        let are_both_many = row["effects"].parse::<u64>().unwrap() > 2 && probe["effects"].as_u64() > Some(1);
        let columns: &[&str] = if are_both_many { &["verdict"] } else { &["verdict", "effects"] };
        for mismatch in row.mismatches(probe, columns) {
            mismatches.push(format!("{mismatch}\n    cause: {}", probe["cause"]));
        }
    }
    if !report["behaves_like"].is_null() {
        mismatches.push(format!("{design} is given a design from its downstream writes alone"));
    }
    mismatches
}

#[test]
fn each_design_that_calls_another_service_gets_the_verdicts_that_were_measured() {
    let Some(python) = python_or_skip() else { return };
    let rows = table::read("downstream-servers/truth.tsv");
    let designs = table::distinct(&rows, "design");
    assert_no(&side_by_side(&designs, |design| downstream_mismatches(&python, design, &rows)));
}
