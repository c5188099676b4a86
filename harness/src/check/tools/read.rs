//! Finds the tools in a file, in any provider's form, and puts them into one.

use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::bounded::{BoundedParser, Keep};
use crate::core::error::{Error, Result};
use crate::core::input::{Source, Word, word};
use crate::core::strategy::SideEffects;

pub const MAX_BYTES: usize = 16 << 20;

const SHAPES: &str = "give one tool, an array of tools, {\"tools\": […]}, a JSON-RPC reply around that, or JSON Lines; \
                      a tool has a `name`, and an `input_schema`, `inputSchema` or `parameters`";
/// Where a document, or an entry of a list, may hold a list of tools.
const LISTS: [&str; 7] = [
    "/tools",
    "/result/tools",
    "/toolConfig/tools",
    "/functionDeclarations",
    "/function_declarations",
    "/tools/functionDeclarations",
    "/config/tools",
];
const SCHEMAS: [&str; 5] =
    ["input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema", "parameters"];

/// The tools of one file or one server.
#[derive(Default)]
pub struct ToolList {
    pub source: String,
    pub definitions: Vec<Definition>,
    /// The types of tools that the provider runs itself, and that have no definition to check.
    pub hosted: Vec<String>,
    /// It ends with a `nextCursor`, so its server has more tools.
    pub is_one_page: bool,
}

/// One tool, whichever provider's form it came in.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub description: String,
    /// A JSON Schema of its arguments, or null.
    pub schema: Value,
    /// MCP's two hints, if they are given.
    pub read_only_hint: Option<bool>,
    pub idempotent_hint: Option<bool>,
    /// Its `side_effects` member, or its entry in a file of classes.
    pub side_effects: Option<Value>,
    /// Its form has a place for annotations. The other providers refuse a member that they do not know.
    pub is_mcp: bool,
}

impl Definition {
    /// The parameter that holds its idempotency key, as in `key` or `options/key`.
    pub fn key_parameter(&self) -> Option<String> {
        Some(super::key::find(&self.name, &self.schema)?.path)
    }

    /// `Err` has the value of `side_effects` that is no class, if there is one.
    pub fn class(&self) -> Result<SideEffects, Option<String>> {
        if let Some(declared) = &self.side_effects {
            return declared
                .as_str()
                .and_then(|text| SideEffects::parse(text).ok())
                .ok_or_else(|| Some(declared.to_string()));
        }
        match (self.read_only_hint, self.idempotent_hint) {
            (None, None) => Err(None),
            (Some(true), _) => Ok(SideEffects::ReadOnly),
            (_, Some(true)) => Ok(SideEffects::IdempotentMutating),
            _ => Ok(SideEffects::NonIdempotentMutating),
        }
    }
}

/// The list may be empty.
pub fn read(source: &Source, keep: Keep) -> Result<ToolList> {
    let mut list = ToolList { source: source.name.clone(), ..ToolList::default() };
    let parser = BoundedParser::new(keep);
    // The first pass only finds where each document ends.
    let mut documents = serde_json::Deserializer::from_str(&source.text).into_iter::<IgnoredAny>();
    let mut previous_end = 0;
    while let Some(document) = documents.next() {
        document.map_err(|cause| source.json_error(&cause))?;
        let start = source.text.len() - source.text[previous_end..].trim_start().len();
        previous_end = documents.byte_offset();
        let document = match parser.parse(&source.text.as_bytes()[start..previous_end]) {
            Ok(document) => document,
            Err(_) if parser.is_full() => {
                let error = Error::new(format!("{} has more than a million JSON values", source.name));
                return Err(error.help("split it into several files"));
            }
            Err(cause) if start == 0 => return Err(source.json_error(&cause)),
            Err(cause) => {
                let error = Error::new(format!("this document is not valid JSON: {cause}"));
                return Err(source.locate(error, start..start + 1));
            }
        };
        list.add_document(&document).map_err(|error| source.locate(error, start..start + 1))?;
    }
    Ok(list)
}

impl ToolList {
    pub fn no_tools(&self) -> Error {
        Error::new(format!("{} holds no tool definition", self.source)).help(SHAPES)
    }

