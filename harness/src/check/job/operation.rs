//! An operation is a method and a path, and the name of what is called where that is elsewhere.

use std::fmt::{self, Display};

use crate::check::secrets::HIDDEN;
use crate::core::error::{Error, Result};

const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];
pub(super) const ANY_SEGMENT: &str = "*";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JobOperation {
    pub method: String,
    pub path: String,
    pub name: Option<String>,
}

impl JobOperation {
    /// The same operation, with `*` for each segment of its path that `varies`.
    pub fn masked(&self, varies: impl Fn(usize, &str) -> bool) -> Self {
        let segments = self.path.split('/').enumerate();
        let shown: Vec<&str> = segments
            .map(|(index, segment)| if varies(index, segment) { ANY_SEGMENT } else { segment })
            .collect();
        Self { path: shown.join("/"), ..self.clone() }
    }
}

impl Display for JobOperation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // An MCP server has one path, so the tool says it all.
        if let Some(name) = self.name.as_ref().filter(|name| name.starts_with("tools/call ")) {
            return out.write_str(name);
        }
        write!(out, "{} {}", self.method, self.path)?;
        match &self.name {
            Some(name) => write!(out, " {name}"),
            None => Ok(()),
        }
    }
}

/// An operation as a flag names it: `POST /orders`, `PUT /items/*`, `PutItem` or `POST / PutItem`.
#[derive(Clone, Debug)]
pub struct OperationPattern {
    pub written: String,
    method: Option<String>,
    path: Option<String>,
    name: Option<String>,
}

impl OperationPattern {
    pub fn parse(text: &str) -> Result<Self> {
        let refusal =
            |why: &str| Error::new(why).help("write it as in 'POST /orders', 'PUT /orders/*' or 'PutItem'");
        let mut words: Vec<&str> = text.split_whitespace().collect();
        let (mut method, mut path) = (None, None);
        match words[..] {
            [] => return Err(refusal("name an operation")),
            [first, ..] if first.starts_with('/') => {
                method = Some("POST".to_owned());
                path = Some(words.remove(0).to_owned());
            }
            [_, second, ..] if second.starts_with('/') => {
                method = Some(words.remove(0).to_uppercase());
                path = Some(words.remove(0).to_owned());
            }
            [first, ..]
                if METHODS.contains(&&*first.to_uppercase())
                    && (words.len() > 1 || METHODS.contains(&first)) =>
            {
                return Err(refusal("a method needs a path that starts with /"));
            }
            _ => {}
        }
        if text.contains('?') || text.contains("://") {
            return Err(refusal("give a path without a host or a query"));
        }
        let name = if words.is_empty() { None } else { Some(words.join(" ")) };
        Ok(Self { written: text.trim().to_owned(), method, path, name })
    }

    pub fn matches(&self, operation: &JobOperation) -> bool {
        self.method.as_ref().is_none_or(|method| *method == operation.method)
            && self.has_path(&operation.path)
            && self.name.as_ref().is_none_or(|wanted| {
                // `PutItem` stands for `DynamoDB_20120810.PutItem`, and a tool's name for its `tools/call`.
                let before = operation.name.as_ref().and_then(|name| name.strip_suffix(wanted));
                before.is_some_and(|before| before.is_empty() || before.ends_with(['.', ' ']))
            })
    }

    /// Whether it names a PUT to this path.
    pub fn puts(&self, path: &str) -> bool {
        self.method.as_deref() == Some("PUT") && self.has_path(path)
    }

    fn has_path(&self, path: &str) -> bool {
        let Some(pattern) = &self.path else { return true };
        let fits = |(wanted, segment): (&str, &str)| {
            // A flag that is copied from a report has no token in its path.
            let is_open = wanted == ANY_SEGMENT || wanted.starts_with('{') || wanted.ends_with(HIDDEN);
            wanted == segment || (is_open && !segment.is_empty())
        };
        pattern.split('/').count() == path.split('/').count()
            && pattern.split('/').zip(path.split('/')).all(fits)
    }
}
