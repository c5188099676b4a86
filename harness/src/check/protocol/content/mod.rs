//! A request's content as a flat list of named values, whatever its syntax.
//!
//! - Layout, the order of an object's members, a multipart boundary and compression make no difference.
//! - It takes little more memory than the body, and builds no tree of a large one.
//!
//! For example, `?page=2` with the body `{"tags": ["a"]}` has the members `/tags/0` and `?page`.

pub mod encoding;
pub mod json;
pub mod members;

use self::json::JsonText;
pub use self::members::Members;
use self::members::UnsortedMembers;
use crate::core::input::word::clip;

/// The name of the one member of a body that has no members of its own.
const WHOLE_BODY: &str = "the body";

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
    pub fn read(query: &str, media_type: &str, body: &[u8], json: Option<JsonText>) -> Self {
        let mut members = UnsortedMembers::default();
        add_form(&mut members, '?', query.as_bytes());
        let looks_like_json = body.starts_with(b"{") || body.starts_with(b"[");
        let syntax = if body.is_empty() {
            Syntax::Empty
        } else if let Some(json) = json {
            json.add_to(&mut members, "");
            Syntax::Json
        } else if add_parts(&mut members, media_type, body) {
            Syntax::Multipart
        } else if media_type.to_lowercase().contains("urlencoded") && !looks_like_json {
            add_form(&mut members, '/', body);
            Syntax::Form
        } else {
            members.add(WHOLE_BODY, body);
            Syntax::Other
        };
        Self { syntax, members: members.finish() }
    }

    /// That of a request that has nothing but this JSON.
    pub fn of_json(json: JsonText) -> Self {
        Self::read("", "", json.text().as_bytes(), Some(json))
    }

    pub fn from_members<'a>(syntax: Syntax, members: impl Iterator<Item = (&'a str, &'a [u8])>) -> Self {
        let mut gathered = UnsortedMembers::default();
        for (name, value) in members {
            gathered.add(name, value);
        }
        Self { syntax, members: gathered.finish() }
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
            .map(|(name, _)| name)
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
        let text = |value: Option<&[u8]>| value.map(|value| clip(&String::from_utf8_lossy(value), 200));
        let removed = before.members.names().filter(|name| !self.members.has(name));
        let mut differences = Vec::new();
        for name in self.members.names().chain(removed) {
            let (old, new) = (before.members.get(name), self.members.get(name));
            if old != new {
                differences.push(Difference { member: name.to_owned(), before: text(old), after: text(new) });
            }
        }
        differences
    }
}

/// The last part of a member's name: `id` for `/items/0/id`, `?id` and `/order[id]`.
pub fn last_name(member: &str) -> &str {
    member.trim_end_matches(']').rsplit(['/', '?', '[', '.']).next().unwrap_or(member)
}

fn add_form(members: &mut UnsortedMembers, prefix: char, form: &[u8]) {
    for (name, value) in form_urlencoded::parse(form) {
        members.add(&format!("{prefix}{name}"), value.as_bytes());
    }
}

/// Returns whether `body` is a whole multipart body.
fn add_parts(members: &mut UnsortedMembers, media_type: &str, body: &[u8]) -> bool {
    let Some((_, rest)) = media_type.split_once("boundary=") else { return false };
    let boundary = format!("--{}", rest.split(';').next().unwrap_or_default().trim().trim_matches('"'));
    let starts: Vec<usize> = memchr::memmem::find_iter(body, &boundary).collect();
    if !starts.last().is_some_and(|last| body[last + boundary.len()..].starts_with(b"--")) {
        return false;
    }
    for pair in starts.windows(2) {
        let part = &body[pair[0] + boundary.len()..pair[1]];
        let Some(head_length) = memchr::memmem::find(part, b"\r\n\r\n") else { continue };
        let head = String::from_utf8_lossy(&part[..head_length]);
        let name = head.split_once(" name=").map_or("part", |(_, rest)| rest.trim_start_matches('"'));
        let name = name.split(['"', ';', '\r']).next().unwrap_or_default();
        let start = head_length + 4;
        // The line break before the next boundary is no part of the value.
        members.add(&format!("/{name}"), &part[start..part.len().saturating_sub(2).max(start)]);
    }
    true
}
