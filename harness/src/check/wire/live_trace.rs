//! The steps of `serve` and `act` as lines of text, one at a time as they happen.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use retrylab_mock_service::http::Observer;
use retrylab_mock_service::{MILLISECOND, Micros};

use crate::core::error::{Error, Result};
use crate::core::model::observed::observed_step;
use crate::core::model::trace::Step;
use crate::core::report::formats::text;
use crate::core::report::views::narrate::Narrator;
use crate::system::output::{print_styled, say};
use crate::system::redaction;

/// Steps beyond this many are skipped, so that a slow terminal never holds up a request.
const TRACE_BACKLOG: usize = 2_048;

pub struct LiveTrace(Narrator);

impl LiveTrace {
    pub fn new() -> Self {
        Self(Narrator::for_many_actions())
    }

    pub fn line(&mut self, at: Micros, step: &Step) -> String {
        let tenth = 100 * MILLISECOND;
        let mut line = self.0.narrate(at / tenth * tenth, step);
        redaction::line(&mut line);
        text::step(&format!("{:>8}", line.time()), &line)
    }
}

/// Where the live trace of `serve` goes.
pub enum TraceOutput {
    Stdout,
    Stderr,
    File(File),
}

impl TraceOutput {
    pub fn append_to(path: &Path) -> Result<Self> {
        let file = File::options().create(true).append(true).open(path);
        file.map(Self::File).map_err(|cause| Error::new(format!("cannot write {}: {cause}", path.display())))
    }

    fn write(&mut self, text: &str) {
        match self {
            Self::Stdout => drop(print_styled(text)),
            Self::Stderr => say(text),
            Self::File(file) => {
                drop(file.write_all(anstream::adapter::strip_str(text).to_string().as_bytes()))
            }
        }
    }
}

/// Prints the live trace from a thread of its own. `None` on the channel ends it.
pub struct Printer {
    steps: SyncSender<Option<(Micros, Step, bool)>>,
    /// Steps that come while it is set are remembered by the narrator, and not shown.
    is_muted: Arc<AtomicBool>,
    skipped: Arc<AtomicU64>,
    thread: JoinHandle<()>,
}

impl Printer {
    pub fn start(mut output: TraceOutput) -> Self {
        let (steps, backlog) = sync_channel::<Option<(Micros, Step, bool)>>(TRACE_BACKLOG);
        let skipped = Arc::new(AtomicU64::new(0));
        let missed = Arc::clone(&skipped);
        let thread = std::thread::spawn(move || {
            let mut trace = LiveTrace::new();
            while let Ok(Some((at, step, is_muted))) = backlog.recv() {
                let gap = match missed.swap(0, Ordering::Relaxed) {
                    0 => String::new(),
                    steps => format!("({steps} steps came too fast to show)\n"),
                };
                let line = trace.line(at, &step);
                if !is_muted {
                    output.write(&(gap + &line));
                }
            }
        });
        Self { steps, is_muted: Arc::default(), skipped, thread }
    }

    pub fn mute(&self, is_muted: bool) {
        self.is_muted.store(is_muted, Ordering::Relaxed);
    }

    pub fn observer(&self) -> Observer {
        let (steps, skipped, is_muted) =
            (self.steps.clone(), Arc::clone(&self.skipped), Arc::clone(&self.is_muted));
        Box::new(move |at, call, observation| {
            if let Some(step) = observed_step(call, observation)
                && steps.try_send(Some((at, step, is_muted.load(Ordering::Relaxed)))).is_err()
            {
                skipped.fetch_add(1, Ordering::Relaxed);
            }
        })
    }

    pub fn finish(self) {
        let _ = self.steps.send(None);
        let _ = self.thread.join();
    }
}
