//! Finds out whether the client takes 201 for an error, as Slack's SDK does.

use super::target::ClientCheck;
use crate::check::client::judge::not_tested::NotTested;
use crate::check::client::judge::result::Control;
use crate::core::error::Result;
use crate::core::study::meter::Meter;

impl ClientCheck {
    /// Makes the clean runs. If they fail after a 201, it makes them again with 200, and keeps that
    /// status for all later runs if it helps.
    pub async fn control_with_either_status(&mut self, meter: &dyn Meter) -> Result<Control> {
        let with_201 = self.control(meter).await?;
        if self.upstream.is_some() || !may_have_failed_on_201(&with_201) {
            return Ok(with_201);
        }
        self.replies.avoids_201 = true;
        let with_200 = self.control(meter).await?;
        // A job that gets further has another problem, and that is the one to report.
        if with_200.is_usable() || with_200.clean.writes.len() > with_201.clean.writes.len() {
            return Ok(with_200);
        }
        self.replies.avoids_201 = false;
        Ok(with_201)
    }
}

fn may_have_failed_on_201(control: &Control) -> bool {
    let calls = &control.trial.outline.calls;
    let got_201: u64 =
        calls.iter().filter(|(call, _)| call.status == Some(201)).map(|(_, times)| times).sum();
    match control.trial.not_tested {
        // It may retry without end. A job that only hangs is not given its whole time limit twice.
        Some(NotTested::TimedOut(_)) => got_201 > control.clean.expected_effects(),
        // A job that is unsteady could work the next time by chance.
        Some(NotTested::CleanRunsDiffer(..)) => false,
        _ => got_201 > 0 && !control.is_usable(),
    }
}
