//! A request's content as a flat list of named values, whatever its syntax.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::Value;

use crate::core::input::word::clip;

/// A longer name is cut, so that a huge one is not copied into each member below it.
const MAX_NAME_CHARS: usize = 100;
/// What lies deeper is one value, for the same reason.
const MAX_POINTER_BYTES: usize = 500;
/// The name of the one member of a body that has no members of its own.
const WHOLE_BODY: &str = "the body";

/// Each value by its name: a JSON Pointer such as `/items/0/id`, or `?page` for the query.
pub type Members = BTreeMap<String, Bytes>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Empty,
    Json,
    Form,
    Multipart,
    Other,
}

#[derive(Clone, Debug)]
pub struct Content {
    pub syntax: Syntax,
    pub members: Members,
}

/// A member that a retry changed. `None` stands for a member that is not there.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub member: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Content {
    /// `json` is the body, if it parses as JSON. Many clients send JSON under another media type.
    pub fn read(query: &str, media_type: &str, body: &Bytes, json: Option<&Value>) -> Self {
        let mut members = Members::new();
        add_form(&mut members, '?', query.as_bytes());
        let looks_like_json = body.starts_with(b"{") || body.starts_with(b"[");
        let syntax = if body.is_empty() {
            Syntax::Empty
        } else if let Some(json) = json {
            add_json(&mut members, String::new(), json);
            Syntax::Json
        } else if add_parts(&mut members, media_type, body) {
            Syntax::Multipart
        } else if media_type.to_lowercase().contains("urlencoded") && !looks_like_json {
            add_form(&mut members, '/', body);
            Syntax::Form
        } else {
            members.insert(WHOLE_BODY.to_owned(), body.clone());
            Syntax::Other
        };
        Self { syntax, members }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.members.get(name)?).ok()
    }

    /// The names of the members that have a value. The query counts only where there is no body,
    /// because beside a body it holds options.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        let counts = |name: &str| self.syntax == Syntax::Empty || !name.starts_with('?');
        self.members
            .iter()
            .filter(move |(name, value)| counts(name) && !value.is_empty())
            .map(|(name, _)| &**name)
    }

    /// Whether this is `whole` with its start or its end gone, as a half-read stream gives it.
    pub fn is_cut_from(&self, whole: &Self) -> bool {
        match (whole.syntax, self.syntax) {
            (Syntax::Json | Syntax::Multipart, Syntax::Other) => true,
            (Syntax::Other, Syntax::Other) | (Syntax::Multipart, Syntax::Multipart) => {
                self.members.iter().any(|(name, part)| {
                    whole.members.get(name).is_some_and(|whole| {
                        !name.starts_with('?')
                            && (1..whole.len()).contains(&part.len())
                            && (whole.starts_with(part) || whole.ends_with(part))
                    })
                })
            }
            _ => false,
        }
    }

    pub fn differences_from(&self, before: &Self) -> Vec<Difference> {
        let text = |value: Option<&Bytes>| value.map(|value| clip(&String::from_utf8_lossy(value), 200));
        let removed = before.members.keys().filter(|name| !self.members.contains_key(*name));
        let mut differences = Vec::new();
        for name in self.members.keys().chain(removed) {
            let (old, new) = (before.members.get(name), self.members.get(name));
            if old != new {
                differences.push(Difference { member: name.clone(), before: text(old), after: text(new) });
            }
        }
        differences
    }
}

/// The last part of a member's name: `id` for `/items/0/id`, `?id` and `/order[id]`.
pub fn last_name(member: &str) -> &str {
    member.trim_end_matches(']').rsplit(['/', '?', '[', '.']).next().unwrap_or(member)
}

fn add_json(members: &mut Members, pointer: String, value: &Value) {
    match value {
        Value::Object(_) | Value::Array(_) if pointer.len() > MAX_POINTER_BYTES => {
            add(members, pointer, value.to_string().into());
        }
        Value::Object(object) if !object.is_empty() => {
            for (name, inner) in object {
                let name = clip(name, MAX_NAME_CHARS).replace('~', "~0").replace('/', "~1");
                add_json(members, format!("{pointer}/{name}"), inner);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                add_json(members, format!("{pointer}/{index}"), item);
            }
        }
        Value::String(text) => add(members, pointer, text.clone().into()),
        Value::Number(_) | Value::Bool(_) => add(members, pointer, value.to_string().into()),
        Value::Null | Value::Object(_) | Value::Array(_) => add(members, pointer, Bytes::new()),
    }
}

fn add_form(members: &mut Members, prefix: char, form: &[u8]) {
    for (name, value) in form_urlencoded::parse(form) {
        add(members, format!("{prefix}{name}"), value.into_owned().into());
    }
}

/// Returns whether `body` is a whole multipart body.
fn add_parts(members: &mut Members, media_type: &str, body: &Bytes) -> bool {
    let Some((_, rest)) = media_type.split_once("boundary=") else { return false };
    let boundary = format!("--{}", rest.split(';').next().unwrap_or_default().trim().trim_matches('"'));
    let starts: Vec<usize> = memchr::memmem::find_iter(body, &boundary).collect();
    if !starts.last().is_some_and(|last| body[last + boundary.len()..].starts_with(b"--")) {
        return false;
    }
    for pair in starts.windows(2) {
        let part = body.slice(pair[0] + boundary.len()..pair[1]);
        let Some(head_length) = memchr::memmem::find(&part, b"\r\n\r\n") else { continue };
        let head = String::from_utf8_lossy(&part[..head_length]);
        let name = head.split_once(" name=").map_or("part", |(_, rest)| rest.trim_start_matches('"'));
        let name = name.split(['"', ';', '\r']).next().unwrap_or_default();
        let start = head_length + 4;
        // The line break before the next boundary is no part of the value.
        add(members, format!("/{name}"), part.slice(start..part.len().saturating_sub(2).max(start)));
    }
    true
}

/// A name that a form repeats gets its index among all members, so that no value is lost.
fn add(members: &mut Members, mut name: String, value: Bytes) {
    if members.contains_key(&name) {
        name = format!("{name}/{}", members.len());
    }
    members.insert(name, value);
}
