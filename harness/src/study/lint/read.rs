//! Finds the tools in a file: one tool, an array, `{"tools": […]}`, a JSON-RPC reply, or JSON Lines.

use serde_json::Value;

use super::{Definition, Linted};
use crate::error::{Error, Result};
use crate::input::Source;

pub const MAX_BYTES: usize = 16 << 20;

const SHAPES: &str = "give one tool, an array of tools, {\"tools\": […]}, a JSON-RPC reply around that, or JSON Lines; \
                      a tool has a `name`, and an `input_schema`, `inputSchema` or `parameters`";

pub fn read(source: &Source) -> Result<Linted> {
    let mut linted = Linted { file: source.name.clone(), tools: Vec::new(), hosted: Vec::new() };
    let mut documents = serde_json::Deserializer::from_str(&source.text).into_iter::<Value>();
    let mut previous_end = 0;
    while let Some(document) = documents.next() {
        let document = document.map_err(|cause| source.json_error(&cause))?;
        let start = source.text.len() - source.text[previous_end..].trim_start().len();
        add_all(&document, &mut linted).map_err(|error| source.locate(error, start..start + 1))?;
        previous_end = documents.byte_offset();
    }
    if linted.tools.is_empty() {
        return Err(Error::new(format!("{} holds no tool definition", source.name)).help(SHAPES));
    }
    Ok(linted)
}

fn add_all(document: &Value, linted: &mut Linted) -> Result<()> {
    if let (Some(_), Some(error)) = (document.get("jsonrpc"), document.get("error")) {
        let message = crate::input::word::clip(&error["message"].to_string(), 200);
        return Err(Error::new(format!("this is a JSON-RPC error, not a tool list: {message}")));
    }
    let labelled = document.get("tools").or_else(|| document.pointer("/result/tools"));
    let Some(entries) = labelled.unwrap_or(document).as_array() else {
        if !add(document, false, linted) {
            return Err(Error::new("this is not a tool or a list of tools").help(SHAPES));
        }
        return Ok(());
    };
    for (entry, number) in entries.iter().zip(1..) {
        if !add(entry, labelled.is_some(), linted) {
            return Err(Error::new(format!("entry {number} of this list is not a tool")).help(SHAPES));
        }
    }
    Ok(())
}

/// Returns whether the entry is a tool. A name alone makes one only if the entry is `listed` under
/// `tools`. Otherwise any package.json would pass for a tool.
fn add(entry: &Value, listed: bool, linted: &mut Linted) -> bool {
    let member = |names: &[&str]| {
        let places = entry.get("function").or(entry.get("custom")).into_iter().chain([entry]);
        places
            .flat_map(|place| names.iter().filter_map(|name| place.get(name)))
            .find(|value| !value.is_null())
    };
    let kind = entry.get("type").and_then(Value::as_str);
    let schema = member(&["input_schema", "inputSchema", "parameters"]).filter(|schema| schema.is_object());
    let (side_effects, annotations) =
        (member(&["side_effects", "sideEffects", "side-effects"]), member(&["annotations"]));
    let declares_class =
        side_effects.is_some_and(Value::is_string) || annotations.is_some_and(Value::is_object);
    if kind == Some("namespace")
        && let Some(inner) = entry.get("tools").and_then(Value::as_array)
    {
        return inner.iter().all(|entry| add(entry, true, linted));
    }
    let is_defined = schema.is_some() || declares_class || matches!(kind, Some("function" | "custom"));
    if !is_defined && let Some(kind) = kind {
        linted.hosted.push(kind.to_owned());
        return true;
    }
    let name = member(&["name"]).and_then(Value::as_str).unwrap_or_default();
    if name.is_empty() || !(is_defined || listed) {
        return false;
    }
    let description = member(&["description"]).and_then(Value::as_str).unwrap_or_default();
    linted.tools.push(Definition { name, description, schema, side_effects, annotations }.check());
    true
}
