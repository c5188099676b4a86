//! GraphQL over HTTP.
//!
//! - A query is harmless, and each field at the top of a mutation is a write.
//! - What a field asks for is its arguments, with the variables filled in. Its key is one of them, or
//!   the `key` of Shopify's directive `@idempotent`.
//!
//! For example, `mutation { a: pay(to: 1) { id } b: pay(to: 2) { id } }` is two writes to `pay`.

mod document;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use self::document::{Field, Input};
use super::call::{BatchEntry, Call, Harmless, Incoming, Protocol};
use super::content::Content;
use super::content::json::JsonText;

pub(super) const PROTOCOL: Protocol = Protocol { recognise, ..Protocol::DEFAULT };

/// A variable may be used any number of times. Past this many bytes of them, its name stands for it.
const MAX_FILLED_IN_BYTES: usize = 4 << 20;
/// Where the ID of the ticket goes in the shape of a reply.
const ID: &str = "{id}";

#[derive(Debug)]
struct Operation {
    name: String,
    /// The name of its field, if it is a mutation of only one.
    only_field: Option<String>,
    is_mutation: bool,
    /// The `data` of its reply, as JSON.
    shape: String,
}

impl Call for Operation {
    fn name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn effect_name(&self) -> Option<String> {
        self.only_field.clone().or(self.name())
    }

    fn arguments(&self, request: &Incoming) -> Option<String> {
        self.only_field.as_ref()?;
        with_operation(request, |operation| Some(Variables::of(request).arguments(&operation.fields[0])))
    }

    fn items(&self, request: &Incoming) -> Vec<BatchEntry> {
        if !self.is_mutation || self.only_field.is_some() {
            return Vec::new();
        }
        let mut variables = Variables::of(request);
        let item = |field: &Field| {
            let content = Content::of_json(JsonText::parse(variables.arguments(field).as_bytes())?);
            let (name, shape) = (field.name.to_owned(), data(std::slice::from_ref(field), true));
            let call = Arc::new(Self { only_field: Some(name.clone()), name, is_mutation: true, shape });
            // What a fragment writes is not followed, so such a mutation stays one write.
            (field.name != "...").then_some(BatchEntry { call, content, place: String::new(), span: None })
        };
        with_operation(request, |operation| operation.fields.iter().map(item).collect()).unwrap_or_default()
    }

    fn join_replies(&self, replies: Vec<String>) -> String {
        let mut data = Map::new();
        for reply in replies {
            let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
            data.extend(reply["data"].as_object().cloned().unwrap_or_default());
        }
        json!({"data": data}).to_string()
    }

    fn harmless(&self) -> Option<Harmless> {
        if self.is_mutation { None } else { Some(Harmless::Query("a GraphQL query")) }
    }

    fn success(&self, mut ticket: Value) -> String {
        let shape = self.shape.replace(ID, ticket["id"].as_str().unwrap_or_default());
        let mut data: Map<String, Value> = serde_json::from_str(&shape).unwrap_or_default();
        for answer in data.values_mut().filter_map(Value::as_object_mut) {
            answer.extend(ticket.as_object().cloned().unwrap_or_default());
        }
        ticket["data"] = data.into();
        ticket.to_string()
    }

