//! The tools that an agent is given: the three ticket tools, or the user's own.

use serde_json::{Value, json};

use super::bounded::Keep;
use super::read::{Definition, ToolList, read};
use crate::core::error::Result;
use crate::core::input::Source;
use crate::core::strategy::SideEffects;

const TICKET_TOOLS: &str = include_str!("tickets.json");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolKind {
    Write,
    /// `get_request`.
    Status,
    /// `get_ticket`.
    TicketRead,
    /// A read-only tool of the user's.
    OtherRead,
}

#[derive(Debug)]
pub struct ToolSet {
    definitions: Vec<Definition>,
    origin: ToolOrigin,
}

#[derive(Debug, PartialEq)]
enum ToolOrigin {
    BuiltIn,
    File,
    /// The user's server answers the calls, and only it knows all its tools.
    Upstream,
}

impl ToolSet {
    pub fn tickets() -> Result<Self> {
        let list = read(&Source::decode("the ticket tools", TICKET_TOOLS.as_bytes())?, Keep::All)?;
        Ok(Self { definitions: list.definitions, origin: ToolOrigin::BuiltIn })
    }

    pub fn from_file(source: &Source) -> Result<Self> {
        let list = read(source, Keep::All)?;
        if list.definitions.is_empty() {
            return Err(list.no_tools());
        }
        Ok(Self { definitions: list.definitions, origin: ToolOrigin::File })
    }

    pub fn of_upstream(list: ToolList) -> Self {
        Self { definitions: list.definitions, origin: ToolOrigin::Upstream }
    }

    pub fn get(&self, name: &str) -> Option<&Definition> {
        self.definitions.iter().find(|definition| definition.name == name)
    }

    /// Whether retrylab answers the calls itself, and has no tool of this name.
    pub fn lacks(&self, name: &str) -> bool {
        self.origin != ToolOrigin::Upstream && self.get(name).is_none()
    }

    pub fn is_built_in(&self) -> bool {
        self.origin == ToolOrigin::BuiltIn
    }

    /// `None` where the definitions do not say, so that only its name can.
    pub fn kind(&self, name: &str) -> Option<ToolKind> {
        match (name, self.get(name)?.class()) {
            ("get_request", _) if self.is_built_in() => Some(ToolKind::Status),
            ("get_ticket", _) if self.is_built_in() => Some(ToolKind::TicketRead),
            (_, Ok(SideEffects::None | SideEffects::ReadOnly)) => Some(ToolKind::OtherRead),
            (_, Err(_)) if self.origin == ToolOrigin::Upstream => None,
            _ => Some(ToolKind::Write),
        }
    }

    /// The tools as `tools/list` gives them. They have no `outputSchema`, because a client would hold
    /// our made-up results against it.
    pub fn listed(&self) -> Vec<Value> {
        let mut tools = Vec::new();
        for definition in &self.definitions {
            let mut schema =
                if definition.schema.is_object() { definition.schema.clone() } else { json!({}) };
            schema["type"] = json!("object");
            let mut tool = json!({"name": definition.name, "description": definition.description, "inputSchema": schema});
            if let Ok(class) = definition.class() {
                let reads = matches!(class, SideEffects::None | SideEffects::ReadOnly);
                tool["annotations"] = json!({"readOnlyHint": reads, "idempotentHint": class != SideEffects::NonIdempotentMutating});
            }
            tools.push(tool);
        }
        tools
    }
}
