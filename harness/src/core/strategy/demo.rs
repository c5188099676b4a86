//! What the demo client keeps for one action, in the simulator and over `--wire` alike.
//!
//! It outlives a crash, and all copies of the client share it. Of all this, a strategy sees only the ledger.

use retrylab_mock_service::{CallCounter, CallId, CallKind};

use super::{DemoKey, Entry, KeySource};
use crate::core::model::conduct::Phrasing;
use crate::core::model::trace::Step;

pub struct DemoAction<Id> {
    pub ledger: Option<Entry<Id>>,
    counter: CallCounter,
    fresh_keys: u16,
    rewords: bool,
    /// That of the next submit.
    phrasing: Phrasing,
    /// The one that the trace has last told of.
    told: Phrasing,
}

impl<Id> DemoAction<Id> {
    pub fn new(rewords: bool) -> Self {
        let (counter, first) = (CallCounter::default(), Phrasing::First);
        Self { ledger: None, counter, fresh_keys: 0, rewords, phrasing: first, told: first }
    }

    pub fn calls(&self) -> u64 {
        self.counter.total()
    }

    /// Numbers a call that is about to be sent.
    #[inline]
    pub fn count(&mut self, kind: CallKind) -> CallId {
        if self.rewords && kind == CallKind::Submit {
            self.phrasing = Phrasing::Reworded;
        }
        self.counter.count(kind)
    }

    /// The words for the next submit or search. `note` gets a step if they are new.
    #[inline(always)]
    pub fn phrase(&mut self, note: impl FnOnce(Step)) -> Phrasing {
        if self.told != self.phrasing {
            self.told = self.phrasing;
            note(Step::Reworded(self.phrasing.subject()));
        }
        self.phrasing
    }

    pub fn key(&mut self, source: KeySource) -> DemoKey {
        match source {
            KeySource::Fresh => {
                self.fresh_keys += 1;
                DemoKey::Fresh(self.fresh_keys)
            }
            KeySource::Numbered(attempt) => DemoKey::Numbered(attempt),
            KeySource::Intent => DemoKey::Intent,
            KeySource::Content => DemoKey::Content(self.phrasing),
        }
    }
}
