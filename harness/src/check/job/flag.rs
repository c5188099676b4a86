//! The flags that name something in a program's calls. One that matches no call is most likely mistyped.

use std::fmt::{self, Display};

use super::key::KeyLocation;
use super::pattern::OperationPattern;
use super::reader::Reader;
use super::replies::Replies;
use super::request::JobRequest;
use crate::check::protocol::content::last_name;

#[derive(Clone, Debug)]
pub struct CallFlag {
    name: &'static str,
    sought: Sought,
}

#[derive(Clone, Debug)]
enum Sought {
    Operation(OperationPattern),
    KeyHeader(String),
    KeyField(String),
    /// `--reply FILE` is for each write that has no reply of its own.
    AnyWrite,
}

impl CallFlag {
    /// All that were given. `key_flags` are what this command calls `--key-header` and `--key-field`.
    pub fn all(reader: &Reader, replies: &Replies, key_flags: [&'static str; 2]) -> Vec<Self> {
        let mut flags = Vec::new();
        let mut add = |name, sought| flags.push(Self { name, sought });
        if let Some(header) = &reader.keys.header {
            add(key_flags[0], Sought::KeyHeader(header.to_string()));
        }
        if let Some(field) = &reader.keys.field {
            add(key_flags[1], Sought::KeyField(field.clone()));
        }
        for pattern in &reader.submits {
            add("--submit", Sought::Operation(pattern.clone()));
        }
        for pattern in &reader.harmless {
            add("--harmless", Sought::Operation(pattern.clone()));
        }
        for (pattern, _) in &replies.by_operation {
            add("--reply", Sought::Operation(pattern.clone()));
        }
        if replies.for_writes.is_some() {
            add("--reply", Sought::AnyWrite);
        }
        flags
    }

    pub fn matches(&self, request: &JobRequest) -> bool {
        if request.items.iter().any(|item| self.matches(item)) {
            return true;
        }
        match (&self.sought, request.key.as_ref().map(|key| &key.location)) {
            (Sought::Operation(pattern), _) => pattern.matches(&request.operation),
            (Sought::AnyWrite, _) => request.is_write(),
            (Sought::KeyHeader(sought), Some(KeyLocation::Header(name))) => sought.eq_ignore_ascii_case(name),
            (Sought::KeyField(sought), Some(KeyLocation::Members(names))) => {
                names.iter().any(|name| name == sought || last_name(name) == sought)
            }
            (Sought::KeyField(sought), Some(KeyLocation::PrimaryKey(members))) => members == sought,
            _ => false,
        }
    }

    /// A key that goes unseen can only make a duplicate of a repeat. The other flags can cause anything.
    pub fn names_a_key(&self) -> bool {
        matches!(self.sought, Sought::KeyHeader(_) | Sought::KeyField(_))
    }

    /// For a flag that has matched nothing.
    pub fn warning(&self) -> String {
        match self.sought {
            Sought::KeyHeader(_) | Sought::KeyField(_) => {
                format!("{self} matches no call in any run, so no key was taken from there.")
            }
            Sought::Operation(_) => format!("{self} matches no call in any run."),
            Sought::AnyWrite => format!("{self} matches no call in any run, because none was a write."),
        }
    }

    /// The sentence to put after a finding, with a space before it, or nothing if none of `unmatched`
    /// can have caused it.
    pub fn suspicion(unmatched: &[Self], is_about_a_repeat: bool) -> String {
        let suspects = unmatched.iter().filter(|flag| is_about_a_repeat || !flag.names_a_key());
        suspects.map(|flag| format!(" That may be because {flag} matches no call.")).collect()
    }
}

impl Display for CallFlag {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.sought {
            Sought::Operation(pattern) => write!(out, "{} '{}'", self.name, pattern.written),
            Sought::KeyHeader(value) | Sought::KeyField(value) => write!(out, "{} '{value}'", self.name),
            Sought::AnyWrite => out.write_str(self.name),
        }
    }
}
