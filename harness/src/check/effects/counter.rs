//! Asks a user's service, once, how many items it has written.

use hyper::HeaderMap;
use retrylab_mock_service::Micros;
use serde_json::Value;

use crate::check::secrets::Secrets;
use crate::check::store::CountedTable;
use crate::check::wire::http::Endpoint;
use crate::check::wire::process::Termination;
use crate::check::wire::shell::run_shell;
use crate::core::error::{Error, Result};
use crate::core::input::word::clip;

const MAX_LIST_BYTES: usize = 64 << 20;

/// Each has the longest wait for one count.
#[derive(Clone)]
pub enum Counter {
    /// A URL that lists the items as JSON, and the headers to ask it with.
    List(Endpoint, HeaderMap, Micros),
    /// A shell command that prints their number.
    Command(String, Micros),
    /// The rows of a table in Postgres.
    Table(CountedTable),
}

impl Counter {
    /// The effects that hold `marker`. The empty marker counts them all. A command also gets `variables`.
    pub async fn count(&self, marker: &str, variables: &[(&str, &str)]) -> Result<u64> {
        match self {
            Self::List(url, headers, timeout) => {
                let body = url.fetch(headers, *timeout, MAX_LIST_BYTES).await?;
                if let Ok(list) = serde_json::from_slice(&body)
                    && let Some(count) = count_items(&list, marker)
                {
                    return Ok(count);
                }
                Err(Error::new(format!("{url} does not give a JSON list"))
                    .help("it has to return an array, or an object with an array in it; else use --count-cmd")
                    .inconclusive())
            }
            Self::Command(line, timeout) => {
                count_by_command(line, &[variables, &[("MARKER", marker)]].concat(), *timeout).await
            }
            Self::Table(table) => table.count(marker).await,
        }
    }
}

/// A list may come wrapped, as in `{"data": […], "links": […]}`; the array with most items counts.
fn count_items(list: &Value, marker: &str) -> Option<u64> {
    match list {
        Value::Array(items) => {
            Some(items.iter().filter(|item| marker.is_empty() || item.to_string().contains(marker)).count()
                as u64)
        }
        Value::Object(members) => members.values().filter_map(|member| count_items(member, marker)).max(),
        // Go writes an empty list this way.
        Value::Null => Some(0),
        _ => None,
    }
}

async fn count_by_command(line: &str, variables: &[(&str, &str)], timeout: Micros) -> Result<u64> {
    let run = run_shell(line, variables, "", timeout).await?;
    // `grep -c` exits 1 when it counts 0.
    if matches!(run.termination, Termination::Exited(1)) && run.printed.stdout.trim() == "0" {
        return Ok(0);
    }
    let redact = |text: &str| Secrets::shared().hide_in_log(text);
    let problem = match run.into_stdout(redact) {
        Ok(stdout) => match stdout.trim().parse() {
            Ok(count) => return Ok(count),
            Err(_) => format!("printed `{}`, not a number", clip(&redact(stdout.trim()), 80)),
        },
        Err(problem) => problem,
    };
    Err(Error::new(format!("--count-cmd {problem}"))
        .help("it has to print one whole number and nothing else")
        .inconclusive())
}
