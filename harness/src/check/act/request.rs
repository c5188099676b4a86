//! What `act` is asked to do, whether by flags or by the compatibility runner.

use std::path::PathBuf;

use hyper::HeaderMap;
use retrylab_mock_service::{Micros, SECOND};
use serde_json::Value;

use crate::check::wire::http::Endpoint;
use crate::core::error::{Error, Result};
use crate::core::input::Source;

pub const MAX_INPUT_BYTES: usize = 16 << 10;
/// For connecting and for fetching documents, before the profile's own timeout is of use.
pub const SETUP_TIMEOUT: Micros = 10 * SECOND;

pub struct Request {
    pub profile: Location,
    /// Without it, the document that the profile names is fetched.
    pub openapi: Option<Source>,
    pub action: Option<String>,
    pub input: Source,
    pub request_id: String,
    pub ledger: PathBuf,
    /// For the profile's origin alone.
    pub headers: HeaderMap,
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Connects before it saves a new request, so that a server that is down does not use the ID up.
    Careful,
    /// For the compatibility runner, which wants a receipt whatever happens, or a crash.
    Adapter { crash_after_submit: bool },
}

pub enum Location {
    Given(Source),
    Url(Endpoint),
}

impl Request {
    /// Checks the request ID and the input, and returns the input as JSON.
    pub fn checked_input(&self) -> Result<Value> {
        let id = &self.request_id;
        if !(8..=128).contains(&id.len())
            || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        {
            return Err(Error::new("the request ID must be 8 to 128 letters, digits, `_` or `-`"));
        }
        let input = self.input.json_value()?;
        if !input.is_object() {
            return Err(Error::new("the input must be a JSON object"));
        }
        Ok(input)
    }
}
