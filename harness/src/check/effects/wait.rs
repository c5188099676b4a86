//! The one loop that waits for a count: until it has reached what is due, and has stopped rising.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::core::error::Result;

/// A count is believed once it has not moved for this long, and for twice the lag that has been seen.
pub const CALM: Duration = Duration::from_millis(300);
/// The pause between two counts grows with the time waited, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

/// The longest that an effect has taken to show in a count. One check keeps one for all its waits.
#[derive(Default)]
pub struct Lag(Cell<Duration>);

impl Lag {
    /// Whether every effect was there at the first look.
    pub fn is_zero(&self) -> bool {
        self.0.get().is_zero()
    }

    pub fn note(&self, lag: Duration) {
        self.0.set(self.0.get().max(lag));
    }

    /// How long a count has to stand still.
    pub fn calm(&self, patience: Duration) -> Duration {
        (CALM + 2 * self.0.get()).min(patience)
    }
}

pub struct Wait {
    /// What the count should reach.
    pub due: u64,
    /// From here up, a count need not stand still, because a higher one would change nothing.
    pub enough: u64,
    /// How long each effect that is due may take. The whole wait ends after twice this.
    pub patience: Duration,
    /// When the writes were made. With it, the wait measures their lag.
    pub written_at: Option<Instant>,
}

impl Wait {
    pub fn until_reached(due: u64, patience: Duration) -> Self {
        Self { due, enough: due, patience, written_at: None }
    }

    pub fn until_settled(due: u64, patience: Duration) -> Self {
        Self { due, enough: u64::MAX, patience, written_at: None }
    }

    /// Returns the last count, which is below `due` if patience ran out.
    pub async fn run(self, lag: &Lag, mut count_once: impl AsyncFnMut() -> Result<u64>) -> Result<u64> {
        let mut count = count_once().await?;
        let started = Instant::now();
        // Counting may be slow. So a count has stood still from the end of one look to the start of another.
        let (mut changed_at, mut looked_at) = (started, started);
        loop {
            let needed = if count < self.due { self.patience } else { lag.calm(self.patience) };
            let is_still = looked_at.saturating_duration_since(changed_at) >= needed;
            if count >= self.enough || is_still || looked_at - started >= 2 * self.patience {
                return Ok(count);
            }
            let mut pause = needed.saturating_sub(changed_at.elapsed());
            // With nothing to come and nothing to measure, one look at the end spares the service.
            if count < self.due || self.written_at.is_some() {
                pause = pause.min((started.elapsed() / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
            }
            sleep(pause).await;

            looked_at = Instant::now();
            let next = count_once().await?;
            if next != count {
                (count, changed_at) = (next, Instant::now());
                if let Some(written_at) = self.written_at {
                    lag.note(written_at.elapsed());
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOR_EVER: Duration = Duration::from_secs(3_600);

    /// The looks give these counts in turn, and then the last one again.
    async fn count(wait: Wait, lag: &Lag, looks: &[u64]) -> u64 {
        let mut counts = looks.iter().chain(looks.last().into_iter().cycle());
        wait.run(lag, async || Ok(*counts.next().unwrap())).await.unwrap()
    }

    #[tokio::test]
    async fn an_effect_that_is_due_is_waited_for_until_patience_runs_out() {
        let lag = Lag::default();
        assert_eq!(count(Wait::until_reached(1, FOR_EVER), &lag, &[0, 0, 1, 2]).await, 1);
        assert_eq!(count(Wait::until_reached(1, SHORTEST_PAUSE), &lag, &[0]).await, 0);
        assert!(lag.is_zero());
    }

    #[tokio::test]
    async fn a_duplicate_that_follows_the_effect_is_counted_and_its_lag_is_kept() {
        let lag = Lag::default();
        let wait = Wait { written_at: Some(Instant::now()), ..Wait::until_settled(1, FOR_EVER) };
        assert_eq!(count(wait, &lag, &[1, 2]).await, 2);
        assert!(lag.calm(FOR_EVER) > CALM);
    }

    #[tokio::test]
    async fn a_count_that_never_stops_rising_ends_the_wait() {
        let looks: Vec<u64> = (1..=1_000).collect();
        assert!(count(Wait::until_settled(1, SHORTEST_PAUSE), &Lag::default(), &looks).await < 1_000);
    }
}
