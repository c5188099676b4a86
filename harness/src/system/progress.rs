//! Shows on stderr how far work that takes a while has come: a bar on a terminal, or lines in a log.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, Once, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::output::say;
use crate::core::study::meter::Meter;

const QUIET_START: Duration = Duration::from_millis(300);
const BETWEEN_LINES: Duration = Duration::from_secs(2);

/// Dropping it clears the bar.
pub struct TerminalMeter {
    bar: ProgressBar,
    started: Instant,
    shown: Once,
    /// When the last line was written, if it writes lines in place of the bar.
    last_line: Option<Mutex<Instant>>,
}

impl TerminalMeter {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
        let bar = ProgressBar::hidden().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self {
            bar: bar.with_finish(ProgressFinish::AndClear),
            started: Instant::now(),
            shown: Once::new(),
            last_line: None,
        }
    }

    /// For work that runs in CI, where silence looks like a hang.
    pub fn also_in_logs() -> Self {
        let last_line = if io::stderr().is_terminal() { None } else { Some(Mutex::new(Instant::now())) };
        Self { last_line, ..Self::new() }
    }
}

impl Meter for TerminalMeter {
    fn begin(&self, label: &str, total: u64) {
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_message(crate::core::input::printable(label));
    }

    fn advance(&self, units: u64) {
        if self.started.elapsed() > QUIET_START {
            self.shown.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        self.bar.inc(units);
        if let Some(last_line) = &self.last_line {
            let mut last_line = last_line.lock().unwrap_or_else(PoisonError::into_inner);
            if last_line.elapsed() >= BETWEEN_LINES {
                *last_line = Instant::now();
                let (done, total) = (self.bar.position(), self.bar.length().unwrap_or(0));
                say(&format!("Running {}: {done}/{total}\n", self.bar.message()));
            }
        }
    }
}
