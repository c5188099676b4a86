//! Finds the idempotency key among a tool's parameters.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use crate::check::protocol::keys;
use crate::check::protocol::words_of;
use crate::core::input::word;

/// A name such as `dedupe_window_seconds` is about keys, and is not one.
const SETTINGS: &[&str] = &["window", "seconds", "expir", "policy", "strategy", "enabled"];

pub struct KeyParameter<'a> {
    pub name: &'a str,
    /// The names of the objects on the way to it, and its own, as in `options/key`.
    pub path: String,
    pub description: &'a str,
    /// Whether it is required, and every object on the way to it too.
    pub required: bool,
}

pub fn find<'a>(tool: &str, root: &'a Value) -> Option<KeyParameter<'a>> {
    let mut candidates = Vec::new();
    let mut queue = VecDeque::from([(root, true, None)]);
    // Each property that was met, with the index of its parent. A path for each would take far more room.
    let mut names: Vec<(&str, Option<usize>)> = Vec::new();
    let mut followed = HashSet::new();
    while let Some((schema, required, parent)) = queue.pop_front() {
        let listed = items(schema, "allOf").chain([schema]).flat_map(|part| items(part, "required"));
        let listed: HashSet<&str> = listed.filter_map(Value::as_str).collect();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let required = required && listed.contains(name.as_str());
            let index = names.len();
            names.push((name, parent));
            let described = [Some(property), referred(root, property)].into_iter().flatten();
            let description =
                described.filter_map(|schema| schema["description"].as_str()).next().unwrap_or_default();
            let may_be_key = !property["type"].as_str().is_some_and(|kind| word::same(kind, "boolean"))
                && property.get("properties").is_none();
            if may_be_key
                && !names_a_request(tool, name, description)
                && let Some(sign) = sign_of_key(name, description)
            {
                candidates.push((
                    sign,
                    index,
                    KeyParameter { name, path: String::new(), description, required },
                ));
            }
            queue.push_back((property, required, Some(index)));
        }
        let parts = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| items(schema, keyword));
        for part in parts.chain(schema.get("items")) {
            queue.push_back((part, required, parent));
        }
        // Each reference is followed once, because a schema may refer to itself.
        if let Some(target) = referred(root, schema)
            && followed.insert((schema["$ref"].as_str(), required))
        {
            queue.push_back((target, required, parent));
        }
    }
    let (_, index, key) = candidates.into_iter().min_by_key(|(sign, _, key)| (*sign, !key.required))?;
    let (mut path, mut next) = (Vec::new(), Some(index));
    while let Some((name, parent)) = next.map(|index| names[index]) {
        path.push(name);
        next = parent;
    }
    path.reverse();
    Some(KeyParameter { path: path.join("/"), ..key })
}

/// What suggests that a parameter is the key. The surer sign comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    NameSaysSo,
    UsualNameOrDescription,
}

fn sign_of_key(name: &str, description: &str) -> Option<Sign> {
    let name = name.to_lowercase().replace(['_', '-', ' '], "");
    let opening = description.split_whitespace().take(5).collect::<Vec<_>>().join(" ").to_lowercase();
    if name.ends_with("ttl") || SETTINGS.iter().any(|setting| name.contains(setting)) {
        None
    } else if keys::speaks_of_keys(&name) {
        Some(Sign::NameSaysSo)
    } else if keys::may_be_key(&name)
        || opening.contains("idempotency key")
        || opening.contains("idempotency token")
    {
        Some(Sign::UsualNameOrDescription)
    } else {
        None
    }
}

/// Whether the parameter is the ID of a request that the tool works on, as in `approve_access_request`.
fn names_a_request(tool: &str, name: &str, description: &str) -> bool {
    let is_about_requests = words_of(tool).iter().any(|word| word == "request" || word == "requests");
    let speaks_of_retries = ["idempoten", "dedup", "duplicate", "retry", "retries"]
        .iter()
        .any(|sign| description.to_lowercase().contains(sign));
    words_of(name) == ["request", "id"] && is_about_requests && !speaks_of_retries
}

fn items<'a>(schema: &'a Value, keyword: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    schema[keyword].as_array().into_iter().flatten()
}

fn referred<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}
