//! Lets `serve --mcp --stdio` go on where its last process ended.
//!
//! A fault makes a stdio server exit, and the editor starts it again. So the calls to tools are kept
//! in a file, and the next process makes them again to itself before it reads stdin.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use hyper::HeaderMap;
use retrylab_mock_service::http::Gateway;
use retrylab_mock_service::{MINUTE, Micros};
use serde_json::Value;
use tokio::task::JoinSet;

use super::http::{Agreed, exchange, mirrored_arguments};
use crate::check::protocol::mcp::CALL;
use crate::check::wire::http::{Connection, Endpoint, unix_time};

/// A start that comes later than this after the last call begins anew.
const KEPT_FOR: Micros = 10 * MINUTE;
const MAX_BYTES: usize = 4 << 20;
const TIME_TO_ARRIVE: Duration = Duration::from_secs(1);

pub struct SavedCalls {
    file: PathBuf,
    /// Each with its Unix time.
    calls: Vec<(Micros, Value)>,
    bytes: usize,
}

impl SavedCalls {
    /// `identity` is the same for the processes that are to share their state.
    pub fn open(identity: u64) -> Self {
        let file = std::env::temp_dir().join(format!("retrylab-mcp-{identity:016x}.json"));
        let text = std::fs::read(&file).unwrap_or_default();
        let calls: Vec<(Micros, Value)> = serde_json::from_slice(&text).unwrap_or_default();
        if calls.last().is_some_and(|(at, _)| unix_time().saturating_sub(*at) <= KEPT_FOR) {
            return Self { file, calls, bytes: text.len() };
        }
        Self { file, calls: Vec::new(), bytes: 0 }
    }

    pub fn count(&self) -> usize {
        self.calls.len()
    }

    /// Keeps `message` if it is a call to a tool, and there is room.
    pub fn add(&mut self, message: &Value) {
        if message["method"] != CALL {
            return;
        }
        self.bytes += message.to_string().len();
        if self.bytes > MAX_BYTES {
            return self.forget();
        }
        self.calls.push((unix_time(), message.clone()));
        // A new file takes the old one's name, so only its owner can read it, and no link is followed.
        if let Ok(mut new) = tempfile::NamedTempFile::new()
            && new.write_all(&serde_json::to_vec(&self.calls).unwrap_or_default()).is_ok()
        {
            let _ = new.persist(&self.file);
        }
    }

    pub fn forget(&self) {
        let _ = std::fs::remove_file(&self.file);
    }

    /// Makes the saved calls again, and skips the time that lay between them.
    pub async fn catch_up(&self, server: &Endpoint, gateway: &Gateway) {
        let mut unanswered = JoinSet::new();
        let mut agreed = Agreed::default();
        let later_times = self.calls.iter().skip(1).map(|(at, _)| *at).chain([unix_time()]);
        for ((at, message), next) in self.calls.iter().zip(later_times) {
            if agreed.needs_the_list_for(message) {
                agreed.mirrored = Some(mirrored_arguments(server, message).await);
            }
            let Ok(connection) = Connection::open(server).await else { return };
            let request = agreed.request(server, &HeaderMap::new(), message, message.to_string().into());
            let calls_before = gateway.calls();
            let sent = unanswered.spawn(exchange(connection, request, drop));
            let arrived = async {
                while gateway.calls() == calls_before && !sent.is_finished() {
                    tokio::task::yield_now().await;
                }
                // The call has been numbered, and its own task takes it from there.
                tokio::task::yield_now().await;
            };
            let _ = tokio::time::timeout(TIME_TO_ARRIVE, arrived).await;
            gateway.client_left(next.saturating_sub(*at)).await;
        }
    }
}
