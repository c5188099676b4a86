//! `check-server --mcp`: the same probes, with a call to a tool in place of each request.

use std::time::Duration;

use hyper::Response;
use serde_json::Value;

use crate::check::mcp::{McpClient, McpServer};
use crate::check::server::judge::identity::id_in_text;
use crate::check::server::judge::{Exchange, Sent, ToolReply};
use crate::check::wire::template::KEY;
use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::core::model::trace::Answer;

pub struct ToolUnderTest {
    pub name: String,
    pub server: McpServer,
    pub start_timeout: retrylab_mock_service::Micros,
}

impl ToolUnderTest {
    /// Returns whether the tool calls itself idempotent. `arguments` is the template of its calls.
    pub(super) async fn look_up(&self, client: &McpClient, arguments: &str) -> Result<bool> {
        client.shake_hands().await?;
        let list = client.list_tools("the server").await?;
        let Some(definition) = list.definitions.iter().find(|definition| definition.name == self.name) else {
            let names: Vec<&str> = list.definitions.iter().map(|definition| &*definition.name).collect();
            return Err(word::unknown("tool", &self.name, &names));
        };
        let claims_idempotence = definition.idempotent_hint == Some(true);
        // A tool would be blamed for a key that it never got. One that calls itself idempotent needs none.
        if let Some(parameter) = definition.key_parameter()
            && !claims_idempotence
            && !passes_key(arguments, &definition.schema)
        {
            let message = format!("--args gives {KEY} to no parameter of {}", self.name);
            return Err(Error::new(message).help(format!("it takes its key in `{parameter}`")));
        }
        Ok(claims_idempotence)
    }
}

fn passes_key(arguments: &str, schema: &Value) -> bool {
    let Ok(Value::Object(arguments)) = serde_json::from_str(arguments) else { return false };
    let is_declared =
        |name: &str| schema.get("properties").is_none_or(|declared| declared.get(name).is_some());
    arguments.iter().any(|(name, value)| is_declared(name) && value.to_string().contains(KEY))
}

pub(super) fn read_reply(
    reply: &Response<Value>,
    sent: Sent,
    marker: &str,
    key: &str,
    took: Duration,
) -> Exchange {
    let (message, result) = (reply.body(), &reply.body()["result"]);
    let parts = result["content"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    let text = parts.collect::<Vec<_>>().join("\n");
    let (tool_reply, text) = match message["error"]["message"].as_str() {
        _ if result["resultType"] == "input_required" => (
            Some(ToolReply::ProtocolError),
            "the tool asks for more input, which retrylab cannot give".to_owned(),
        ),
        _ if result["isError"] == true => (Some(ToolReply::ToolError), text),
        _ if result.is_object() => (Some(ToolReply::Result), text),
        Some(error) if reply.status().is_success() => (Some(ToolReply::ProtocolError), error.to_owned()),
        None if reply.status().is_success() => {
            (Some(ToolReply::ProtocolError), "the reply has no result".to_owned())
        }
        // The HTTP status says more, such as 401 or 429.
        error => (None, error.unwrap_or_default().to_owned()),
    };
    let id_in = |text: &str| id_in_text(text, marker, key);
    Exchange {
        sent,
        answer: Answer::status(tool_reply.map_or(reply.status().as_u16(), ToolReply::status)),
        id: result
            .get("structuredContent")
            .and_then(|structured| id_in(&structured.to_string()))
            .or_else(|| id_in(&text)),
        body: text.into(),
        location: None,
        took,
        tool_reply,
        is_to_webhook: false,
    }
}
