//! OAuth 2: a request for a token.

use std::sync::Arc;

use http::Method;
use serde_json::json;

use super::call::{Call, Harmless, Incoming, Protocol};

pub(super) const PROTOCOL: Protocol = Protocol { recognise, ..Protocol::DEFAULT };

const GRANT_TYPES: [&str; 4] = ["client_credentials", "refresh_token", "authorization_code", "password"];

#[derive(Debug)]
struct TokenRequest;

fn recognise(request: &Incoming) -> Option<Arc<dyn Call>> {
    let grant = request.content.text("/grant_type").or(request.content.text("?grant_type"));
    let ends_in_token = request.path.trim_end_matches('/').ends_with("token");
    let asks_for_token = match grant {
        Some(grant) => ends_in_token || GRANT_TYPES.contains(&grant) || grant.starts_with("urn:"),
        None => ends_in_token && request.path.contains("/oauth"),
    };
    if asks_for_token && request.method == Method::POST { Some(Arc::new(TokenRequest)) } else { None }
}

impl Call for TokenRequest {
    fn harmless(&self) -> Option<Harmless> {
        Some(Harmless::Token)
    }

    fn harmless_reply(&self, serial: u64) -> Option<String> {
        let token = format!("retrylab-token-{serial}");
        Some(json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600}).to_string())
    }
}
