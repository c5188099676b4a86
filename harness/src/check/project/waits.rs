//! The timeouts and waits that were measured, as a snapshot keeps them: coarsely, and so that only a
//! clear change counts. Each is a line such as `wait before retry 1 = about 250ms`.

use std::collections::BTreeMap;

use retrylab_mock_service::{MILLISECOND, Micros, SECOND};

use crate::core::input::duration;

/// A timeout is measured from the arrival of its call, and so comes out a little short.
const SLACK: Micros = 25 * MILLISECOND;
/// A smaller difference may come from a busy machine alone.
const NOISE: Micros = 100 * MILLISECOND;
/// Fewer samples of a random wait may lie close together by chance.
const SAMPLES_TO_RULE_OUT_JITTER: usize = 6;
/// Fewer samples of a random wait say little about where its range ends.
const SAMPLES_FOR_A_RANGE: usize = 16;

/// The two ends are equal for a wait without jitter.
#[derive(Clone, Copy, Debug, PartialEq)]
struct WaitRange {
    shortest: Micros,
    longest: Micros,
    /// The wait is random, and there were only a few samples of it.
    is_rough: bool,
}

/// A line for each name among the samples.
pub(super) fn lines<'a>(samples: impl Iterator<Item = &'a (String, Micros)>) -> Vec<String> {
    let mut by_name: BTreeMap<&str, Vec<Micros>> = BTreeMap::new();
    for (name, span) in samples {
        by_name.entry(name).or_default().push(*span);
    }
    by_name.values_mut().for_each(|spans| spans.sort_unstable());
    let is_backoff = |name: &str| !name.starts_with("timeout");
    let backoff_is_random = by_name.iter().any(|(name, spans)| is_backoff(name) && is_spread(spans));
    let mut lines = Vec::new();
    for (name, spans) in by_name {
        let may_be_random = backoff_is_random && is_backoff(name) && spans.len() < SAMPLES_TO_RULE_OUT_JITTER;
        lines.push(format!("{name} = {}", WaitRange::of(&spans, may_be_random).text()));
    }
    lines
}

/// The line among `others` that is about the same wait.
pub(super) fn counterpart<'a>(line: &str, others: &'a [String]) -> Option<&'a String> {
    let name = line.rsplit_once(" = ")?.0;
    others.iter().find(|other| other.rsplit_once(" = ").is_some_and(|(other_name, _)| other_name == name))
}

pub(super) fn has_changed(old: &str, new: &str) -> bool {
    let range = |line: &str| WaitRange::parse(line.rsplit_once(" = ")?.1);
    range(old).zip(range(new)).is_none_or(|(old, new)| old.has_clearly_become(new))
}

/// A busy machine makes some waits longer, so the longest quarter of the samples is not believed.
fn is_spread(sorted: &[Micros]) -> bool {
    sorted[sorted.len() * 3 / 4] > sorted[0] + sorted[0] / 4 + NOISE
}

impl WaitRange {
    fn of(sorted: &[Micros], may_be_random: bool) -> Self {
        let is_random = may_be_random || is_spread(sorted);
        // A call whose arrival was noticed late makes a timeout seem short, so a steady wait is not its shortest sample.
        let (first, last) =
            if is_random { (0, sorted.len() * 9 / 10) } else { (sorted.len() / 4, sorted.len() / 4) };
        Self {
            shortest: rounded(sorted[first]),
            longest: rounded(sorted[last]),
            is_rough: is_random && sorted.len() < SAMPLES_FOR_A_RANGE,
        }
    }

