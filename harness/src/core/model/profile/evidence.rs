//! Decides by JSON Pointer whether a resource is the one that a request asked for.

use serde::Serialize;
use serde_json::Value;

use crate::core::model::outcome::Matched;

/// A resource that was read back. The simulator's tickets answer without becoming JSON.
pub trait Resource<Id> {
    fn has_id(&self, pointer: &str, id: &Id) -> bool;
    fn has_text(&self, pointer: &str, text: &str) -> bool;
    fn has_value(&self, pointer: &str, value: &Value) -> bool;
}

impl Resource<String> for Value {
    fn has_id(&self, pointer: &str, id: &String) -> bool {
        self.has_text(pointer, id)
    }

    fn has_text(&self, pointer: &str, text: &str) -> bool {
        self.pointer(pointer).and_then(Value::as_str) == Some(text)
    }

    fn has_value(&self, pointer: &str, value: &Value) -> bool {
        self.pointer(pointer).is_some_and(|found| same_json(found, value))
    }
}

/// JSON has one kind of number, so `1` and `1.0` are the same value.
pub fn same_json(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same_json(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| same_json(left, right)))
        }
        _ => left == right,
    }
}

#[derive(Clone, Debug)]
pub struct Evidence {
    pub resource_id_pointer: String,
    pub request_id_pointer: String,
    pub state_pointer: String,
    pub success_values: Vec<String>,
    pub bindings: Vec<Binding>,
}

/// A part of the input that the resource has to repeat.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    pub input_pointer: String,
    pub resource_pointer: String,
    #[serde(skip)]
    pub value: Value,
}

/// The first thing about a resource that did not match, and the pointer to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch<Pointer = String> {
    pub part: Part,
    pub pointer: Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    ResourceId,
    RequestId,
    State,
    Input,
}

impl Mismatch<&str> {
    pub fn owned(&self) -> Mismatch {
        Mismatch { part: self.part, pointer: self.pointer.to_owned() }
    }
}

impl Evidence {
    /// Gives the first part that differs, if any. Each result goes into
    /// [`Matched`] straight from its comparison, so a part that is not compared is never claimed.
    pub fn check<Id>(
        &self,
        resource: &impl Resource<Id>,
        resource_id: &Id,
        request_id: &Id,
    ) -> Result<Matched, Mismatch<&str>> {
        let mut matched = Matched {
            resource_id: resource.has_id(&self.resource_id_pointer, resource_id),
            request_id: resource.has_id(&self.request_id_pointer, request_id),
            state: self.success_values.iter().position(|state| resource.has_text(&self.state_pointer, state)),
            inputs: 0,
        };
        if !matched.resource_id {
            return Err(Mismatch { part: Part::ResourceId, pointer: &self.resource_id_pointer });
        }
        if !matched.request_id {
            return Err(Mismatch { part: Part::RequestId, pointer: &self.request_id_pointer });
        }
        if matched.state.is_none() {
            return Err(Mismatch { part: Part::State, pointer: &self.state_pointer });
        }
        for binding in &self.bindings {
            if resource.has_value(&binding.resource_pointer, &binding.value) {
                matched.inputs += 1;
            } else {
                return Err(Mismatch { part: Part::Input, pointer: &binding.resource_pointer });
            }
        }
        Ok(matched)
    }
}
