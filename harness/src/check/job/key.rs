//! Finds a request's idempotency key, in a header, the body or the query.

use http::{HeaderMap, HeaderName};

use crate::check::protocol::content::{Content, last_name};
use crate::check::protocol::mcp::{ARGUMENTS, is_in_meta};
use crate::check::protocol::{Call, Incoming, keys};
use crate::check::tools::read::Definition;

#[derive(Clone, Debug, Default)]
pub struct KeyFinder {
    /// `--key-header`, which takes the place of the usual headers.
    pub header: Option<HeaderName>,
    /// `--key-field`: a name at any depth, or a JSON Pointer.
    pub field: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FoundKey {
    pub text: String,
    pub location: KeyLocation,
}

#[derive(Clone, Debug, PartialEq)]
pub enum KeyLocation {
    Header(String),
    /// A batch has a key in each entry. Together they are the key of the request.
    Members(Vec<String>),
    /// A PUT or a DELETE names what it writes.
    Path,
    /// So does a write to an item in a table. These members are its primary key.
    PrimaryKey(String),
}

impl KeyLocation {
    pub fn is_in_meta(&self) -> bool {
        matches!(self, Self::Members(names) if names.iter().any(|name| is_in_meta(name)))
    }

    /// The name of the tool's argument that holds the key, if that is where it is.
    pub fn argument(&self) -> Option<&str> {
        if let Self::Members(names) = self { names.first()?.strip_prefix(ARGUMENTS) } else { None }
    }
}

impl KeyFinder {
    /// What a flag names goes before what is usual, and a header before the body.
    pub(super) fn find(&self, request: &Incoming, call: &dyn Call) -> Option<FoundKey> {
        let content = request.content;
        let of_its_protocol = || match call.own_key() {
            Some((name, text)) => {
                Some(FoundKey { text, location: KeyLocation::Members(vec![name.to_owned()]) })
            }
            None => keys::own_member(request).and_then(|name| in_members(content, |member| member == name)),
        };
        self.find_named_field(content)
            .or_else(|| self.find_in_headers(request.headers))
            .or_else(|| in_members(content, is_usual_member))
            .or_else(of_its_protocol)
    }

    /// The key that an item of a batch has of its own.
    pub(super) fn find_in_item(&self, content: &Content) -> Option<FoundKey> {
        self.find_named_field(content).or_else(|| in_members(content, is_usual_member))
    }

    pub(super) fn find_named_field(&self, content: &Content) -> Option<FoundKey> {
        let field = self.field.as_ref()?;
        in_members(content, |member| {
            member == field || (!field.starts_with('/') && last_name(member) == field)
        })
    }

    pub fn find_in_headers(&self, headers: &HeaderMap) -> Option<FoundKey> {
        match &self.header {
            Some(name) => in_header(headers, name.as_str()),
            None => keys::headers().find_map(|name| in_header(headers, name)),
        }
    }

    /// MCP has no key of its own. A tool takes one as an argument that it declares, or under `_meta`.
    /// It ignores any other argument, and never sees a header.
    pub(super) fn find_in_tool_call(
        &self,
        request: &Incoming,
        call: &dyn Call,
        tool: Option<&Definition>,
    ) -> Option<FoundKey> {
        if self.field.is_some() || self.header.is_some() {
            return self.find(request, call);
        }
        let content = request.content;
        let declared = tool.map(Definition::key_parameter);
        let is_key_argument = |member: &str| match &declared {
            Some(path) => *path == Some(without_indexes(&member[ARGUMENTS.len()..])),
            None => is_usual_member(member),
        };
        in_members(content, |member| member.starts_with(ARGUMENTS) && is_key_argument(member))
            .or_else(|| in_members(content, |member| is_in_meta(member) && is_usual_member(member)))
    }
}

/// A schema describes all entries of a list at once, so `items/0/key` is declared as `items/key`.
fn without_indexes(path: &str) -> String {
    path.split('/').filter(|name| name.parse::<usize>().is_err()).collect::<Vec<_>>().join("/")
}

fn is_usual_member(member: &str) -> bool {
    // A service stores metadata, and does not act on it.
    keys::is_key_member(last_name(member)) && !member.to_lowercase().contains("metadata")
}

fn in_header(headers: &HeaderMap, name: &str) -> Option<FoundKey> {
    let value = String::from_utf8_lossy(headers.get(name)?.as_bytes());
    let text = match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => quoted.replace("\\\"", "\"").replace("\\\\", "\\"),
        None => value.into_owned(),
    };
    if text.is_empty() {
        None
    } else {
        Some(FoundKey { text, location: KeyLocation::Header(name.to_owned()) })
    }
}

fn in_members(content: &Content, is_key: impl Fn(&str) -> bool) -> Option<FoundKey> {
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for (name, value) in content.members.iter() {
        if !value.is_empty() && is_key(name) {
            names.push(name.to_owned());
            values.push(String::from_utf8_lossy(value));
        }
    }
    if names.is_empty() {
        None
    } else {
        Some(FoundKey { text: values.join(" "), location: KeyLocation::Members(names) })
    }
}
