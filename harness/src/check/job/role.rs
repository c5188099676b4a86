//! Decides whether a request writes. A POST or a PATCH does, unless it is known not to.
//!
//! A write that is taken for harmless could repeat unseen, so each rule here is narrow.

use super::Rpc;
use super::body::Content;
use super::operation::JobOperation;
use crate::check::mcp::message;
use crate::core::input::word::words_of;

const GRANT_TYPES: [&str; 4] = ["client_credentials", "refresh_token", "authorization_code", "password"];
const READING_VERBS: [&str; 3] = ["get", "list", "describe"];
/// With one of these in it, a name that starts as a read does more: `GetOrCreateUser`.
const SECOND_ACTION: [&str; 8] = ["or", "and", "create", "update", "delete", "set", "put", "insert"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallRole {
    Write,
    Harmless(Harmless),
}

/// Why a call may be repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harmless {
    /// GET, HEAD or OPTIONS.
    Read,
    /// PUT or DELETE, which HTTP defines as safe to repeat.
    Idempotent,
    Token,
    GraphQlQuery,
    ReadingRpc,
    /// Its definition says so.
    ReadOnlyTool,
    Model(ModelApi),
    /// `--harmless` names it.
    Declared,
    /// It would be a write, but `--submit` leaves it out.
    LeftOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelApi {
    ChatCompletions,
    Messages,
    Other,
}

/// What a request is when no flag names it.
pub(super) fn guess(operation: &JobOperation, rpc: Option<&Rpc>, content: &Content) -> CallRole {
    let harmless = match &*operation.method {
        "PUT" | "DELETE" => Harmless::Idempotent,
        "POST" | "PATCH" => match harmless_post(&operation.path, rpc, content) {
            Some(harmless) if operation.method == "POST" => harmless,
            _ => return CallRole::Write,
        },
        _ => Harmless::Read,
    };
    CallRole::Harmless(harmless)
}

fn harmless_post(path: &str, rpc: Option<&Rpc>, content: &Content) -> Option<Harmless> {
    let reads = match rpc {
        Some(Rpc::GraphQl { is_mutation, .. }) => {
            return if *is_mutation { None } else { Some(Harmless::GraphQlQuery) };
        }
        Some(Rpc::JsonBatch(names)) => names.iter().all(|name| name_reads(name)),
        Some(rpc) => name_reads(&rpc.name()),
        None if asks_for_token(path, content) => return Some(Harmless::Token),
        None => match model_api(path, content) {
            Some(api) => return Some(Harmless::Model(api)),
            None => name_in_path(path).is_some_and(name_reads),
        },
    };
    if reads { Some(Harmless::ReadingRpc) } else { None }
}

fn asks_for_token(path: &str, content: &Content) -> bool {
    let grant = content.text("/grant_type").or(content.text("?grant_type"));
    let ends_in_token = path.trim_end_matches('/').ends_with("token");
    match grant {
        Some(grant) => ends_in_token || GRANT_TYPES.contains(&grant) || grant.starts_with("urn:"),
        None => ends_in_token && path.contains("/oauth"),
    }
}

fn model_api(path: &str, content: &Content) -> Option<ModelApi> {
    let names_a_model = content.members.contains_key("/model");
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
    let is_bedrock = path.starts_with("/model/")
        && ends_in(&["/converse", "/converse-stream", "/invoke", "/invoke-with-response-stream"]);
    let is_gemini = ends_in(&[":generateContent", ":streamGenerateContent", ":embedContent", ":countTokens"]);
    // A chat service has `/messages` too, so these paths count only with a model in the body.
    let needs_model =
        ["/completions", "/embeddings", "/responses", "/count_tokens", "/api/chat", "/api/generate"];
    if path.ends_with("/chat/completions") {
        Some(ModelApi::ChatCompletions)
    } else if path.ends_with("/messages") && names_a_model && content.members.contains_key("/messages/0/role")
    {
        Some(ModelApi::Messages)
    } else if is_bedrock || is_gemini || (names_a_model && ends_in(&needs_model)) {
        Some(ModelApi::Other)
    } else {
        None
    }
}

/// The name in `/pkg.Service/GetUser`, `/api/users.list` or `/v1/queue:getIamPolicy`. A plain
/// `/list` may be a shopping list, so it is none.
fn name_in_path(path: &str) -> Option<&str> {
    let last = path.rsplit('/').next()?;
    match last.rsplit_once(['.', ':']) {
        Some((_, name)) => Some(name),
        None if last.starts_with(|first: char| first.is_ascii_uppercase()) => Some(last),
        None => None,
    }
}

fn name_reads(name: &str) -> bool {
    if message::is_housekeeping_method(name) {
        return true;
    }
    let mut words = words_of(name.rsplit(['.', '/', ' ']).next().unwrap_or(name));
    // These come before the verb, as in `BatchGetItem` and `eth_getBalance`.
    if words.first().is_some_and(|first| ["batch", "transact", "admin", "eth"].contains(&&**first)) {
        words.remove(0);
    }
    match &words[..] {
        [only] if only == "query" || only == "scan" => true,
        [verb, rest @ ..] => {
            READING_VERBS.contains(&&**verb) && !rest.iter().any(|word| SECOND_ACTION.contains(&&**word))
        }
        [] => false,
    }
}