    /// Adds a tool, a list of tools, or a page of one.
    pub fn add_document(&mut self, document: &Value) -> Result<()> {
        if let (Some(_), Some(error)) = (document.get("jsonrpc"), document.get("error")) {
            let message = word::clip(&error["message"].to_string(), 200);
            return Err(Error::new(format!("this is a JSON-RPC error, not a tool list: {message}")));
        }
        let page = document.get("result").unwrap_or(document);
        self.is_one_page = ["nextCursor", "next_cursor"].iter().any(|name| page[name].is_string());
        let labelled = inner_list(document);
        let Some(entries) = labelled.or(document.as_array()) else {
            if !self.add(document, false) {
                return Err(Error::new("this is not a tool or a list of tools").help(SHAPES));
            }
            return Ok(());
        };
        // Docker's registry leaves `arguments` out of a tool that has none, in a list without a label.
        let is_known_list = labelled.is_some() || entries.iter().any(|entry| entry["arguments"].is_array());
        for (entry, number) in entries.iter().zip(1..) {
            if !self.add(entry, is_known_list) {
                return Err(Error::new(format!("entry {number} of this list is not a tool")).help(SHAPES));
            }
        }
        Ok(())
    }

    /// Returns whether the entry is a tool. A name alone makes one only if the entry is `listed` among
    /// tools. Otherwise any package.json would pass for a tool.
    fn add(&mut self, entry: &Value, listed: bool) -> bool {
        if let Some(inner) = inner_list(entry) {
            return inner.iter().all(|entry| self.add(entry, true));
        }
        let wrapped = ["function", "custom", "toolSpec"].iter().find_map(|name| entry.get(name));
        let member = |names: &[&str]| {
            let objects = wrapped.into_iter().chain([entry]);
            objects
                .flat_map(|object| names.iter().filter_map(|name| object.get(name)))
                .find(|value| !value.is_null())
        };
        let kind = entry.get("type").and_then(Value::as_str);
        let schema = match (member(&SCHEMAS), entry["arguments"].as_array()) {
            // Bedrock wraps the schema once more.
            (Some(schema), _) if schema.is_object() => Some(schema.get("json").unwrap_or(schema).clone()),
            (_, Some(arguments)) => Some(schema_of(arguments)),
            _ => None,
        };
        let (side_effects, annotations) =
            (member(&["side_effects", "sideEffects", "side-effects"]), member(&["annotations"]));
        let declares_class =
            side_effects.is_some_and(Value::is_string) || annotations.is_some_and(Value::is_object);
        let is_defined = schema.is_some() || declares_class || matches!(kind, Some("function" | "custom"));
        let name = member(&["name"]).and_then(Value::as_str).unwrap_or_default();
        if !is_defined
            && let Some(hosted) = kind.or(if listed && name.is_empty() { only_member(entry) } else { None })
        {
            self.hosted.push(hosted.to_owned());
            return true;
        }
        if name.is_empty() || !(is_defined || listed) {
            return false;
        }
        // The Python SDK dumps its models in snake_case.
        let hint = |names: [&str; 2]| names.iter().find_map(|name| annotations?.get(name)?.as_bool());
        self.definitions.push(Definition {
            name: name.to_owned(),
            description: member(&["description"]).and_then(Value::as_str).unwrap_or_default().to_owned(),
            schema: schema.unwrap_or_default(),
            read_only_hint: hint(["readOnlyHint", "read_only_hint"]),
            idempotent_hint: hint(["idempotentHint", "idempotent_hint"]),
            side_effects: side_effects.cloned(),
            is_mcp: wrapped.is_none()
                && ["inputSchema", "annotations", "arguments"].iter().any(|name| entry.get(name).is_some()),
        });
        true
    }
}

fn inner_list(value: &Value) -> Option<&Vec<Value>> {
    LISTS.iter().find_map(|pointer| value.pointer(pointer)?.as_array())
}

/// Gemini and Bedrock write a tool of their own as in `{"googleSearch": {}}`.
fn only_member(entry: &Value) -> Option<&str> {
    let mut members = entry.as_object()?.iter().filter(|(_, value)| !value.is_null());
    match (members.next(), members.next()) {
        (Some((name, Value::Object(_))), None) => Some(name),
        _ => None,
    }
}

/// The schema that a list of arguments from Docker's MCP registry stands for.
fn schema_of(arguments: &[Value]) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for argument in arguments {
        let Some(name) = argument["name"].as_str() else { continue };
        let description = argument["desc"].as_str().or(argument["description"].as_str()).unwrap_or_default();
        properties.insert(
            name.to_owned(),
            json!({"type": argument["type"].as_str().unwrap_or("string"), "description": description}),
        );
        if argument["optional"] != true && argument["required"] != false {
            required.push(name);
        }
    }
    json!({"type": "object", "properties": properties, "required": required})
}
