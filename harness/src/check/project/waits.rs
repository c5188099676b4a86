//! A timeout or a wait that was measured, as a snapshot keeps it: coarsely, and so that only a clear change counts.

use retrylab_mock_service::{MILLISECOND, Micros, SECOND};

use crate::core::input::duration;

/// A timeout is measured from the arrival of its call, and so comes out a little short.
const SLACK: Micros = 25 * MILLISECOND;
/// A smaller difference may come from a busy machine alone.
const NOISE: Micros = 100 * MILLISECOND;

/// The two ends are equal for a wait without jitter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct WaitRange {
    shortest: Micros,
    longest: Micros,
}

impl WaitRange {
    /// A busy machine only ever makes a wait longer. So the shortest sample is believed, and the longest quarter is not.
    pub fn of(mut samples: Vec<Micros>) -> Option<Self> {
        samples.sort_unstable();
        let (shortest, longest) = (*samples.first()?, samples[samples.len() * 3 / 4]);
        let has_jitter = longest > shortest + shortest / 4 + NOISE;
        Some(Self {
            shortest: rounded(shortest),
            longest: rounded(if has_jitter { longest } else { shortest }),
        })
    }

    /// As in "about 1s" or "200ms to 900ms".
    pub fn text(self) -> String {
        if self.has_jitter() {
            format!("{} to {}", duration::show(self.shortest), duration::show(self.longest))
        } else {
            format!("about {}", duration::show(self.shortest))
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (shortest, longest) =
            text.split_once(" to ").or_else(|| text.strip_prefix("about ").map(|span| (span, span)))?;
        Some(Self { shortest: duration::parse(shortest).ok()?, longest: duration::parse(longest).ok()? })
    }

    pub fn clearly_differs_from(self, other: Self) -> bool {
        self.is_clearly_longer_than(other) || other.is_clearly_longer_than(self)
    }

    fn is_clearly_longer_than(self, other: Self) -> bool {
        let lies_above = self.shortest * 5 >= other.longest * 8 && self.shortest >= other.longest + NOISE;
        // With full jitter, both ranges start near zero however long they are.
        let reaches_further = self.longest >= other.longest * 5 && self.longest >= other.longest + SECOND;
        lies_above || reaches_further
    }

    fn has_jitter(self) -> bool {
        self.shortest != self.longest
    }
}

fn rounded(span: Micros) -> Micros {
    let step = match span / MILLISECOND {
        0..500 => 50 * MILLISECOND,
        500..2_000 => 100 * MILLISECOND,
        2_000..5_000 => 500 * MILLISECOND,
        _ => SECOND,
    };
    (span + SLACK) / step * step
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(milliseconds: &[Micros]) -> WaitRange {
        WaitRange::of(milliseconds.iter().map(|span| span * MILLISECOND).collect()).unwrap()
    }

    #[test]
    fn a_wait_reads_as_it_was_set_however_busy_the_machine_was() {
        for (samples, text) in [
            (&[997, 1002][..], "about 1s"),
            (&[253, 260, 270, 255, 900], "about 250ms"),
            (&[2, 40], "about 0s"),
            (&[120, 480, 910], "100ms to 900ms"),
        ] {
            assert_eq!(range(samples).text(), text);
            assert_eq!(WaitRange::parse(text), Some(range(samples)));
        }
    }

    #[test]
    fn double_and_half_are_changes_and_a_fifth_more_is_none() {
        for milliseconds in (100..20_000).step_by(50) {
            let differs = |other| range(&[milliseconds + 2]).clearly_differs_from(range(&[other]));
            assert!(differs(milliseconds * 2 + 2), "{milliseconds}");
            assert!(!differs(milliseconds * 6 / 5), "{milliseconds}");
        }
    }

    #[test]
    fn two_draws_of_one_jitter_are_no_change_but_ten_times_its_range_is() {
        assert!(!range(&[50, 300, 420]).clearly_differs_from(range(&[500, 700, 990])));
        assert!(range(&[50, 300, 820]).clearly_differs_from(range(&[400, 7_000, 9_000])));
    }
}
