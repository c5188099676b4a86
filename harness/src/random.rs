//! Random draws that depend on nothing but their arguments.

/// The seed of every run outside the lab.
pub const DEFAULT_SEED: u64 = 1;

/// What a draw decides. Each purpose has a stream of its own.
#[derive(Clone, Copy)]
pub enum Purpose {
    Jitter,
}

/// The draws of one action under one seed.
#[derive(Clone, Copy, Debug)]
pub struct Dice(u64);

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

impl Dice {
    pub fn new(seed: u64, action: u32) -> Self {
        Self(mix(mix(seed).wrapping_add(u64::from(action).wrapping_mul(GOLDEN_GAMMA))))
    }

    /// A number strictly between 0 and 1.
    pub fn roll(self, attempt: u64, purpose: Purpose) -> f64 {
        let stream = attempt << 4 | purpose as u64;
        let bits = mix(self.0.wrapping_add((stream + 1).wrapping_mul(GOLDEN_GAMMA)));
        ((bits >> 12) as i64 as f64 + 0.5) / (1_u64 << 52) as f64
    }
}
