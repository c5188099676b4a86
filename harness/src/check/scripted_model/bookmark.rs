//! The model's place in its script, which it writes into every ID that it gives out.
//!
//! An agent may trim its history, or leave it with the provider, and send only the latest result. The ID on
//! that result then still says how far the script has come.

use crate::core::model::random::unpredictable;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Bookmark {
    /// The index of a call of the script, or their number once all are done.
    pub call: usize,
    /// How often that call has failed.
    pub failures: usize,
}

const RANDOM_DIGITS: usize = 16;

impl Bookmark {
    /// A real model never gives the same ID twice, not even to the same conversation.
    pub fn new_id(self) -> String {
        format!("{}a{}r{:0RANDOM_DIGITS$x}", self.call, self.failures, unpredictable())
    }

    /// `None` for an ID that is not ours. Each API puts a word of its own in front.
    pub fn in_id(id: &str) -> Option<Self> {
        let (place, random) = id.rsplit('_').next()?.split_once('r')?;
        let (call, failures) = place.split_once('a')?;
        let (call, failures) = (call.parse::<u16>().ok()?, failures.parse::<u16>().ok()?);
        if random.len() == RANDOM_DIGITS {
            Some(Self { call: call.into(), failures: failures.into() })
        } else {
            None
        }
    }
}
