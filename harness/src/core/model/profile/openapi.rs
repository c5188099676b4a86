//! Finds a profile's three operations in its OpenAPI document, and checks their shape.

use super::Route;
use super::route::{PATH_RULE, is_plain_path};
use crate::core::error::{Error, Result};
use crate::core::input::{Member, Node, NodeTable, Source, word};

const METHODS: &[&str] = &["get", "put", "post", "delete", "options", "head", "patch", "trace"];
const MAX_REFERENCES: usize = 32;

struct OpenApiOperation<'n> {
    id: &'n str,
    path: &'n Member<'n>,
    method: &'n Member<'n>,
    table: NodeTable<'n, 'n>,
    document: NodeTable<'n, 'n>,
}

/// The routes of submit, status and verify. `ids` and `parameters` are members of the profile.
pub(super) fn routes(source: &Source, ids: [&Node<'_>; 3], parameters: [&Node<'_>; 2]) -> Result<[Route; 3]> {
    let root = source.json()?;
    let document = root.open_table()?;
    let version = document.require("openapi")?;
    if version.text()? != "3.1" && !version.text()?.starts_with("3.1.") {
        return Err(version.must("be a version of OpenAPI 3.1, such as \"3.1.0\""));
    }
    refuse(document, "servers")?;
    let operations = operations(document)?;
    let find = |id| find(&operations, id, &source.name);
    Ok([find(ids[0])?.submit()?, find(ids[1])?.read(parameters[0])?, find(ids[2])?.read(parameters[1])?])
}

fn operations<'n>(document: NodeTable<'n, 'n>) -> Result<Vec<OpenApiOperation<'n>>> {
    let mut operations = Vec::new();
    for path in
        document.require("paths")?.open_table()?.members.iter().filter(|path| !path.key.starts_with("x-"))
    {
        for method in path.node.open_table()?.members.iter().filter(|method| METHODS.contains(&&*method.key))
        {
            let table = method.node.open_table()?;
            if let Some(id) = table.optional("operationId", Node::text)? {
                operations.push(OpenApiOperation { id, path, method, table, document });
            }
        }
    }
    Ok(operations)
}

fn find<'a, 'n>(
    operations: &'a [OpenApiOperation<'n>],
    id: &Node<'_>,
    file: &str,
) -> Result<&'a OpenApiOperation<'n>> {
    let wanted = id.text()?;
    let mut found = operations.iter().filter(|operation| operation.id == wanted);
    match (found.next(), found.next()) {
        (Some(operation), None) => Ok(operation),
        (_, Some(again)) => {
            Err(again.method.locate(Error::new(format!("the operationId `{wanted}` is used twice"))))
        }
        (None, None) => {
            let known: Vec<&str> = operations.iter().map(|operation| operation.id).collect();
            let help = if known.is_empty() { None } else { word::unknown("operation", wanted, &known).help };
            Err(Error { help, ..id.must(format!("name an operation of {file}, which has no `{wanted}`")) })
        }
    }
}

fn refuse(table: NodeTable<'_, '_>, key: &str) -> Result<()> {
    let help = match key {
        "servers" => "every call goes to the profile's origin",
        _ => "move each parameter into its operation",
    };
    match table.get(key) {
        Some(node) if node.list(0..=0).is_err() => Err(node.must("be empty or left out").help(help)),
        _ => Ok(()),
    }
}

impl<'n> OpenApiOperation<'n> {
    fn submit(&self) -> Result<Route> {
        self.check_method_and_path("post")?;
        if self.path.key.contains(['{', '}']) || !self.parameters("path")?.is_empty() {
            return Err(self.must("have no path parameter"));
        }
        let is_key =
            |(name, required): &(&str, bool)| name.eq_ignore_ascii_case("idempotency-key") && *required;
        if !self.parameters("header")?.iter().any(is_key) {
            return Err(self.must("have a required `Idempotency-Key` header parameter"));
        }
        let body = self.table.require("requestBody")?;
        self.resolved(body)?
            .ok_or_else(|| body.must("be in this document"))?
            .require("content")?
            .open_table()?
            .require("application/json")?;
        Ok(Route::around(&self.path.key, ""))
    }

    fn read(&self, binding: &Node<'_>) -> Result<Route> {
        self.check_method_and_path("get")?;
        let [(name, true)] = self.parameters("path")?[..] else {
            return Err(self.must("have exactly one path parameter, and it must be required"));
        };
        if name != binding.text()? {
            return Err(binding.must(format!("be \"{name}\", the path parameter of `{}`", self.id)));
        }
        match self.path.key.split_once(&format!("{{{name}}}")) {
            Some((before, after)) if !before.contains(['{', '}']) && !after.contains(['{', '}']) => {
                Ok(Route::around(before, after))
            }
            _ => Err(self.must(format!("have `{{{name}}}` as the one placeholder in its path"))),
        }
    }

    fn check_method_and_path(&self, method: &str) -> Result<()> {
        if self.method.key != method {
            return Err(self.must(format!("be a {}", method.to_uppercase())));
        }
        if !is_plain_path(&self.path.key) {
            return Err(self.path.locate(Error::new(format!("the path of `{}` must {PATH_RULE}", self.id))));
        }
        let item = self.path.node.open_table()?;
        refuse(item, "servers")?;
        refuse(item, "parameters")?;
        refuse(self.table, "servers")
    }

    /// The parameters in one location of the request: their names, and whether they are required.
    fn parameters(&self, location: &str) -> Result<Vec<(&'n str, bool)>> {
        let mut found = Vec::new();
        for parameter in
            self.table.optional("parameters", |list| list.list(0..=usize::MAX))?.unwrap_or_default()
        {
            let Some(parameter) = self.resolved(parameter)? else { continue };
            if parameter.require("in")?.text()? == location {
                let required = parameter.optional("required", Node::flag)?.unwrap_or(false);
                found.push((parameter.require("name")?.text()?, required));
            }
        }
        Ok(found)
    }

    /// Follows `$ref` within the document. `None` is a reference to another one, which is never fetched.
    fn resolved(&self, mut node: &'n Node<'n>) -> Result<Option<NodeTable<'n, 'n>>> {
        for _ in 0..MAX_REFERENCES {
            let table = node.open_table()?;
            let Some(reference) = table.get("$ref") else { return Ok(Some(table)) };
            let Some(pointer) = reference.text()?.strip_prefix("#/") else { return Ok(None) };
            let mut keys = pointer.split('/').map(|key| key.replace("~1", "/").replace("~0", "~"));
            node = keys
                .try_fold(self.document.node, |node, key| node.open_table().ok()?.get(&key))
                .ok_or_else(|| reference.must("point at a member of this document"))?;
        }
        Err(node.must("not refer in a circle"))
    }

    fn must(&self, rule: impl std::fmt::Display) -> Error {
        self.method.locate(Error::new(format!("the operation `{}` must {rule}", self.id)))
    }
}
