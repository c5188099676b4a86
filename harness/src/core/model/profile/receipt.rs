//! The record that the `agentic` strategy leaves of what it observed.

use std::fmt::Display;
use std::time::{Duration, UNIX_EPOCH};

use retrylab_mock_service::{Micros, SECOND};
use serde::Serialize;

use super::Action;
use super::evidence::Binding;
use crate::core::model::outcome::{Ending, Outcome};

/// The end of the year 9999, after which a time has no RFC 3339 form.
const LAST_INSTANT: Micros = 253_402_300_799 * SECOND;

/// The members are fixed by the Agentic Action Profile.
#[derive(Clone, Debug, Serialize)]
pub struct Receipt {
    pub agentic: String,
    pub request_id: String,
    pub action_id: String,
    pub origin: String,
    pub outcome: &'static str,
    pub observed_at: String,
    pub resource_id: Option<String>,
    pub reason: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<ReceiptEvidence>,
    /// Its origin was never called, and its time is virtual. Reports say so beside it, as it is no member.
    #[serde(skip)]
    pub is_simulated: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReceiptEvidence {
    pub url: String,
    pub resource_id: String,
    pub request_id: String,
    pub state: String,
    pub matched: Vec<Binding>,
}

impl Receipt {
    /// `epoch` is the Unix time at which the client's clock stood at zero.
    pub fn new<Id: Display>(action: &Action, request_id: &Id, ending: &Ending<Id>, epoch: Micros) -> Self {
        let observed_at =
            UNIX_EPOCH + Duration::from_micros(epoch.saturating_add(ending.at).min(LAST_INSTANT));
        let evidence = ending.proof.as_ref().map(|proof| ReceiptEvidence {
            url: format!("{}{}", action.origin, action.verify.path(&proof.resource_id.to_string())),
            resource_id: proof.resource_id.to_string(),
            request_id: request_id.to_string(),
            state: match proof.matched.state {
                Some(index) => action.evidence.success_values[index].clone(),
                None => String::new(),
            },
            matched: action.evidence.bindings[..proof.matched.inputs].to_vec(),
        });
        Self {
            agentic: action.version.clone(),
            request_id: request_id.to_string(),
            action_id: action.id.clone(),
            origin: action.origin.clone(),
            outcome: match ending.outcome() {
                Outcome::Verified => "succeeded",
                Outcome::Failed => "failed",
                Outcome::Pending => "pending",
                Outcome::Unknown | Outcome::Reported | Outcome::NeedsApproval => "unknown",
            },
            observed_at: humantime::format_rfc3339_millis(observed_at).to_string(),
            resource_id: evidence.as_ref().map(|evidence| evidence.resource_id.clone()),
            reason: ending.reason.text(),
            evidence,
            is_simulated: false,
        }
    }

    pub fn heading(&self) -> &'static str {
        if self.is_simulated { "Receipt (simulated)" } else { "Receipt" }
    }
}
