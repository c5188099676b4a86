//! The first finding of the probe `concurrent`, which has a trial for each of its volleys.

use super::finding::DuplicateCause::RacedIntoDuplicates;
use super::finding::ProbeFinding::{self, *};
use super::probe::EffectSource;
use super::rules::{LONG_ENOUGH_TO_OVERLAP, nothing_counted};
use super::story::{Exchange, Story};
use crate::core::error::Result;

/// What `concurrent` saw. Each volley but the last made one effect.
pub struct Volleys {
    pub stories: Vec<Story>,
    /// The effects of the last volley.
    pub effects: Result<u64>,
    /// The last volley did not make one effect, so no more were sent.
    pub was_cut_short: bool,
    pub source: EffectSource,
    /// The stand-in or the relay has held the handler, which makes an overlap certain.
    pub holds_handlers: bool,
    pub is_webhook: bool,
}

impl Volleys {
    /// Also returns the index of the volley that shows the finding best.
    pub fn finding(self) -> Result<(ProbeFinding, usize)> {
        let last = self.stories.len() - 1;
        match self.effects {
            Ok(2..) => return Ok((Duplicate(RacedIntoDuplicates), last)),
            Ok(1) => {}
            // The list has filled its page, or a rate limit has set in. The count of a volley is good
            // if the next one still showed.
            _ if self.was_cut_short && last >= 2 => return Ok((TooFewVolleys, last - 1)),
            _ if !self.was_cut_short && last >= 1 => return Ok((TooFewVolleys, last)),
            Ok(0) => return Err(nothing_counted(self.source)),
            Err(error) => return Err(error),
        }
        for (index, story) in self.stories.iter().enumerate() {
            // The first of several volleys warms the server up, so its errors are forgiven.
            let has_errors = story.exchanges().any(|reply| matches!(reply.status(), None | Some(500..)));
            if has_errors && (index > 0 || last == 0) {
                return Ok((ErrorsUnderLoad, index));
            }
            if story.different_ids() > 1 && !self.is_webhook {
                return Ok((RepeatNotReplayed, index));
            }
        }
        let overlapped = self.holds_handlers || self.stories.iter().any(shows_overlap);
        Ok((if overlapped { Passed } else { NoOverlap }, last))
    }
}

fn shows_overlap(volley: &Story) -> bool {
    let mut successes = volley.exchanges().filter(|reply| reply.succeeded());
    volley.exchanges().any(Exchange::is_busy) || successes.all(|reply| reply.took >= LONG_ENOUGH_TO_OVERLAP)
}
