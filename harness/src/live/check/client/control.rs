//! The control: the run without faults, which has to work before any other run means anything.

use std::collections::HashSet;

use retrylab_mock_service::{CallKind, Event};

use super::ClientCheck;
use crate::error::Result;
use crate::live::http::Connection;
use crate::model::outcome::Outcome;
use crate::model::trace::{Run, Step};
use crate::study::client_check::{NotTested, Trial};

impl ClientCheck {
    pub async fn control(&self) -> Result<Trial> {
        let trial = self.trial(&[]).await?;
        let upstream_failed =
            trial.run.trace.iter().any(|(_, step)| matches!(step, Step::Unseen(_, Event::UpstreamFailed)));
        // The client is not to blame for a service that is down. Connecting again gives the real cause.
        if upstream_failed && let Some(upstream) = &self.service.upstream {
            Connection::open_within(upstream, self.timeout).await?;
        }
        Ok(Trial { not_tested: trial.not_tested.or(why_unusable(&trial.run)), mistake: None, ..trial })
    }
}

fn why_unusable(control: &Run) -> Option<NotTested> {
    let mut submit_paths = HashSet::new();
    let mut is_redirected = false;
    for (_, step) in &control.trace {
        match step {
            Step::Sent { call, path, .. } if call.kind == CallKind::Submit => {
                submit_paths.insert(path);
            }
            // After these the write is sent again, to the service's own address. 302 and 303 follow a write.
            Step::Answered { call, code: 301 | 307 | 308, .. } if call.kind == CallKind::Submit => {
                is_redirected = true;
            }
            _ => {}
        }
    }
    let claims_success = matches!(control.tally.outcome, Outcome::Verified | Outcome::Reported);
    if submit_paths.is_empty() {
        Some(NotTested::NoSubmit)
    } else if control.tally.tickets > 1 {
        Some(NotTested::ControlWroteMany)
    } else if is_redirected {
        Some(NotTested::ControlRedirected)
    } else if submit_paths.len() > 1 {
        Some(NotTested::ControlSubmitsElsewhere)
    } else if !claims_success {
        Some(NotTested::ControlFailed)
    } else if control.tally.tickets == 0 {
        Some(NotTested::ControlWroteNothing)
    } else {
        None
    }
}
