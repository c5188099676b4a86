//! Finds the idempotency key among a tool's parameters.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

/// In lower case, without `_` and `-`. Any name with "idempoten" or "dedup" in it counts too.
const USUAL_NAMES: &[&str] = &[
    "requestid",
    "xrequestid",
    "requestkey",
    "requesttoken",
    "requestuuid",
    "clienttoken",
    "clientrequestid",
    "clientrequesttoken",
    "clientmutationid",
];

/// A name such as `dedupe_window_seconds` is about keys, and is not one.
const SETTINGS: &[&str] = &["window", "seconds", "expir", "policy", "strategy", "enabled"];

pub(super) struct KeyParameter<'a> {
    pub name: &'a str,
    pub description: &'a str,
    /// So is every object on the way to it.
    pub required: bool,
}

pub(super) fn find(root: &Value) -> Option<KeyParameter<'_>> {
    let mut candidates = Vec::new();
    let mut queue = VecDeque::from([(root, true)]);
    let mut followed = HashSet::new();
    while let Some((schema, required)) = queue.pop_front() {
        let listed = items(schema, "allOf").chain([schema]).flat_map(|part| items(part, "required"));
        let listed: HashSet<&str> = listed.filter_map(Value::as_str).collect();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let required = required && listed.contains(name.as_str());
            let described = [Some(property), referred(root, property)].into_iter().flatten();
            let description =
                described.filter_map(|schema| schema["description"].as_str()).next().unwrap_or_default();
            let may_be_key = property["type"] != "boolean" && property.get("properties").is_none();
            if let Some(doubt) = doubt(name, description).filter(|_| may_be_key) {
                candidates.push((doubt, KeyParameter { name, description, required }));
            }
            queue.push_back((property, required));
        }
        let parts = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| items(schema, keyword));
        let target = referred(root, schema).filter(|_| followed.insert((schema["$ref"].as_str(), required)));
        queue.extend(parts.chain(schema.get("items")).chain(target).map(|part| (part, required)));
    }
    candidates.into_iter().min_by_key(|(doubt, key)| (*doubt, !key.required)).map(|(_, key)| key)
}

/// How unsure it is that a parameter is the key, or `None` if nothing suggests so.
fn doubt(name: &str, description: &str) -> Option<u8> {
    let name = name.to_lowercase().replace(['_', '-', ' '], "");
    let opening = description.split_whitespace().take(5).collect::<Vec<_>>().join(" ").to_lowercase();
    if name.ends_with("ttl") || SETTINGS.iter().any(|setting| name.contains(setting)) {
        None
    } else if name.contains("idempoten") || name.contains("dedup") {
        Some(0)
    } else if USUAL_NAMES.contains(&&*name)
        || opening.contains("idempotency key")
        || opening.contains("idempotency token")
    {
        Some(1)
    } else {
        None
    }
}

fn items<'a>(schema: &'a Value, keyword: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    schema[keyword].as_array().into_iter().flatten()
}

fn referred<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}
