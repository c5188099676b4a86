//! Reads and checks an `agentic.json`.

use http::Uri;
use retrylab_mock_service::{MILLISECOND, SECOND};
use serde_json::Value;

use super::evidence::Binding;
use super::route::{PATH_RULE, is_plain_path};
use super::{Action, Evidence, Recovery, Route, openapi};
use crate::core::error::Result;
use crate::core::input::{Node, NodeTable, Source, word};

const VERSIONS: &[&str] = &["0.1.0-draft", "1.0.0"];

/// A valid profile. It borrows the parsed file, so that later errors can still point into it.
pub struct Profile<'n> {
    actions: Vec<Declared<'n>>,
}

/// An action whose operations have not been looked up yet.
pub struct Declared<'n> {
    version: &'n str,
    pub origin: &'n str,
    id: &'n str,
    pub openapi: Route,
    /// The IDs of submit, status and verify.
    operations: [&'n Node<'n>; 3],
    /// The names of the path parameters of status and verify.
    parameters: [&'n Node<'n>; 2],
    input_pointers: Vec<&'n Node<'n>>,
    evidence: Evidence,
    recovery: Recovery,
}

impl<'n> Profile<'n> {
    pub fn read(root: &'n Node<'n>) -> Result<Self> {
        let profile = root.table(&["$schema", "agentic", "origin", "actions"])?;
        profile.optional("$schema", Node::text)?;
        let version = one_of(profile.require("agentic")?, VERSIONS)?;
        let origin = origin(profile.require("origin")?)?;
        let mut actions: Vec<Declared<'n>> = Vec::new();
        for node in profile.require("actions")?.list(1..=32)? {
            let action = declared(node, version, origin)?;
            if actions.iter().any(|earlier| earlier.id == action.id) {
                return Err(node.open_table()?.require("id")?.must("differ from the other actions' IDs"));
            }
            actions.push(action);
        }
        Ok(Self { actions })
    }

    /// The action with this ID, or the first.
    pub fn action(mut self, id: Option<&str>) -> Result<Declared<'n>> {
        let ids: Vec<&str> = self.actions.iter().map(|action| action.id).collect();
        let position = match id {
            Some(id) => {
                ids.iter().position(|known| *known == id).ok_or_else(|| word::unknown("action", id, &ids))?
            }
            None => 0,
        };
        Ok(self.actions.swap_remove(position))
    }
}

impl Declared<'_> {
    pub fn bind(mut self, openapi: &Source, input: &Value) -> Result<Action> {
        let [submit, status, verify] = openapi::routes(openapi, self.operations, self.parameters)?;
        for (binding, pointer) in self.evidence.bindings.iter_mut().zip(self.input_pointers) {
            let missing = || {
                let help = format!(
                    "{} finds nothing in {}",
                    binding.input_pointer,
                    word::clip(&input.to_string(), 200)
                );
                pointer.must("point at a value in the input").help(help)
            };
            binding.value = input.pointer(&binding.input_pointer).ok_or_else(missing)?.clone();
        }
        Ok(Action {
            version: self.version.to_owned(),
            origin: self.origin.to_owned(),
            id: self.id.to_owned(),
            submit,
            status,
            verify,
            evidence: self.evidence,
            recovery: self.recovery,
        })
    }
}

fn declared<'n>(node: &'n Node<'n>, version: &'n str, origin: &'n str) -> Result<Declared<'n>> {
    let action = node.table(&[
        "id",
        "description",
        "openapi",
        "submit",
        "status",
        "verify",
        "request",
        "bindings",
        "evidence",
        "recovery",
    ])?;
    let id = identifier(action, "id")?.text()?;
    let description = action.require("description")?;
    if !(1..=300).contains(&description.text()?.chars().count()) {
        return Err(description.must("have 1 to 300 characters"));
    }
    let openapi = action.require("openapi")?;
    if !is_plain_path(openapi.text()?) {
        return Err(openapi.must(PATH_RULE));
    }
    let operations =
        [identifier(action, "submit")?, identifier(action, "status")?, identifier(action, "verify")?];
    all_different(operations, "differ from the other two operation IDs")?;
    let bindings = action.require("bindings")?.table(&["statusRequestId", "verifyResourceId"])?;
    let parameters = [identifier(bindings, "statusRequestId")?, identifier(bindings, "verifyResourceId")?];
    let recovery = recovery(action)?;
    let (evidence, input_pointers) = evidence(action.require("evidence")?)?;
    let openapi = Route::around(openapi.text()?, "");
    Ok(Declared { version, origin, id, openapi, operations, parameters, input_pointers, evidence, recovery })
}

