//! Starts the user's command twice under one `INTENT_ID` and `STATE_DIR`: in turn, or so that the two overlap.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::command::UserCommand;
use crate::check::client::judge::claim::claim_of_status;
use crate::check::job::{CommandEnd, LeftBehind};
use crate::check::stand_in::Barrier;
use crate::core::error::Result;
use crate::core::model::outcome::Outcome;
use crate::core::model::trace::Step;

/// A second copy that waits for the first one's lock never reaches the barrier. It is taken to be waiting
/// after this long, and this many times as long as the first took to get there.
const WAIT_FOR_SECOND_COPY: Duration = Duration::from_secs(2);
const SLOWER_BY: u32 = 4;

/// When the second of two overlapping copies starts.
#[derive(Clone, Copy)]
pub(super) enum SecondCopy {
    /// When the first has reached the barrier, so that the two do not race for their files.
    AtTheBarrier,
    /// With the first. It is for a client that times out after this long and does not try again, and
    /// so cannot be held until another copy has started.
    WithTheFirst { timeout: Duration },
}

impl UserCommand<'_> {
    /// The second start has the last word.
    pub async fn run_twice_in_turn(&mut self) -> Result<CommandEnd> {
        let first = self.run().await?;
        if matches!(first, CommandEnd::TimedOut(_)) || matches!(self.left_behind, LeftBehind::Killed(_)) {
            return Ok(first);
        }
        self.note(Step::StartedAgain { overlaps: false });
        *self = self.copy();
        self.run().await
    }

    /// `barrier` has to be closed. Returns how the pair ended, and whether the first copy exited 0.
    pub async fn run_two_at_once(
        &mut self,
        barrier: &Barrier,
        start: SecondCopy,
    ) -> Result<(CommandEnd, bool)> {
        let (mut second, started) = (self.copy(), Instant::now());
        let run_first = async {
            let end = self.run().await;
            barrier.open();
            end
        };
        let run_second = async {
            if let SecondCopy::AtTheBarrier = start {
                barrier.until_reached().await;
            }
            second.note(Step::StartedAgain { overlaps: true });
            second.renew_deadline();
            let end = second.run().await;
            barrier.open();
            end
        };
        let open_in_time = async {
            barrier.until_reached().await;
            let longest_hold = match start {
                SecondCopy::AtTheBarrier => WAIT_FOR_SECOND_COPY + SLOWER_BY * started.elapsed(),
                SecondCopy::WithTheFirst { timeout } => timeout / 2,
            };
            sleep(longest_hold).await;
            barrier.open();
            std::future::pending().await
        };
        let (first_end, second_end) = tokio::select! {
            biased;
            ends = async { tokio::join!(biased; run_first, run_second) } => ends,
            never = open_in_time => never,
        };

        let (first_end, second_end) = (first_end?, second_end?);
        let first_succeeded = first_end == CommandEnd::Exited(0);
        if second.weight(second_end) > self.weight(first_end) {
            *self = second;
            return Ok((second_end, first_succeeded));
        }
        Ok((first_end, first_succeeded))
    }

    /// Of two copies, the one with more weight speaks for both. One that leaves the work to the other
    /// may well exit with an error, but if either claims success, the work has to be done.
    fn weight(&self, end: CommandEnd) -> u8 {
        match end {
            CommandEnd::TimedOut(_) => 4,
            _ if matches!(self.left_behind, LeftBehind::Killed(_)) => 3,
            CommandEnd::Exited(0) if self.said_success != Some(false) => 2,
            CommandEnd::Exited(code) if claim_of_status(code) != Outcome::Failed => 1,
            _ => 0,
        }
    }
}
