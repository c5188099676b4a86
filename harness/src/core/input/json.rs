//! Parses JSON into nodes that know their span in the text, so that an error can name a member and its line.

use std::ops::Range;

use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Source;
use super::node::{Member, Node, NodeValue};
use crate::core::error::{Error, Result};

impl Source {
    pub fn json_value(&self) -> Result<serde_json::Value> {
        serde_json::from_str(&self.text).map_err(|cause| self.json_error(&cause))
    }

    /// Keeps repeated members, which [`Self::json_value`] would hide.
    pub fn json(&self) -> Result<Node<'_>> {
        // This first pass refuses deep nesting, which would overflow the stack in the recursion below.
        self.json_value()?;
        let root = serde_json::from_str(&self.text).and_then(|raw| self.json_node(String::new(), raw));
        root.map_err(|cause| self.json_error(&cause))
    }

    pub fn json_error(&self, cause: &serde_json::Error) -> Error {
        if looks_like_yaml(&self.text) {
            let error = Error::new("this looks like YAML, and only JSON is read");
            return self.locate(error.help("convert it first, for example with: yq -o json FILE"), 0..1);
        }
        let (detail, offset) = json_problem(&self.text, cause);
        let help = if cause.is_eof() {
            "the text ends too soon"
        } else {
            "check the quotes, commas and brackets here"
        };
        self.locate(Error::new(format!("this is not valid JSON: {detail}")).help(help), offset..offset + 1)
    }

    fn json_node<'s>(&'s self, path: String, raw: &'s RawValue) -> serde_json::Result<Node<'s>> {
        let text = raw.get();
        let value = if text.starts_with('{') {
            let pairs = serde_json::Deserializer::from_str(text).deserialize_map(Pairs)?;
            let members = pairs.into_iter().map(|(raw_key, raw)| {
                let key: String = serde_json::from_str(raw_key.get())?;
                let dot = if path.is_empty() { "" } else { "." };
                let node = self.json_node(super::word::clip(&format!("{path}{dot}{key}"), 120), raw)?;
                Ok(Member { key, key_span: self.span_of(raw_key), node })
            });
            NodeValue::Table { members: members.collect::<serde_json::Result<_>>()?, lenient: false }
        } else if text.starts_with('[') {
            let items = serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter().enumerate();
            let nodes = items.map(|(index, raw)| self.json_node(format!("{path}[{index}]"), raw));
            NodeValue::List(nodes.collect::<serde_json::Result<_>>()?)
        } else {
            match serde_json::from_str(text)? {
                serde_json::Value::String(text) => NodeValue::Text(text),
                serde_json::Value::Bool(flag) => NodeValue::Flag(flag),
                other => other.as_f64().map_or(NodeValue::Other, NodeValue::Number),
            }
        };
        Ok(Node { source: self, span: self.span_of(raw), path, value })
    }

    /// A raw value borrows from the text, so its address gives its offset.
    fn span_of(&self, raw: &RawValue) -> Range<usize> {
        let start = raw.get().as_ptr().addr() - self.text.as_ptr().addr();
        start..start + raw.get().len()
    }
}

/// What is wrong, and at which byte of `text`. An error shows the line and the column itself.
pub fn json_problem(text: &str, cause: &serde_json::Error) -> (String, usize) {
    let lines_before = text.split_inclusive('\n').take(cause.line().saturating_sub(1));
    let offset = lines_before.map(str::len).sum::<usize>() + cause.column().saturating_sub(1);
    (cause.to_string().split(" at line ").next().unwrap_or_default().to_owned(), offset)
}

/// Goes by the first line that is no comment: a document's mark, an item, or a `name:`.
fn looks_like_yaml(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let name = first.split_once(": ").map(|(name, _)| name).or(first.strip_suffix(':')).unwrap_or_default();
    let is_name =
        !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "_-$\"'".contains(letter));
    is_name || ["---", "%YAML", "- "].iter().any(|mark| first.starts_with(mark))
}

struct Pairs;

impl<'de> Visitor<'de> for Pairs {
    type Value = Vec<(&'de RawValue, &'de RawValue)>;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
