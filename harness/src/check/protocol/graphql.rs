//! GraphQL over HTTP.

use std::sync::Arc;

use serde_json::{Value, json};

use super::call::{Call, Harmless, Incoming, Protocol};
use super::content::Content;

pub(super) const PROTOCOL: Protocol = Protocol { recognise, embedded_key, ..Protocol::DEFAULT };

#[derive(Debug)]
struct Operation {
    name: String,
    /// The first thing that it asks for.
    field: String,
    is_mutation: bool,
}

impl Call for Operation {
    fn name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn harmless(&self) -> Option<Harmless> {
        if self.is_mutation { None } else { Some(Harmless::Query("a GraphQL query")) }
    }

    fn success(&self, mut ticket: Value) -> String {
        ticket["data"] = json!({&self.field: ticket.clone()});
        ticket.to_string()
    }

    fn harmless_reply(&self, _serial: u64) -> Option<String> {
        Some(json!({"data": {&self.field: {}}}).to_string())
    }
}

fn recognise(request: &Incoming) -> Option<Arc<dyn Call>> {
    if !request.content.members.has("/query") && !request.content.members.has("/operationName") {
        return None;
    }
    let body = request.json?.outline(1);
    // Another API may have a member named `query` too, so the whole body has to fit.
    let known = ["query", "variables", "operationName", "extensions"];
    if !body.as_object()?.keys().all(|name| known.contains(&&**name)) {
        return None;
    }
    let wanted = body["operationName"].as_str();
    let Some(document) = body["query"].as_str() else {
        // A persisted query does not say what it does, so it is taken for a write.
        return Some(Arc::new(Operation {
            name: wanted?.to_owned(),
            field: String::new(),
            is_mutation: true,
        }));
    };
    let mut operations = Vec::new();
    for TopLevel { head, field } in definitions(document)? {
        let is_mutation = match head.first().map(String::as_str) {
            Some("fragment") => continue,
            None | Some("query" | "subscription") => false,
            Some("mutation") => true,
            Some(_) => return None,
        };
        operations.push(Operation { name: head.get(1).unwrap_or(&field).clone(), field, is_mutation });
    }
    let is_the_only_one = operations.len() == 1;
    Some(Arc::new(
        operations.into_iter().find(|operation| is_the_only_one || Some(&*operation.name) == wanted)?,
    ))
}

/// A key that is written into a mutation, as in `pay(idempotencyKey: "k")`.
fn embedded_key(content: &Content, is_key: &dyn Fn(&str) -> bool) -> Option<(String, String)> {
    let document = content.text("/query")?;
    for (at, _) in document.match_indices(':') {
        let name = document[..at]
            .trim_end()
            .rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .next()?;
        if is_key(name)
            && let Some(rest) = document[at + 1..].trim_start().strip_prefix('"')
            && let Some((text, _)) = rest.split_once('"')
            && !text.is_empty()
        {
            return Some((format!("{name} of /query"), text.to_owned()));
        }
    }
    None
}

/// One `head { field … }` at the top of a GraphQL document.
#[derive(Default)]
struct TopLevel {
    /// The words before the brace, without those in parentheses.
    head: Vec<String>,
    field: String,
}

/// `None` if the text is not a series of such definitions.
fn definitions(document: &str) -> Option<Vec<TopLevel>> {
    let (mut done, mut open) = (Vec::new(), TopLevel::default());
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
