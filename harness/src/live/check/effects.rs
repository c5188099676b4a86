//! Counts what a user's service has really written.

use std::time::Duration;

use hyper::HeaderMap;
use retrylab_mock_service::SECOND;
use serde_json::Value;
use tokio::process::Command;

use super::process::{Running, Termination};
use crate::error::{Error, Result};
use crate::input::word::clip;
use crate::live::http::Endpoint;

const TIMEOUT_SECONDS: u64 = 30;
const MAX_LIST_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub enum Counter {
    /// A URL that lists the items as JSON.
    List(Endpoint),
    /// A shell command that prints their number.
    Command(String),
}

#[derive(Clone)]
pub struct Effects {
    pub counter: Counter,
    /// The headers that the request for the list is sent with.
    pub headers: HeaderMap,
}

impl Effects {
    /// The effects that hold `marker`. The empty marker counts them all.
    pub async fn count(&self, marker: &str) -> Result<u64> {
        match &self.counter {
            Counter::List(url) => {
                let body = url.fetch(&self.headers, TIMEOUT_SECONDS * SECOND, MAX_LIST_BYTES).await?;
                if let Ok(list) = serde_json::from_slice(&body)
                    && let Some(count) = count_items(&list, marker)
                {
                    return Ok(count);
                }
                Err(Error::new(format!("{url} does not give a JSON list"))
                    .help("it has to return an array, or an object with an array in it; else use --count-cmd")
                    .inconclusive())
            }
            Counter::Command(line) => count_by_command(line, marker).await,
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

async fn count_by_command(line: &str, marker: &str) -> Result<u64> {
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let mut command = Command::new(shell);
    command.args([flag, line]).env("MARKER", marker);
    let mut running = Running::start(command, None)?;
    let termination = running.wait(tokio::time::sleep(Duration::from_secs(TIMEOUT_SECONDS))).await;
    let ended = running.kill().await;
    let problem = match (termination, ended.stdout.trim().parse()) {
        // `grep -c` exits 1 when it counts 0.
        (Termination::Exited(0), Ok(count)) | (Termination::Exited(1), Ok(count @ 0)) => {
            return Ok(count);
        }
        (Termination::Exited(0), _) => {
            format!("printed `{}`, not a number", clip(ended.stdout.trim(), 80))
        }
        (Termination::Exited(_) | Termination::Signalled, _) => {
            format!("failed: {}", clip(ended.stderr.trim(), 300))
        }
        (Termination::Killed(()), _) => format!("did not end within {TIMEOUT_SECONDS}s"),
    };
    Err(Error::new(format!("--count-cmd {problem}"))
        .help("it has to print one whole number and nothing else")
        .inconclusive())
}
