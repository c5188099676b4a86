//! Tells from the words of a tool's result whether it is an error. Most APIs have no place to say so.

use http::StatusCode;
use serde_json::Value;

use crate::check::protocol::words_of;

/// Only the start of a result says how the call went. The rest may be any data.
const MAX_CHARS_READ: usize = 400;
const ERROR_WORDS: [&str; 4] = ["error", "errors", "exception", "traceback"];
/// HTTP clients, and people, use these for a call that went wrong. So do some successes, as in "0 failed".
#[rustfmt::skip]
const TROUBLE_WORDS: &[&str] = &[
    "aborted", "again", "broken", "canceled", "cancelled", "cannot", "closed", "conflict", "couldn",
    "deadline", "denied", "disconnected", "down", "econnreset", "eof", "err", "expecting", "fail", "failed",
    "failure", "gateway", "hang", "incomplete", "interrupted", "invalid", "later", "not", "problem",
    "refused", "rejected", "reset", "retry", "sorry", "terminated", "timed", "timeout", "unable",
    "unavailable", "unexpected", "unknown", "unreachable", "unsuccessful", "wrong",
];
/// After one of these, a number from 400 to 599 is an HTTP status, and no time or count.
const BEFORE_A_STATUS: [&str; 8] =
    ["status", "code", "http", "got", "received", "returned", "response", "with"];
const BLANKS: [&str; 6] = ["", "none", "null", "nil", "undefined", "false"];
/// Frameworks wrap what a tool returned in a member of one of these names.
const WRAPPERS: [&str; 7] = ["result", "output", "response", "content", "text", "value", "body"];
/// These say how a call went.
const STATUS_MEMBERS: [&str; 7] = ["status", "statuscode", "code", "state", "outcome", "message", "detail"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ErrorSign {
    None,
    /// It is empty, `null` or the like. Many tools return that when all is well, and some when it is not.
    Blank,
    /// It is an error, unless the tool says the same when all is well.
    Trouble,
    Error,
}

/// What `text` says about its call. A tool may repeat its `arguments`, and words in those say nothing.
pub(super) fn sign_in(text: &str, arguments: &Value) -> ErrorSign {
    let mut echoes = Vec::new();
    collect_strings(arguments, &mut echoes);
    sign_in_text(text, &echoes)
}

fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        // A shorter one could be a part of any word.
        Value::String(text) if text.len() > 3 => strings.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, strings)),
        Value::Object(members) => members.values().for_each(|member| collect_strings(member, strings)),
        _ => {}
    }
}

fn sign_in_text(text: &str, echoes: &[&str]) -> ErrorSign {
    if BLANKS.contains(&&*text.trim().to_lowercase()) {
        return ErrorSign::Blank;
    }
    if let Ok(json) = serde_json::from_str(text) {
        return sign_in_json(&json, echoes);
    }
    let own_text = echoes.iter().fold(text.to_owned(), |text, echo| text.replace(echo, " it "));
    let start: String = own_text.chars().take(MAX_CHARS_READ).collect();
    let words = words_of(&start);
    let is_error_word = |word: &String| ERROR_WORDS.contains(&&**word);
    // As in "Error: …", "KeyError: 'id'" and "An error occurred", but not "No error" or "0 errors".
    let is_denied = words.first().is_some_and(|first| first == "no" || first.parse::<u64>().is_ok());
    if words.iter().take(2).any(|word| is_error_word(word) && word != "errors") && !is_denied {
        return ErrorSign::Error;
    }
    let is_trouble = |word: &String| is_error_word(word) || TROUBLE_WORDS.contains(&&**word);
    if words.iter().any(is_trouble) || names_an_error_status(&words) {
        ErrorSign::Trouble
    } else {
        ErrorSign::None
    }
}

/// As "503", "status 503" and "Too Many Requests" do.
fn names_an_error_status(words: &[String]) -> bool {
    let spaced = format!(" {} ", words.join(" "));
    let mut phrases = (400..600).filter_map(|code| StatusCode::from_u16(code).ok()?.canonical_reason());
    words.first().is_some_and(|first| is_error_status(first))
        || words.windows(2).any(|pair| BEFORE_A_STATUS.contains(&&*pair[0]) && is_error_status(&pair[1]))
        || phrases.any(|phrase| spaced.contains(&format!(" {} ", phrase.to_lowercase())))
}

fn sign_in_json(json: &Value, echoes: &[&str]) -> ErrorSign {
    let signs: Vec<ErrorSign> = match json {
        Value::Null | Value::Bool(false) => return ErrorSign::Blank,
        // JavaScript writes an Error as JSON in this way.
        Value::Object(members) if members.is_empty() => return ErrorSign::Blank,
        Value::Number(number) if is_error_status(&number.to_string()) => return ErrorSign::Trouble,
        Value::String(text) => return sign_in_text(text, echoes),
        // The blocks of an MCP result. A list of anything else is data.
        Value::Array(items) => items
            .iter()
            .filter(|item| item["type"] == "text")
            .map(|item| sign_in_json(item, echoes))
            .collect(),
        Value::Object(members) => members
            .iter()
            .map(|(name, value)| sign_in_member(&words_of(name).concat(), value, echoes))
            .collect(),
        Value::Bool(true) | Value::Number(_) => Vec::new(),
    };
    signs.into_iter().max().unwrap_or(ErrorSign::None)
}

fn sign_in_member(name: &str, value: &Value, echoes: &[&str]) -> ErrorSign {
    let is_set = !["null", "false", "0", "\"\"", "[]", "{}"].contains(&&*value.to_string());
    match name {
        "error" | "iserror" | "exception" if is_set => ErrorSign::Error,
        "errors" | "err" | "errormessage" | "errorcode" | "failed" | "failure" if is_set => {
            ErrorSign::Trouble
        }
        "ok" | "success" | "succeeded" if *value == false => ErrorSign::Trouble,
        _ if WRAPPERS.contains(&name) => sign_in_json(value, echoes),
        // It may be the status of something that the tool has only looked up.
        _ if STATUS_MEMBERS.contains(&name) && is_set => sign_in_json(value, echoes).min(ErrorSign::Trouble),
        _ => ErrorSign::None,
    }
}

fn is_error_status(word: &str) -> bool {
    word.len() == 3 && matches!(word.parse(), Ok(400..=599))
}
