//! Reads JSON one level at a time. A tree of all its values would take 50 times the size of its text.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;
use serde_json::value::RawValue;

use super::members::UnsortedMembers;
use crate::core::input::word::clip;

/// A longer name is cut, so that a huge one is not copied into each member below it.
const MAX_NAME_CHARS: usize = 100;
/// The entries of a list after this many are one member together.
const MAX_ENTRIES_NAMED: usize = 100;
/// What lies deeper is compared as text. Each level means one more pass over it.
const MAX_DEPTH: usize = 32;
/// An object or a list whose names would take the members past this size is one member.
const MAX_MEMBER_BYTES: usize = 2 << 20;

/// The text of one valid JSON value.
#[derive(Clone, Copy)]
pub struct JsonText<'a>(&'a RawValue);

impl<'a> JsonText<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok().map(Self)
    }

    pub fn text(self) -> &'a str {
        self.0.get()
    }

    pub fn is_object(self) -> bool {
        self.text().starts_with('{')
    }

    /// The members of an object, in the order of their names. Any other value has none.
    pub fn members(self) -> Vec<(String, Self)> {
        if !self.is_object() {
            return Vec::new();
        }
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(self.text()).unwrap_or_default();
        members.into_iter().map(|(name, value)| (name, Self(value))).collect()
    }

    pub fn get(self, wanted: &str) -> Option<Self> {
        self.members().into_iter().find(|(name, _)| name == wanted).map(|(_, value)| value)
    }

    /// The entries of a list. Any other value has none.
    pub fn entries(self) -> Vec<Self> {
        if !self.text().starts_with('[') {
            return Vec::new();
        }
        let entries: Vec<&RawValue> = serde_json::from_str(self.text()).unwrap_or_default();
        entries.into_iter().map(Self).collect()
    }

    /// The value with `depth` levels of its objects. Those below, and all lists, are empty.
    pub fn outline(self, depth: usize) -> Value {
        match self.text().as_bytes()[0] {
            b'[' => Value::Array(Vec::new()),
            b'{' if depth == 0 => Value::Object(Default::default()),
            b'{' => {
                self.members().into_iter().map(|(name, value)| (name, value.outline(depth - 1))).collect()
            }
            _ => serde_json::from_str(self.text()).unwrap_or_default(),
        }
    }

    /// Adds each value in it under its JSON Pointer, which starts with `pointer`.
    pub fn add_to(self, members: &mut UnsortedMembers, pointer: &str) {
        let (inner, mut entries) = (self.members(), self.entries());
        let (length, depth) = (entries.len(), pointer.matches('/').count());
        let rest = entries.split_off(length.min(MAX_ENTRIES_NAMED));
        let names_bytes = pointer.len() * (inner.len() + entries.len());
        if inner.is_empty() && entries.is_empty() {
            return members.add(pointer, self.plain().as_bytes());
        }
        if depth >= MAX_DEPTH || members.bytes_held() + names_bytes > MAX_MEMBER_BYTES {
            return members.add(pointer, summary(&[self], depth).as_bytes());
        }
        for (name, value) in inner {
            value.add_to(members, &pointer_to(pointer, &name));
        }
        for (index, entry) in entries.into_iter().enumerate() {
            entry.add_to(members, &format!("{pointer}/{index}"));
        }
        // It is named for the last entry, so a list that has lost entries lacks this member.
        if !rest.is_empty() {
            members.add(&format!("{pointer}/{}", length - 1), summary(&rest, depth).as_bytes());
        }
    }

    /// The text of a value with nothing in it to name. That of null, `{}` and `[]` is empty.
    fn plain(self) -> String {
        let text = self.text();
        match text.as_bytes()[0] {
            b'"' => serde_json::from_str(text).unwrap_or_else(|_| text.to_owned()),
            b'{' | b'[' if text[1..text.len() - 1].trim().is_empty() => String::new(),
            b'n' => String::new(),
            _ => text.to_owned(),
        }
    }

    /// Its layout, and the order of its members, make no difference.
    fn hash_into(self, hasher: &mut DefaultHasher, depth: usize) {
        if depth >= MAX_DEPTH {
            return self.text().hash(hasher);
        }
        let (inner, entries) = (self.members(), self.entries());
        (inner.len(), entries.len()).hash(hasher);
        if inner.is_empty() && entries.is_empty() {
            self.plain().hash(hasher);
        }
        for (name, value) in inner {
            name.hash(hasher);
            value.hash_into(hasher, depth + 1);
        }
        for entry in entries {
            entry.hash_into(hasher, depth + 1);
        }
    }
}

/// The JSON Pointer of a member of the object at `parent`.
pub fn pointer_to(parent: &str, name: &str) -> String {
    format!("{parent}/{}", clip(name, MAX_NAME_CHARS).replace('~', "~0").replace('/', "~1"))
}

/// A short text that stands for values which get no members of their own.
fn summary(values: &[JsonText], depth: usize) -> String {
    let mut hasher = DefaultHasher::new();
    for value in values {
        value.hash_into(&mut hasher, depth);
    }
    format!("values with the digest {:016x}", hasher.finish())
}
