//! Finds the name of what is called, where that is not in the path: JSON-RPC, GraphQL and AWS.

use http::HeaderMap;
use serde_json::Value;

use super::body::{Content, Syntax};

#[derive(Clone, Debug, PartialEq)]
pub enum Rpc {
    /// `id` is `None` for a notification. It is new for each attempt, so it is never a key.
    Json { method: String, tool: Option<String>, id: Option<Value> },
    /// Several JSON-RPC calls in one request, by their methods.
    JsonBatch(Vec<String>),
    /// `field` is the first thing that the operation asks for.
    GraphQl { name: String, field: String, is_mutation: bool },
    /// The value of `X-Amz-Target`.
    Aws(String),
    /// The `Action` in a form or a query. These older AWS services answer in XML.
    AwsQuery(String),
}

impl Rpc {
    pub(super) fn find(headers: &HeaderMap, content: &Content, json: Option<&Value>) -> Option<Self> {
        if let Some(target) = headers.get("x-amz-target") {
            return Some(Self::Aws(String::from_utf8_lossy(target.as_bytes()).into_owned()));
        }
        let form_action = if content.syntax == Syntax::Form { content.text("/Action") } else { None };
        if let Some(action) = form_action.or(content.text("?Action")) {
            return Some(Self::AwsQuery(action.to_owned()));
        }
        match json? {
            Value::Array(calls) if !calls.is_empty() => {
                let names = calls.iter().map(|call| Some(json_rpc(call)?.name())).collect::<Option<_>>()?;
                Some(Self::JsonBatch(names))
            }
            call => json_rpc(call).or_else(|| graph_ql(call)),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Json { method, tool: Some(tool), .. } => format!("{method} {tool}"),
            Self::Json { method: name, .. }
            | Self::GraphQl { name, .. }
            | Self::Aws(name)
            | Self::AwsQuery(name) => name.clone(),
            Self::JsonBatch(methods) => methods.join("+"),
        }
    }

    /// Whether a member belongs to the envelope, and may differ between two attempts at one write.
    pub(super) fn is_envelope(&self, member: &str) -> bool {
        match self {
            Self::Json { tool: Some(_), .. } => {
                member == "/id"
                    || ["/params/_meta", "/params/inputResponses", "/params/requestState"]
                        .iter()
                        .any(|start| member.starts_with(start))
            }
            Self::Json { .. } => member == "/id" || member == "/params/_meta/progressToken",
            Self::JsonBatch(_) => member.ends_with("/id") && member.matches('/').count() == 2,
            Self::GraphQl { .. } | Self::Aws(_) | Self::AwsQuery(_) => false,
        }
    }
}

fn json_rpc(call: &Value) -> Option<Rpc> {
    call.get("jsonrpc")?;
    let method = call.get("method")?.as_str()?.to_owned();
    let tool = if method == "tools/call" { call["params"]["name"].as_str().map(str::to_owned) } else { None };
    Some(Rpc::Json { method, tool, id: call.get("id").cloned() })
}

fn graph_ql(body: &Value) -> Option<Rpc> {
    // Another API may have a member named `query` too, so the whole body has to fit.
    let known = ["query", "variables", "operationName", "extensions"];
    if !body.as_object()?.keys().all(|name| known.contains(&&**name)) {
        return None;
    }
    let wanted = body["operationName"].as_str();
    let Some(document) = body["query"].as_str() else {
        // A persisted query does not say what it does, so it is taken for a write.
        return Some(Rpc::GraphQl { name: wanted?.to_owned(), field: String::new(), is_mutation: true });
    };
    let mut operations = Vec::new();
    for GraphQlBlock { head, field } in blocks(document)? {
        let is_mutation = match head.first().map(String::as_str) {
            Some("fragment") => continue,
            None | Some("query" | "subscription") => false,
            Some("mutation") => true,
            Some(_) => return None,
        };
        operations.push(Rpc::GraphQl { name: head.get(1).unwrap_or(&field).clone(), field, is_mutation });
    }
    match operations.iter().position(|operation| Some(&*operation.name()) == wanted) {
        Some(place) => Some(operations.swap_remove(place)),
        None if operations.len() == 1 => operations.pop(),
        None => None,
    }
}

/// One `head { field … }` at the top of a GraphQL document.
#[derive(Default)]
struct GraphQlBlock {
    /// The words before the brace, without those in parentheses.
    head: Vec<String>,
    field: String,
}

/// `None` if the text is not a series of such blocks.
fn blocks(document: &str) -> Option<Vec<GraphQlBlock>> {
    let (mut done, mut open) = (Vec::new(), GraphQlBlock::default());
    let (mut braces, mut parentheses) = (0_u32, 0_u32);
    let mut letters = document.chars().peekable();
    let is_name = |letter: &char| letter.is_alphanumeric() || *letter == '_';
    while let Some(letter) = letters.next() {
        match letter {
            '#' => while letters.next_if(|letter| *letter != '\n').is_some() {},
            '"' => {
                while let Some(inner) = letters.next().filter(|inner| *inner != '"') {
                    if inner == '\\' {
                        letters.next();
                    }
                }
            }
            '(' => parentheses += 1,
            ')' => parentheses = parentheses.checked_sub(1)?,
            _ if parentheses > 0 => {}
            '{' => braces += 1,
            '}' if braces == 1 && !open.field.is_empty() => {
                braces = 0;
                done.push(std::mem::take(&mut open));
            }
            '}' => braces = braces.checked_sub(1)?,
            _ if letter.is_alphabetic() || letter == '_' => {
                let word =
                    std::iter::once(letter).chain(std::iter::from_fn(|| letters.next_if(is_name))).collect();
                if braces == 0 {
                    open.head.push(word);
                } else if open.field.is_empty() {
                    open.field = word;
                }
            }
            _ => {}
        }
    }
    if braces == 0 && open.head.is_empty() { Some(done) } else { None }
}
