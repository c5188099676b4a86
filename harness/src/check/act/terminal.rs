//! Shows the steps of `act` on stderr: as they happen with `--trace`, and else only when they are needed.

use retrylab_mock_service::{Micros, SECOND};

use crate::check::wire::http::unix_time;
use crate::check::wire::live_trace::LiveTrace;
use crate::core::input::duration;
use crate::core::model::trace::{Answer, Step};
use crate::system::output::say;

/// No profile can ask for more, so a longer wait is the service's wish, and would look like a hang.
const LONGEST_CHECK_DELAY: Micros = 5 * SECOND;

pub struct Terminal {
    trace: LiveTrace,
    started: Micros,
    is_live: bool,
    /// The steps that were not shown.
    held_back: String,
    was_turned_away: bool,
}

impl Terminal {
    pub fn new(is_live: bool) -> Self {
        let trace = LiveTrace::new();
        Self { trace, started: unix_time(), is_live, held_back: String::new(), was_turned_away: false }
    }

    /// The receipt alone does not say why a request is unknown.
    pub fn explain(&self) {
        say(&self.held_back);
        if self.was_turned_away {
            say(
                "The service refuses the credentials; check --header. Even a refused submit is never sent again under its ID.\n",
            );
        }
    }

    pub fn step(&mut self, step: &Step) {
        if let Step::Waited(span, _) = step
            && *span > LONGEST_CHECK_DELAY
            && !self.is_live
        {
            say(&format!("Waiting {} before the next check, as the service asks.\n", duration::show(*span)));
        }
        self.was_turned_away |= matches!(step, Step::Got(Answer::Status { code: 401 | 403, .. }));
        let line = self.trace.line(unix_time().saturating_sub(self.started), step);
        if self.is_live { say(&line) } else { self.held_back += &line }
    }
}
