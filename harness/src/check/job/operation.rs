//! An operation is a method and a path, and the name of what is called where that is elsewhere.
//! With `--intercept` it has a host too.

use std::fmt::{self, Display};

pub(super) const ANY_SEGMENT: &str = "*";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JobOperation {
    pub method: String,
    /// `None` for a call to the stand-in's own URL.
    pub host: Option<String>,
    pub path: String,
    pub name: Option<String>,
}

impl JobOperation {
    /// Its path, after its host if it has one.
    pub fn address(&self) -> String {
        self.on_its_host(&self.path)
    }

    /// Makes a name that is only meant for one host different from the same name on any other.
    pub fn on_its_host(&self, name: &str) -> String {
        format!("{}{name}", self.host.as_deref().unwrap_or_default())
    }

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
        if let Some(name) = &self.name
            && name.starts_with("tools/call ")
            && self.host.is_none()
        {
            return out.write_str(name);
        }
        write!(out, "{} {}", self.method, self.address())?;
        match &self.name {
            Some(name) => write!(out, " {name}"),
            None => Ok(()),
        }
    }
}
