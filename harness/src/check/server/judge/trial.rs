//! A trial is one key and body of a probe, with their repeats and variants. Its effects are counted together.

use std::collections::BTreeSet;

use retrylab_mock_service::Micros;

use super::count::{EffectCount, effects_of};
use super::story::Story;

#[derive(Clone, Default)]
pub struct KeyTrial {
    /// Its position among all trials of the check.
    pub number: usize,
    /// The most effects that a correct server makes for it.
    pub allowed: u64,
    /// Those that its requests have had so far.
    pub markers: BTreeSet<String>,
    pub keys: BTreeSet<String>,
    pub story: Story,
    /// When its first step came, since the start of the check.
    pub began_at: Option<Micros>,
    /// The highest count so far.
    pub effects: Option<u64>,
    /// The latest of each count.
    pub counts: Vec<EffectCount>,
    /// What `--before-cmd` has added to each of the user's counts, which is no effect of a request.
    pub prepared: Vec<u64>,
    /// The count was within bounds when the replies had come, and went over them later.
    pub rose_late: bool,
    /// Its effects have left a list that shows only the newest items.
    pub fell: bool,
}

impl KeyTrial {
    pub fn has_too_many(&self) -> bool {
        self.effects.is_some_and(|effects| effects > self.allowed)
    }

    /// Whether the program's own data was written just once, whatever it has repeated downstream.
    pub fn has_stored_once(&self) -> bool {
        effects_of(self.counts.iter().filter(|tally| !tally.is_downstream()).map(EffectCount::times)) == 1
    }

    /// Like `effects`, but 0 as long as any one of its counts falls short.
    pub fn whole_effects(&self) -> u64 {
        match self.effects {
            Some(effects @ 2..) => effects,
            _ => effects_of(self.counts.iter().map(EffectCount::times)),
        }
    }

    pub fn note_count(&mut self, effects: u64) {
        self.fell |= Some(effects) < self.effects;
        self.effects = self.effects.max(Some(effects));
    }
}