    fn harmless_reply(&self, _serial: u64) -> Option<String> {
        Some(format!(r#"{{"data":{}}}"#, self.shape))
    }
}

fn recognise(request: &Incoming) -> Option<Arc<dyn Call>> {
    if !request.content.members.has("/query") && !request.content.members.has("/operationName") {
        return None;
    }
    // Another API may have a member named `query` too, so the whole body has to fit.
    let known = ["query", "variables", "operationName", "extensions"];
    if !request.json?.members().iter().all(|(name, _)| known.contains(&&**name)) {
        return None;
    }
    if request.content.text("/query").is_none_or(str::is_empty) {
        // A persisted query does not say what it does, so it is taken for a write.
        let name = request.content.text("/operationName").filter(|name| !name.is_empty())?.to_owned();
        return Some(Arc::new(Operation {
            name,
            only_field: None,
            is_mutation: true,
            shape: "{}".to_owned(),
        }));
    }
    with_operation(request, |document::ParsedOperation { is_mutation, name, fields }| {
        let only_field = match &fields[..] {
            [only] if is_mutation && only.name != "..." => Some(only.name.to_owned()),
            _ => None,
        };
        let name = name.unwrap_or(fields.first()?.name).to_owned();
        Some(Arc::new(Operation { name, only_field, is_mutation, shape: data(&fields, is_mutation) }) as _)
    })
}

/// Hands `read` the operation of the document that the request picks.
fn with_operation<T>(
    request: &Incoming,
    read: impl FnOnce(document::ParsedOperation) -> Option<T>,
) -> Option<T> {
    let operations = document::operations(request.content.text("/query")?)?;
    let (wanted, is_the_only_one) = (request.content.text("/operationName"), operations.len() == 1);
    let is_picked = |operation: &document::ParsedOperation| {
        is_the_only_one || (wanted.is_some() && operation.name == wanted)
    };
    let mut operation = operations.into_iter().find(is_picked)?;
    // Some clients add this field to every selection, and it writes nothing.
    if operation.fields.iter().any(|field| field.name != "__typename") {
        operation.fields.retain(|field| field.name != "__typename");
    }
    read(operation)
}

/// A query finds nothing. A mutation gets the fields that it selects.
fn data(fields: &[Field], is_mutation: bool) -> String {
    let answer = |field: &Field| if is_mutation { selected(&field.fields) } else { json!({}) };
    fields.iter().map(|field| (field.alias, answer(field))).collect::<Value>().to_string()
}

fn selected(fields: &[Field]) -> Value {
    let mut answer = Map::new();
    for field in fields {
        let value = match field.name {
            "..." => {
                answer.extend(selected(&field.fields).as_object().cloned().unwrap_or_default());
                continue;
            }
            "id" => ID.into(),
            "success" | "ok" => true.into(),
            name if name.to_lowercase().ends_with("errors") => json!([]),
            name if name == "error" || field.fields.is_empty() => Value::Null,
            _ => selected(&field.fields),
        };
        answer.insert(field.alias.to_owned(), value);
    }
    answer.into()
}

struct Variables<'a> {
    values: HashMap<String, JsonText<'a>>,
    bytes_left: usize,
}

impl<'a> Variables<'a> {
    fn of(request: &Incoming<'a>) -> Self {
        let values = request.json.and_then(|json| json.get("variables")).map(JsonText::members);
        Self { values: values.into_iter().flatten().collect(), bytes_left: MAX_FILLED_IN_BYTES }
    }

    fn arguments(&mut self, field: &Field) -> String {
        self.object(&field.arguments, false)
    }

    /// The directive's `key` gets the usual name of a key, so that it is found as any other is.
    fn object(&mut self, inputs: &[(String, Input)], is_key_directive: bool) -> String {
        let mut members = Vec::new();
        for (name, input) in inputs {
            let value = match input {
                Input::Object(inner) => self.object(inner, name == "@idempotent"),
                other => self.json(other),
            };
            let name = if is_key_directive && name == "key" { "idempotency_key" } else { name };
            members.push(format!(r#""{name}":{value}"#));
        }
        format!("{{{}}}", members.join(","))
    }

    fn json(&mut self, input: &Input) -> String {
        match input {
            Input::Literal(json) => json.clone(),
            Input::Object(inner) => self.object(inner, false),
            Input::List(entries) => {
                format!("[{}]", entries.iter().map(|entry| self.json(entry)).collect::<Vec<_>>().join(","))
            }
            Input::Variable(name) => {
                let text = self.values.get(*name).map_or("null", |value| value.text());
                self.bytes_left = self.bytes_left.saturating_sub(text.len());
                if self.bytes_left > 0 { text.to_owned() } else { format!(r#""${name}""#) }
            }
        }
    }
}
