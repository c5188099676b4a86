//! Finds the calls that are named like reads, and that the clean runs give reason to doubt.
//!
//! A read can only ask for what exists. So an ID that is new in each run, and that no write of the job
//! has, suggests that the call makes something. Such a call gets faults, and a repeat of it is no pass.

use std::collections::HashSet;

use super::request::{CallRole, JobRequest};
use super::run::JobCall;
use super::shape;
use crate::check::protocol::content::last_name;
use crate::check::protocol::{READS_BY_NAME, words_of};

/// A member with one of these in its name is about the request, and is new each time in a read too.
const ABOUT_THE_REQUEST: [&str; 9] =
    ["request", "trace", "span", "correlation", "nonce", "session", "token", "cursor", "time"];

/// For each call of the `second` clean run, whether it is in doubt.
pub(super) fn doubted_reads(first: &[JobCall], second: &[JobCall]) -> Vec<bool> {
    let is_guessed = |call: &JobCall| call.request.role == CallRole::Harmless(READS_BY_NAME);
    if !second.iter().any(is_guessed) {
        return vec![false; second.len()];
    }
    let writes = second.iter().filter(|call| call.request.is_write());
    let known: HashSet<&[u8]> = first.iter().chain(writes).flat_map(|call| ids(&call.request)).collect();
    second.iter().map(|call| is_guessed(call) && ids(&call.request).any(|id| !known.contains(id))).collect()
}

fn ids(request: &JobRequest) -> impl Iterator<Item = &[u8]> {
    let is_about_the_request =
        |name: &str| words_of(last_name(name)).iter().any(|word| ABOUT_THE_REQUEST.contains(&&**word));
    let members = request.content.members.iter().filter(move |(name, _)| !is_about_the_request(name));
    let others = [request.operation.path.as_bytes(), request.key_text().unwrap_or_default().as_bytes()];
    members.map(|(_, value)| value).chain(others).flat_map(shape::split).filter(|word| shape::is_random(word))
}
