//! A trial is one key and body of a probe, with their repeats and variants. Its effects are counted together.

use std::collections::BTreeSet;

use retrylab_mock_service::Micros;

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
    /// The count was within bounds when the replies had come, and went over them later.
    pub rose_late: bool,
    /// Its effects have left a list that shows only the newest items.
    pub fell: bool,
}

impl KeyTrial {
    pub fn has_too_many(&self) -> bool {
        self.effects.is_some_and(|effects| effects > self.allowed)
    }

    /// Returns whether `effects` is higher than any count before it.
    pub fn note_count(&mut self, effects: u64) -> bool {
        let highest = self.effects;
        self.fell |= Some(effects) < highest;
        self.effects = highest.max(Some(effects));
        self.effects != highest
    }
}
