//! A progress bar on stderr, for a terminal and for work that takes a while.

use std::sync::Once;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::study::meter::Meter;

const QUIET_START: Duration = Duration::from_millis(300);

/// Dropping it clears the bar.
pub struct TerminalMeter {
    bar: ProgressBar,
    started: Instant,
    shown: Once,
}

impl TerminalMeter {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
        let bar = ProgressBar::hidden().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self { bar: bar.with_finish(ProgressFinish::AndClear), started: Instant::now(), shown: Once::new() }
    }
}

impl Meter for TerminalMeter {
    fn begin(&self, label: &str, total: u64) {
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_message(crate::input::printable(label));
    }

    fn advance(&self, units: u64) {
        if self.started.elapsed() > QUIET_START {
            self.shown.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        self.bar.inc(units);
    }
}
