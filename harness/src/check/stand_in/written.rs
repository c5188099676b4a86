//! Lists what the stand-in has stored, for `{written}` in a reply file.

use std::collections::HashMap;

use bytes::Bytes;
use serde_json::{Map, Value};

use super::record::Record;
use crate::check::job::{JobCall, JobRequest};
use crate::check::protocol::batch::path_for_one;
use crate::check::protocol::content::Syntax;

/// The bodies that are stored for the path of `asking`, as a JSON array in the order of their calls.
pub(super) fn list(record: &Record, asking: &JobRequest) -> String {
    let wanted = asking.operation.path.trim_end_matches('/');
    let is_on_its_host = |call: &JobCall| call.request.operation.host == asking.operation.host;
    let mut items: Vec<Option<String>> = Vec::new();
    // Where in the list each PUT's path is, because a later PUT replaces it and a DELETE removes it.
    let mut positions: HashMap<&str, usize> = HashMap::new();
    for call in record.calls.iter().filter(|call| call.was_accepted() && is_on_its_host(call)) {
        let Some(body) = record.bodies.as_ref().and_then(|bodies| bodies.get(&call.id)) else { continue };
        let (request, path) = (&call.request, call.request.operation.path.trim_end_matches('/'));
        let is_an_item = path.rsplit_once('/').is_some_and(|(parent, _)| parent == wanted);
        if request.is_keyed_by_path() && (path == wanted || is_an_item) {
            let position = *positions.entry(path).or_insert(items.len());
            items.resize(items.len().max(position + 1), None);
            items[position] =
                if request.operation.method == "DELETE" { None } else { Some(as_json(request, body)) };
        } else if call.items.iter().any(|item| item.request.span.is_some()) {
            for item in call.items.iter().filter(|_| path == wanted || path_for_one(path) == wanted) {
                let json = item.request.span.clone().and_then(|span| body.get(span));
                let json = json.map(|json| String::from_utf8_lossy(json).into_owned());
                items.extend(item.tickets.iter().map(|_| json.clone()));
            }
        } else if path == wanted && !call.items.is_empty() {
            items.push(Some(as_json(request, body)));
        } else if path == wanted {
            // A network that repeats a call can have it stored twice.
            items.extend(call.tickets.iter().map(|_| Some(as_json(request, body))));
        }
    }
    format!("[{}]", items.into_iter().flatten().collect::<Vec<_>>().join(","))
}

/// JSON stays as it was sent, and of a call to a tool only the arguments count. A form becomes an
/// object of strings, and any other body one string.
fn as_json(request: &JobRequest, body: &Bytes) -> String {
    let text = String::from_utf8_lossy(body);
    match request.content.syntax {
        Syntax::Json if request.tool.is_some() => {
            serde_json::from_str::<Value>(&text).unwrap_or_default()["params"]["arguments"].to_string()
        }
        Syntax::Json => text.into_owned(),
        Syntax::Form => {
            let fields = form_urlencoded::parse(body).map(|(name, value)| (name.into(), value.into()));
            Value::Object(fields.collect::<Map<_, _>>()).to_string()
        }
        _ => Value::from(text).to_string(),
    }
}
