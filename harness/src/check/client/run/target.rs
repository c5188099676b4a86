//! The user's command, and how to run it and read its calls.

use std::cell::RefCell;
use std::sync::Arc;

use retrylab_mock_service::Micros;

use super::settle::UpstreamCount;
use super::turns::Turns;
use crate::check::job::{CallFlag, Reader, Replies};
use crate::check::scripted_model::ModelScript;
use crate::check::wire::http::Endpoint;
use crate::check::wire::intercept::Interception;

pub struct ClientCheck {
    /// The program and its arguments, with their placeholders.
    pub command: Vec<String>,
    /// More variables that get the URL.
    pub url_variables: Vec<String>,
    pub timeout: Micros,
    /// The longest wait for anything that the command may or may not still do.
    pub patience: Micros,
    pub success_text: Option<String>,
    pub reader: Reader,
    pub replies: Replies,
    /// Each run strikes out those that one of its calls matches.
    pub unmatched_flags: RefCell<Vec<CallFlag>>,
    /// The user's own service, in place of the built-in one.
    pub upstream: Option<(Endpoint, UpstreamCount)>,
    pub model_script: Option<Arc<ModelScript>>,
    pub interception: Option<Arc<Interception>>,
    pub jobs: usize,
    pub turns: Turns,
}
