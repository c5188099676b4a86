//! The arguments that a call repeats as `Mcp-Param-*` headers, from revision 2026-07-28 on.
//!
//! A tool asks for that with `x-mcp-header` on a property, and its server refuses a call without the header.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::HeaderName;
use serde_json::Value;

const ANNOTATION: &str = "x-mcp-header";
const BASE64_START: &str = "=?base64?";
const BASE64_END: &str = "?=";

#[derive(Clone)]
pub(super) struct MirroredArgument {
    pub header: HeaderName,
    /// The names of the objects on the way to it, and its own.
    path: Vec<String>,
}

/// By the name of the tool.
pub(super) type MirroredArguments = HashMap<String, Vec<MirroredArgument>>;

impl MirroredArgument {
    /// Those that a schema marks. Only a chain of `properties` may lead to one.
    pub fn all_in(schema: &Value) -> Vec<Self> {
        let mut found = Vec::new();
        collect(schema, &mut Vec::new(), &mut found);
        found
    }

    /// `None` if the call has no plain value for it, and so no header.
    pub fn text_in(&self, call: &Value) -> Option<String> {
        let mut value = &call["params"]["arguments"];
        for name in &self.path {
            value = &value[name];
        }
        match value {
            Value::String(text) => Some(text.clone()),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
            _ => None,
        }
    }
}

fn collect<'a>(schema: &'a Value, path: &mut Vec<&'a str>, found: &mut Vec<MirroredArgument>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        path.push(name);
        if let Some(token) = property[ANNOTATION].as_str().filter(|token| !token.is_empty())
            && let Ok(header) = format!("mcp-param-{token}").parse()
        {
            found.push(MirroredArgument {
                header,
                path: path.iter().map(|name| (*name).to_owned()).collect(),
            });
        }
        collect(property, path, found);
        path.pop();
    }
}

/// A text that a header cannot carry as it is goes in Base64. So does one that looks as if it were.
pub(super) fn encode(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && text.trim() == text;
    if is_plain && encoded_part(text).is_none() {
        text.to_owned()
    } else {
        format!("{BASE64_START}{}{BASE64_END}", BASE64_STANDARD.encode(text))
    }
}

pub(super) fn decode(header: &str) -> Option<String> {
    match encoded_part(header) {
        Some(part) => String::from_utf8(BASE64_STANDARD.decode(part).ok()?).ok(),
        None => Some(header.to_owned()),
    }
}

fn encoded_part(text: &str) -> Option<&str> {
    text.strip_prefix(BASE64_START)?.strip_suffix(BASE64_END)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_plain_ascii_goes_into_a_header_as_it_is() {
        for (text, header) in [
            ("us-west 1", "us-west 1"),
            (" a", "=?base64?IGE=?="),
            ("é", "=?base64?w6k=?="),
            ("=?base64??=", "=?base64?PT9iYXNlNjQ/Pz0=?="),
        ] {
            assert_eq!(super::encode(text), header);
            assert_eq!(super::decode(header).unwrap(), text);
        }
    }
}
