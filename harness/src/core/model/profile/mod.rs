//! The Agentic Action Profile: an `agentic.json`, bound to its OpenAPI document and to one input.
//!
//! All checking happens while the documents are read, so a strategy can trust an [`Action`]. A reference
//! to another document is never fetched. The built-in profile binds to these three calls:
//!
//! ```text
//! submit  POST /tickets
//! status  GET  /requests/{requestId}
//! verify  GET  /tickets/{ticketId}
//! ```

mod action;
mod evidence;
mod manifest;
mod openapi;
mod receipt;
mod route;
mod schema;

pub use action::{Action, Recovery};
pub use evidence::{Evidence, Mismatch, Part, Resource, same_json};
pub use manifest::Profile;
pub use receipt::Receipt;
use retrylab_mock_service::{OPENAPI, PROFILE};
pub use route::Route;
pub use schema::warnings;
use serde_json::{Value, json};

use crate::core::error::Result;
use crate::core::input::Source;

pub const MAX_PROFILE_BYTES: usize = 64 << 10;
pub const MAX_OPENAPI_BYTES: usize = 256 << 10;

/// What every simulated client asks for.
pub const DEMO_SUBJECT: &str = "Printer on fire";

pub fn demo_input() -> Value {
    json!({"subject": DEMO_SUBJECT})
}

impl Action {
    /// The first action of a profile, with the demo input. `None` is the built-in document.
    pub fn for_demo(profile: Option<Source>, openapi: Option<Source>) -> Result<Self> {
        let built_in =
            |name: &str, text: &str| Source { name: format!("built-in {name}"), text: text.to_owned() };
        let profile = profile.unwrap_or_else(|| built_in("agentic.json", PROFILE));
        let openapi = openapi.unwrap_or_else(|| built_in("openapi.json", OPENAPI));
        Profile::read(&profile.json()?)?.action(None)?.bind(&openapi, &demo_input())
    }
}
