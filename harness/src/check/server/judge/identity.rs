//! Finds the ID of the new item in a reply of unknown shape, and tells replies apart.

use bytes::Bytes;
use http::Response;
use http::header::LOCATION;
use serde_json::{Map, Value};

use crate::check::job::id::IdKind;

type Object = Map<String, Value>;

/// These change with every reply, a replayed one too.
const PER_REQUEST: &[&str] = &["request", "trace", "span", "correlation"];

/// Looks in the object that holds the marker, then at the top of the body, then anywhere in it, and
/// last in the `Location` header. Where several members could be the item's own ID, they are joined,
/// because together they differ whenever that one does.
pub fn item_id(reply: &Response<Bytes>, marker: &str) -> Option<String> {
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    let all = objects(&body);
    let holds_marker =
        |object: &&Object| object.values().filter_map(Value::as_str).any(|text| text.contains(marker));
    let item: Vec<&Object> = all.iter().copied().filter(holds_marker).take(1).collect();
    let location = || Some(reply.headers().get(LOCATION)?.to_str().ok()?.to_owned());
    joined(&item, is_plain_id)
        .or_else(|| joined(body.as_object().as_slice(), is_plain_id))
        .or_else(|| joined(&all, |name| is_plain_id(name) || is_named_id(name)))
        .or_else(location)
}

/// The ID in the text of a tool's result: as in a body if it is JSON, and else its first word that may
/// be an ID and is nothing that we sent.
pub fn id_in_text(text: &str, marker: &str, key: &str) -> Option<String> {
    if text.trim_start().starts_with(['{', '[']) {
        return item_id(&Response::new(Bytes::from(text.to_owned())), marker);
    }
    let is_id = |word: &&str| may_be_id(word) && !word.contains(marker) && !word.contains(key);
    words(text).into_iter().find(is_id).map(str::to_owned)
}

/// Whether the text of a reply names the item that has `id`.
pub fn mentions(reply: &str, id: &str) -> bool {
    let own = id.rsplit('/').next().unwrap_or(id);
    if own.chars().all(is_in_word) { words(reply).contains(&own) } else { reply.contains(own) }
}

/// Whether two replies say the same but for their IDs and numbers. `id` is that of the item in `known`.
pub fn is_worded_like(reply: &str, known: &str, id: Option<&str>) -> bool {
    let is_id = |word: &str| id.is_some_and(|id| words(id).contains(&word));
    let (ours, theirs) = (words(reply), words(known));
    ours.len() == theirs.len()
        && ours
            .iter()
            .zip(&theirs)
            .all(|(ours, theirs)| ours == theirs || may_be_id(ours) || may_be_id(theirs) || is_id(theirs))
}

fn may_be_id(word: &str) -> bool {
    IdKind::of(word).is_some()
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || "-_".contains(letter)
}

fn words(text: &str) -> Vec<&str> {
    text.split(|letter| !is_in_word(letter)).filter(|word| !word.is_empty()).collect()
}

/// Every object in `value`, the outermost first.
fn objects(value: &Value) -> Vec<&Object> {
    match value {
        Value::Object(members) => {
            std::iter::once(members).chain(members.values().flat_map(objects)).collect()
        }
        Value::Array(items) => items.iter().flat_map(objects).collect(),
        _ => Vec::new(),
    }
}

fn joined(objects: &[&Object], wanted: fn(&str) -> bool) -> Option<String> {
    let members = objects.iter().copied().flatten().filter(|(name, _)| wanted(name));
    let ids: Vec<String> = members
        .filter_map(|(_, value)| {
            value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
        })
        .collect();
    if ids.is_empty() { None } else { Some(ids.join("/")) }
}

fn is_plain_id(name: &str) -> bool {
    ["id", "_id", "uuid"].iter().any(|plain| name.eq_ignore_ascii_case(plain))
}

fn is_named_id(name: &str) -> bool {
    ["_id", "Id", "ID"].iter().any(|ending| name.ends_with(ending))
        && !PER_REQUEST.iter().any(|word| name.to_lowercase().starts_with(word))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_item_is_told_from_its_envelope_and_its_neighbours() {
        for (body, id) in [
            (r#"{"id": "reply-9", "result": {"id": "T1", "subject": "a MARK"}}"#, "T1"),
            (r#"{"customer": {"id": 7}, "order": {"id": "T1", "subject": "MARK"}}"#, "T1"),
            (r#"{"id": 1, "owner": {"id": 7}}"#, "1"),
            (r#"{"project_id": 7, "ticketId": "T1", "request_id": "r"}"#, "7/T1"),
            (r#"{"data": [{"uuid": "T1"}]}"#, "T1"),
            ("created", "/tickets/1"),
        ] {
            let reply = http::Response::builder().header("location", "/tickets/1").body(body.into()).unwrap();
            assert_eq!(super::item_id(&reply, "MARK").as_deref(), Some(id));
        }
    }
}
