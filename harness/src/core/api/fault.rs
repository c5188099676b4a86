//! `/api/fault`: one row of the page's fault editor, as a sentence or with the field that is wrong.

use serde::Serialize;

use super::query::Query;
use super::reply::{to_json, without_flags};
use crate::core::error::Result;
use crate::core::report::views::fault_words::rule_sentence;
use crate::core::study::scenario::rule;

#[derive(Serialize)]
struct FaultJson {
    /// The rule in words, or what is wrong with it.
    text: String,
    bad_field: Option<&'static str>,
}

pub(super) fn answer(query: &Query) -> Result<String> {
    query.allow(&["on", "call", "fault", "options"])?;
    let [on, call, fault, options] =
        ["on", "call", "fault", "options"].map(|name| query.get(name).unwrap_or_default());
    // Each of these adds one field to the last, so the first that fails names the field at fault.
    let stages = [
        ("fault", format!("{on}:1:{fault}")),
        ("call", format!("{on}:{call}:{fault}")),
        ("options", format!("{on}:{call}:{fault}={options}")),
    ];
    let mut text = String::new();
    for (field, shorthand) in stages {
        match rule::parse(&shorthand).map_err(without_flags) {
            Ok(rule) => text = rule_sentence(&rule),
            Err(error) => return to_json(FaultJson { text: error.to_string(), bad_field: Some(field) }),
        }
    }
    to_json(FaultJson { text, bad_field: None })
}
