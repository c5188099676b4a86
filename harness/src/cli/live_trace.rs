//! The steps of `serve` and `act` as lines of text, one at a time as they happen.

use retrylab_mock_service::{MILLISECOND, Micros};

use crate::model::trace::Step;
use crate::report::formats::text;
use crate::report::views::narrate::Narrator;

pub struct LiveTrace(Narrator);

impl LiveTrace {
    pub fn new() -> Self {
        Self(Narrator::for_many_actions())
    }

    pub fn line(&mut self, at: Micros, step: &Step) -> String {
        let tenth = 100 * MILLISECOND;
        let line = self.0.tell(at / tenth * tenth, step);
        text::step(&format!("{:>8}", line.time()), &line)
    }
}