    /// As in "about 1s", "200ms to 900ms" or "random, seen from 200ms to 900ms".
    fn text(self) -> String {
        let (shortest, longest) = (duration::show(self.shortest), duration::show(self.longest));
        if self.is_rough {
            format!("random, seen from {shortest} to {longest}")
        } else if self.width() > 0 {
            format!("{shortest} to {longest}")
        } else {
            format!("about {shortest}")
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let rough = text.strip_prefix("random, seen from ");
        let (shortest, longest) = match text.strip_prefix("about ") {
            Some(span) => (span, span),
            None => rough.unwrap_or(text).split_once(" to ")?,
        };
        let (shortest, longest) = (duration::parse(shortest).ok()?, duration::parse(longest).ok()?);
        Some(Self { shortest, longest, is_rough: rough.is_some() })
    }

    /// The stored range decides how closely to look, because a first attempt always has few samples.
    fn has_clearly_become(self, new: Self) -> bool {
        let (nearer, further) = (self.longest.min(new.longest), self.longest.max(new.longest));
        if further >= nearer.saturating_mul(10).max(nearer + SECOND) {
            return true;
        }
        if self.is_rough {
            return false;
        }
        if self.width() == 0 {
            return is_clearly_longer(self.shortest, new.longest)
                || is_clearly_longer(new.shortest, self.longest);
        }
        // With full jitter a range starts near zero, where chance alone doubles its lower end.
        let start_has_moved = is_clearly_another(self.shortest, new.shortest)
            && self.shortest.abs_diff(new.shortest) >= self.width().max(new.width()) / 2;
        start_has_moved || (new.width() > 0 && is_clearly_another(self.longest, new.longest))
    }

    fn width(self) -> Micros {
        self.longest.saturating_sub(self.shortest)
    }
}

fn is_clearly_longer(span: Micros, other: Micros) -> bool {
    span * 5 >= other * 8 && span >= other + NOISE
}

fn is_clearly_another(left: Micros, right: Micros) -> bool {
    is_clearly_longer(left.max(right), left.min(right))
}

fn rounded(span: Micros) -> Micros {
    let step = match span / MILLISECOND {
        0..500 => 50 * MILLISECOND,
        500..2_000 => 100 * MILLISECOND,
        2_000..5_000 => 250 * MILLISECOND,
        _ => SECOND,
    };
    (span + SLACK) / step * step
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    use super::*;

    fn line(milliseconds: &[Micros]) -> String {
        let samples: Vec<_> =
            milliseconds.iter().map(|span| ("wait".to_owned(), span * MILLISECOND)).collect();
        lines(samples.iter()).remove(0)
    }

    #[test]
    fn a_wait_reads_as_it_was_set_however_busy_the_machine_was() {
        assert_eq!(line(&[997, 1002]), "wait = about 1s");
        assert_eq!(line(&[253, 260, 270, 255, 900]), "wait = about 250ms");
        assert_eq!(line(&[2, 40]), "wait = about 0s");
        assert_eq!(line(&[120, 480, 910]), "wait = random, seen from 100ms to 900ms");
        assert_eq!(line(&[120, 480, 910].repeat(6)), "wait = 100ms to 900ms");
    }

    #[test]
    fn double_and_half_are_changes_and_a_fifth_more_is_none() {
        for milliseconds in (100..20_000).step_by(50) {
            let (stored, double) = (line(&[milliseconds + 2]), line(&[milliseconds * 2 + 2]));
            assert!(has_changed(&stored, &double) && has_changed(&double, &stored), "{milliseconds}");
            assert!(!has_changed(&stored, &line(&[milliseconds * 6 / 5])), "{milliseconds}");
        }
    }

    /// Of 1,000 reviews, how many see a change when a backoff with full jitter goes from 1 s to `base`.
    /// Each attempt measures the first retry `firsts` times, and the next two once.
    fn changes_seen(base: Micros, firsts: usize) -> usize {
        let mut draws = 0_u64;
        let mut attempts = |base: Micros| {
            let mut samples = Vec::new();
            for retry in [vec![0; firsts], vec![1, 2]].concat().repeat(3) {
                draws += 1;
                let draw = BuildHasherDefault::<DefaultHasher>::default().hash_one(draws);
                samples.push((format!("wait before retry {retry}"), draw % (base << retry)));
            }
            samples
        };
        let mut seen = 0;
        for _ in 0..1_000 {
            let (stored, samples) = (lines(attempts(SECOND).iter()), attempts(base));
            let differs_after = |attempts: usize| {
                let measured = lines(samples[..attempts * (firsts + 2)].iter());
                stored.iter().zip(measured).any(|(old, new)| has_changed(old, &new))
            };
            seen += usize::from((1..=3).all(differs_after));
        }
        seen
    }

    #[test]
    fn full_jitter_is_hardly_ever_a_change_and_twice_its_range_mostly_is() {
        let seen = [(SECOND, 2), (SECOND, 9), (2 * SECOND, 9), (SECOND / 2, 9)]
            .map(|(base, firsts)| changes_seen(base, firsts));
        assert!(seen[0] <= 5 && seen[1] <= 5 && seen[2] >= 850 && seen[3] >= 850, "{seen:?}");
    }
}
