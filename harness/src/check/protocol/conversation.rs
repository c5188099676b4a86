//! What passes between an agent and a model, in words that are the same for every API.

use serde_json::Value;

/// A call in an API that the stand-in model speaks.
pub trait SpokenModelCall {
    /// `body` is that of this call.
    fn conversation(&self, body: &Value) -> Conversation;

    /// Whether it gives the model an MCP server, whose tools the provider then calls by itself.
    fn has_remote_tools(&self) -> bool;

    /// The body of the reply. Each ID in it ends in `id`.
    fn reply(&self, id: &str, utterance: Utterance) -> String;
}

/// What a request tells the model, as far as tools go.
#[derive(Debug, Default)]
pub struct Conversation {
    /// The tools that it may ask for now.
    pub offered: Vec<String>,
    /// It names no tools, because the provider has kept those of an earlier request.
    pub keeps_its_tools: bool,
    /// The oldest first.
    pub results: Vec<ToolResult>,
    /// The ID of an earlier reply that stands for all that came before these results.
    pub continues: Option<String>,
    /// The whole request as JSON, in which the model can find its own earlier words.
    pub text: String,
}

impl Conversation {
    pub fn offers(&self, tool: &str) -> bool {
        self.keeps_its_tools || self.offered.iter().any(|offered| offered == tool)
    }
}

#[derive(Debug, Default)]
pub struct ToolResult {
    /// It is empty if the agent sent none.
    pub call_id: String,
    /// It is empty if the conversation does not say.
    pub tool: String,
    pub text: String,
    /// Only Anthropic's API has a place to say so.
    pub is_marked_as_error: bool,
}

#[derive(Clone, Copy)]
pub enum Utterance<'a> {
    Text(&'a str),
    ToolCall { name: &'a str, arguments: &'a Value },
}
