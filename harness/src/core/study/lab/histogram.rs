//! Counts the times that actions took, in milliseconds, in memory that does not grow with their number.
//!
//! Times up to about a minute are counted exactly. Longer ones keep their 16 leading bits.

const EXACT_BITS: u32 = 16;

#[derive(Clone, Debug, Default)]
pub(super) struct Histogram {
    counts: Vec<u32>,
}

/// The actions that took from `from_ms` up to, but not including, `to_ms`.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Bin {
    pub from_ms: u64,
    pub to_ms: u64,
    pub actions: u64,
}

impl Histogram {
    pub fn add(&mut self, millis: u64) {
        let shift = (u64::BITS - millis.leading_zeros()).saturating_sub(EXACT_BITS);
        let index = ((u64::from(shift) << (EXACT_BITS - 1)) + (millis >> shift)) as usize;
        if index >= self.counts.len() {
            self.counts.resize(index + 1, 0);
        }
        self.counts[index] += 1;
    }

    /// The least time that this share of all times does not exceed.
    pub fn quantile(&self, share: f64) -> u64 {
        let wanted = share * self.entries().map(|(_, count)| count).sum::<u64>() as f64;
        let mut seen = 0;
        for (millis, count) in self.entries() {
            seen += count;
            if seen as f64 >= wanted {
                return millis;
            }
        }
        0
    }

    /// Bins that double in width, from the first time to the last.
    pub fn bins(&self) -> Vec<Bin> {
        let mut bins = vec![Bin { from_ms: 0, to_ms: 250, actions: 0 }];
        for (millis, count) in self.entries() {
            while let Some(last) = bins.last_mut() {
                if millis < last.to_ms {
                    last.actions += count;
                    break;
                }
                let next = Bin { from_ms: last.to_ms, to_ms: 2 * last.to_ms, actions: 0 };
                bins.push(next);
            }
        }
        bins.into_iter().skip_while(|bin| bin.actions == 0).collect()
    }

    /// Each time that was counted, with how often.
    fn entries(&self) -> impl Iterator<Item = (u64, u64)> {
        (0_u64..).zip(&self.counts).filter(|(_, count)| **count > 0).map(|(index, count)| {
            let shift = (index >> (EXACT_BITS - 1)).saturating_sub(1);
            ((index - (shift << (EXACT_BITS - 1))) << shift, u64::from(*count))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_comes_back_exact_or_nearly_so() {
        for millis in [0, 1, 32_767, 32_768, 65_535, 65_536, 65_537, 600_001, 31_536_000_000] {
            let mut histogram = Histogram::default();
            histogram.add(millis);
            assert!((millis - millis / 65_536 * 2..=millis).contains(&histogram.quantile(0.95)), "{millis}");
        }
    }
}