fn recovery(action: NodeTable<'_, '_>) -> Result<Recovery> {
    let request = action.require("request")?.table(&["header", "scope", "retentionSeconds"])?;
    one_of(request.require("header")?, &["Idempotency-Key"])?;
    one_of(request.require("scope")?, &["principal-action"])?;
    let recovery = action.require("recovery")?.table(&["maxChecks", "checkDelayMs", "timeoutMs", "retry"])?;
    one_of(recovery.require("retry")?, &["never-automatically"])?;
    Ok(Recovery {
        retention: request.require("retentionSeconds")?.whole(60..=604_800)? * SECOND,
        max_checks: recovery.require("maxChecks")?.whole(1..=10)?,
        check_delay: recovery.require("checkDelayMs")?.whole(0..=5_000)? * MILLISECOND,
        timeout: recovery.require("timeoutMs")?.whole(100..=10_000)? * MILLISECOND,
    })
}

fn evidence<'n>(node: &'n Node<'n>) -> Result<(Evidence, Vec<&'n Node<'n>>)> {
    let table = node.table(&[
        "resourceIdPointer",
        "requestIdPointer",
        "statePointer",
        "successValues",
        "inputBindings",
    ])?;
    let states = table.require("successValues")?.list(1..=10)?;
    all_different(states, "differ from the other success values")?;
    let (mut bindings, mut input_pointers) = (Vec::new(), Vec::new());
    for binding in table.require("inputBindings")?.list(1..=20)? {
        let binding = binding.table(&["inputPointer", "resourcePointer"])?;
        input_pointers.push(binding.require("inputPointer")?);
        bindings.push(Binding {
            input_pointer: pointer(binding, "inputPointer")?,
            resource_pointer: pointer(binding, "resourcePointer")?,
            value: Value::Null,
        });
    }
    let evidence = Evidence {
        resource_id_pointer: pointer(table, "resourceIdPointer")?,
        request_id_pointer: pointer(table, "requestIdPointer")?,
        state_pointer: pointer(table, "statePointer")?,
        success_values: states.iter().map(|state| state.text().map(str::to_owned)).collect::<Result<_>>()?,
        bindings,
    };
    Ok((evidence, input_pointers))
}

fn origin<'n>(node: &'n Node<'n>) -> Result<&'n str> {
    let text = node.text()?;
    let uri: Uri = text.parse().unwrap_or_default();
    let (scheme, host) = (uri.scheme_str().unwrap_or_default(), uri.host().unwrap_or_default());
    let port = uri.port_u16().map(|port| format!(":{port}")).unwrap_or_default();
    if host.is_empty() || text != format!("{scheme}://{host}{port}") {
        return Err(node
            .must("be an origin with no credentials, path, query or fragment")
            .help("write it as https://host or https://host:port, with no slash at the end"));
    }
    match (scheme, host) {
        ("https", _) | ("http", "localhost" | "127.0.0.1" | "[::1]") => Ok(text),
        _ => Err(node.must("use https").help("http is allowed for localhost, 127.0.0.1 and [::1] alone")),
    }
}

fn one_of<'n>(node: &'n Node<'n>, allowed: &[&str]) -> Result<&'n str> {
    match node.as_text() {
        Some(text) if allowed.contains(&text) => Ok(text),
        _ => {
            Err(node
                .must(format!("be {}", word::list(allowed.iter().map(|text| format!("\"{text}\"")), "or"))))
        }
    }
}

fn identifier<'n>(table: NodeTable<'n, 'n>, key: &str) -> Result<&'n Node<'n>> {
    let node = table.require(key)?;
    let text = node.text()?;
    let is_valid = text.len() <= 64
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_valid { Ok(node) } else { Err(node.must("be a letter, then up to 63 letters, digits, `_` or `-`")) }
}

fn pointer(table: NodeTable<'_, '_>, key: &str) -> Result<String> {
    let node = table.require(key)?;
    let text = node.text()?;
    let escapes_are_valid = text.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
    if text.starts_with('/') && text.chars().count() <= 200 && escapes_are_valid {
        return Ok(text.to_owned());
    }
    Err(node
        .must("be a JSON Pointer of at most 200 characters")
        .help("start it with `/`, as in \"/id\", and write `~` as `~0`"))
}

fn all_different<'n>(nodes: impl IntoIterator<Item = &'n Node<'n>>, rule: &str) -> Result<()> {
    let mut seen = Vec::new();
    for node in nodes {
        if seen.contains(&node.text()?) {
            return Err(node.must(rule));
        }
        seen.push(node.text()?);
    }
    Ok(())
}
