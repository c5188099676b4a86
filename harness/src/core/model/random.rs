//! Random draws that depend on nothing but their arguments.

/// The seed of every run outside the lab.
pub const DEFAULT_SEED: u64 = 1;

/// What a draw decides. Each purpose has a stream of its own.
#[derive(Clone, Copy)]
pub enum Purpose {
    Jitter,
    Gap,
    LoseRequest,
    LoseReply,
    Latency,
    Reissue,
    Crash,
    ReplayDelay,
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

/// A number that differs from call to call and from process to process.
pub fn unpredictable() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(0)
}

/// The standard normal value below which this share lies, to 9 digits. The coefficients are
/// Peter Acklam's; away from the tails it needs no logarithm.
pub fn normal_quantile(share: f64) -> f64 {
    const CENTRE: [[f64; 6]; 2] = [
        [
            -39.69683028665376,
            220.9460984245205,
            -275.9285104469687,
            138.357751867269,
            -30.66479806614716,
            2.506628277459239,
        ],
        [
            -54.47609879822406,
            161.5858368580409,
            -155.6989798598866,
            66.80131188771972,
            -13.28068155288572,
            1.0,
        ],
    ];
    const TAIL: [[f64; 6]; 2] = [
        [
            -0.007784894002430293,
            -0.3223964580411365,
            -2.400758277161838,
            -2.549732539343734,
            4.374664141464968,
            2.938163982698783,
        ],
        [0.0, 0.007784695709041462, 0.3224671290700398, 2.445134137142996, 3.754408661907416, 1.0],
    ];
    let ratio = |polynomials: &[[f64; 6]; 2], x: f64| {
        let [above, below] =
            polynomials.map(|terms| terms[1..].iter().fold(terms[0], |sum, term| sum * x + term));
        above / below
    };
    let offset = share - 0.5;
    if offset.abs() <= 0.47575 {
        return offset * ratio(&CENTRE, offset * offset);
    }
    ratio(&TAIL, (-2.0 * libm::log(share.min(1.0 - share))).sqrt()).copysign(offset)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quantile_undoes_the_normal_distribution() {
        for deviations in (-50..=50).map(|tenths| f64::from(tenths) / 10.0) {
            let share = libm::erfc(-deviations / 2_f64.sqrt()) / 2.0;
            assert!((super::normal_quantile(share) - deviations).abs() < 1e-7, "{deviations}");
        }
    }
}
